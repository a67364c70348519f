"""Compiles in this process, which keeps the kernels, and runs both tiers side by side."""

import random
from pathlib import Path
from unittest import mock

import polars as pl

from baton.compiler.native import building, loading
from baton.graph.types import BOOL, INT, NUMBER, TEXT, TIME
from baton.runtime.instance import Instance
from baton.runtime.native import Code, Cohort
from baton.runtime.native.blueprint import Blueprint, placement_of
from baton.runtime.native.orders import order_for
from baton.sdk import backtest, native
from baton.sdk.files.rows import Rows
from baton.sdk.inputs import Input
from baton.sdk.native import outputs

DTYPES = {NUMBER: pl.Float64, INT: pl.Int64, TIME: pl.Int64, BOOL: pl.Boolean, TEXT: pl.String}


def code_for(program):
    """Also where the native tier would not pay."""
    if (order := order_for(program)).code is None:
        blueprint = Blueprint(program.shape, placement_of(program))
        order.code = Code(blueprint, loading.load(building.build(blueprint.job)))
    return order.code


def shown(running):
    """repr tells -0.0 from 0.0, 1 from 1.0 and True, any two floats, and the order of keys."""
    told = running.awaited(), running.stale(), running.ticked(), running.next_due(), running.has_timers
    return repr((running.save(), running.table(), told, running.clock, running.cycle))


def drained(running):
    found = running.emitted.copy(), running.errors.copy()
    running.emitted.clear()
    running.errors.clear()
    return found


def assert_alike(programs, steps, seed, changes=0.04, looks=0.15):
    """`steps` are times and ticks. The programs change tier at random; gives how many cycles were native."""
    chance, cohort = random.Random(seed), Cohort(code_for(programs[0]))
    wanted, got = ([Instance(each) for each in programs] for _ in range(2))
    for time, ticks in steps:
        if chance.random() < 0.1:
            most = chance.choice((1, 100))
            assert [each.advance(time, most) for each in got] == [each.advance(time, most) for each in wanted]
        quiet = {each: each.due for each in cohort if not (each.emitted or each.errors)}
        news, late = cohort.tick(time, ticks)
        assert not late
        assert {each for each, due in quiet.items() if each.emitted or each.errors or each.due < due} <= {
            *news
        }
        for each in (*wanted, *(each for each in got if isinstance(each, Instance))):
            each.tick(time, ticks)
        for number, each in enumerate(got):
            assert drained(each) == drained(wanted[number]), (time, ticks)
            assert each.due <= wanted[number].next_due()
            if chance.random() < looks:
                assert shown(each) == shown(wanted[number])
            if isinstance(each, Instance) and chance.random() < 0.5:
                got[number] = cohort.adopt(each)
                assert got[number]
            elif not isinstance(each, Instance) and chance.random() < changes:
                got[number] = each.release()
    assert list(map(shown, got)) == list(map(shown, wanted))
    return cohort.cycles


def backtest_of(program, sources, engine="python", until=None):
    """`sources` are lists of times and ticks, by the feeds that read them."""

    def read(path, _):
        ids, rows = list(sources.items())[int(path.name)]
        columns = {"time": pl.Series([time for time, _ in rows], dtype=pl.Int64)}
        for feed in (feed for feed in program.feeds if feed.node in ids):
            cells = [dict(ticks).get(feed.node) for _, ticks in rows]
            columns[f"of {feed.node}"] = pl.Series(cells, dtype=DTYPES[feed.of])
        return Rows(pl.DataFrame(columns), [None] * len(ids), [])

    order = [feed.node for feed in program.feeds]
    inputs = [
        Input(id, Path(str(number)))
        for number, ids in enumerate(sources)
        for id in sorted(ids, key=order.index)
    ]
    return backtest.Backtest(program, inputs, read, None, until, engine)


def outcome(run):
    return b"".join(run.text()), list(run.troubles()), repr(run.instance.save())


def assert_backtests_alike(program, sources, seed, until=None):
    """One goes native at a random point, with calls and logs of random sizes. Gives the outcome."""
    chance, code = random.Random(seed), code_for(program)
    wanted = outcome(backtest_of(program, sources, until=until))
    part = sum(map(len, sources.values())) // 7 + 1
    for waits, size, by_column in (
        (0, 100 * part, True),
        (chance.randrange(1, 12), *chance.choice(((1, False), (part, True)))),
    ):
        answers = iter([None] * waits)

        def native_run(*_, answers=answers):
            return next(answers, True) and native.NativeRun(code, program)

        with (
            mock.patch.object(backtest.Chooser, "native_run", native_run),
            mock.patch.object(backtest, "_STEPS_A_CHUNK", chance.randint(1, 9)),
            mock.patch.object(native, "_OUTPUTS_A_CALL", size),
            mock.patch.object(outputs, "_NOTES", size),
            mock.patch.object(outputs, "_FEW_NOTES", 1 if by_column else 10_000),
        ):
            assert outcome(backtest_of(program, sources, until=until)) == wanted
    return wanted
