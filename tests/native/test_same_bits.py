"""Both tiers give the same outputs, errors, counts and saved state, wherever a program changes tier."""

import itertools
import os
import random
from dataclasses import dataclass, replace

import pytest

import baton
from baton.compiler import compile_program
from baton.compiler.native import kernels
from baton.compiler.native.placing import Place
from baton.graph.inference import Call
from baton.graph.kinds import NumericKind
from baton.graph.terms import walk
from baton.graph.times import SECOND
from baton.graph.types import BOOL, INT, NUMBER, TIME
from baton.nodes import LIBRARY
from baton.nodes.custom.guards import is_own
from baton.runtime.instance import Instance
from baton.runtime.native import Code, Cohort
from baton.runtime.native.blueprint import Blueprint, placement_of
from tests.language import generator
from tests.language.edges import EDGES, random_value
from tests.language.support import at, compiled
from tests.native.support import assert_alike, assert_backtests_alike, code_for, shown
from tests.sdk.conftest import scratch_library

__all__ = ["scratch_library"]

SEEDS = range(22, 22 + int(os.environ.get("BATON_NATIVE_SEEDS", 6)))


def pausing(program):
    return replace(program, program=replace(program.program, on_error="pause"))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_programs(seed):
    definition = generator.program(seed)
    other_trigger = {"trigger": "all" if definition["trigger"] == "any" else "any"}
    programs = [compile_program(definition), compile_program(definition | other_trigger)]
    messages = generator.messages(definition, seed, 200)
    assert_alike(programs, [(each.time, generator.ticks(definition, each)) for each in messages], seed)

    sources = {}
    for subject in sorted({feed.subject for feed in programs[0].feeds}):
        ids = tuple(feed.node for feed in programs[0].feeds if feed.subject == subject)
        sources[ids] = [
            (it.time, generator.ticks(definition, it)) for it in messages if it.subject == subject
        ]
    for program in (*programs, pausing(programs[0])):
        assert_backtests_alike(program, sources, seed, until=messages[-1].time + 60 * SECOND)


def test_random_programs_go_into_records_and_come_back():
    """This compiles nothing, and so can try many more."""
    for seed in range(150):
        program = compile_program(definition := generator.program(seed))
        instance, code = Instance(program), Code(Blueprint(program.shape, placement_of(program)), None)
        for message in generator.messages(definition, seed, 20):
            instance.tick(message.time, generator.ticks(definition, message))
        wanted = shown(instance)
        assert shown(Cohort(code).adopt(instance)) == wanted, seed


# Every operator on single values

FEEDS = {"a": NUMBER, "b": NUMBER, "i": INT, "j": INT, "p": BOOL, "q": BOOL, "s": TIME, "u": TIME}
EXPRESSIONS = [
    *(f"a {sign} b" for sign in ("+", "-", "*", "/", "//", "%", "**", "<", "<=", "==")),
    *(f"i {sign} j" for sign in ("+", "-", "*", "//", "%", "<<", ">>", "&", "|", "^", ">", ">=", "!=")),
    *(f"{function}(a)" for function in ("-", "abs", "sqrt", "log", "exp", "round", "int")),
    *(f"{function}(i)" for function in ("-", "abs", "~")),
    *("log(a, b)", "round(a, j)", "min(a, b)", "max(a, b)", "min(i, j)", "a + i", "(p & q) ^ (p | (not q))"),
    *("p == q", "s - u", "s + a", "s - a", "max(s, u)", "one(a) + zero(a) + one(i) + zero(i)"),
]


def operators():
    feeds = (f"{id}: {{type: feed, subject: all, field: {id}, of: {of}}}" for id, of in FEEDS.items())
    nodes = (f"e{number}: {{type: expr, expr: '{each}'}}" for number, each in enumerate(EXPRESSIONS))
    values = ", ".join(f"e{number}: $e{number}" for number in range(len(EXPRESSIONS)))
    return compiled("\n".join([*feeds, *nodes, f"out: {{type: output, x: {{{values}}}}}"]))


def test_every_operator_at_its_edges():
    chance, program = random.Random(1), operators()
    pairs = {of: itertools.cycle(itertools.product(edges, edges)) for of, edges in EDGES.items()}
    rows = [[value for of in (NUMBER, INT, BOOL, TIME) for value in next(pairs[of])] for _ in range(46 * 46)]
    rows += [[random_value(chance, of) for of in FEEDS.values()] for _ in range(800)]
    steps = [(at(second / 3), list(zip(FEEDS, row, strict=True))) for second, row in enumerate(rows)]
    assert code_for(program).blueprint.placement.of(Place.NATIVE) == [*program.shape.plan.nodes][:-1]
    assert assert_alike([program], steps[::5], 1, looks=0.01) > 500
    assert_backtests_alike(program, {tuple(FEEDS): steps}, 3)


# Every kind of node

KINDS = """
    x: {type: feed, subject: x, max_age: 20s}
    y: {type: feed, subject: y, initial: 1.5}
    on: {type: feed, subject: on, of: bool}
    word: {type: feed, subject: word, of: text, passive: true}
    pace: {type: timer, every: 7s}
    count: {type: rolling, x: $x, n: N, p: 10}
    aged: {type: rolling, x: $x, over: 9m, partial: true}
    pair: {type: correlation, x: $x, y: $y, n: N}
    bar: {type: tumbling, x: $x, every: 1m, zone: Asia/Kolkata}
    smooth: {type: ema, x: $x, n: N}
    strength: {type: rsi, x: $x, n: 4}
    speed: {type: rate, x: $x}
    spent: {type: total, x: $x, reset: $pace.ticked}
    turn: {type: cross, a: $x, b: $y}
    level: {type: alert, warn: $on, crit: $turn.up, for: 3s, repeat: 20s, damp: 30s}
    run: {type: streak, x: $on, for: 4s}
    quiet: {type: silence, x: $level, for: 25s}
    settled: {type: debounce, x: $word, for: 3s}
    slowed: {type: throttle, x: $x, every: 10s}
    third: {type: sample, x: $x, n: 3}
    route: {type: switch, x: $x, case: $spent.count, cases: 2}
    caught: {type: catch, of: [$route, $count]}
    open: {type: during, from: "00:02", to: "00:09"}
    note: {type: text, text: "{x:.1f} at {x.time:%M:%S}, {y}"}
    told: {type: output, x: {note: $note, level: $level.level}, when: $turn.down}
    levels: {type: output, x: $level}
    missing: {type: output, x: $slowed, when: $on}
"""
PORTS = """
    count.mean count.stdev count.median count.percentile aged.sum aged.min aged.max aged.count aged.pstdev
    pair pair.slope pair.covariance bar.first bar.last bar.min bar.max bar.sum bar.mean bar.stdev bar.pstdev
    bar.count bar.start smooth strength speed spent level.flapping run run.seconds run.since quiet settled
    settled.dropped third route.out1 caught caught.node open x.time
"""


def kinds(n):
    fields = ", ".join(f"{port.replace('.', '_')}: ${port}" for port in PORTS.split())
    return compiled(f"{KINDS.replace('N', str(n))}all: {{type: output, x: {{{fields}}}}}", trigger="any")


def steps_for(program, count):
    chance, now = random.Random(1), at(0)
    for _ in range(count):
        now += chance.choice((0, 250_000, SECOND, SECOND, 4 * SECOND, chance.choice((SECOND, 40 * SECOND))))
        number = chance.choice(EDGES[NUMBER]) if chance.random() < 0.01 else round(chance.gauss(1, 2), 1)
        values = {
            "number": number,
            "bool": chance.random() < 0.6,
            "text": chance.choice(("ok", 'a"b', "é\n")),
        }
        feed = chance.choice(program.feeds)
        yield now, [(feed.node, values[feed.of.name])]


def by_feed(program, steps):
    return {(it.node,): [step for step in steps if step[1][0][0] == it.node] for it in program.feeds}


def test_every_numeric_kind_in_programs_with_windows_of_several_sizes():
    programs = [kinds(3), kinds(150)]  # the second outgrows its first room
    steps = list(steps_for(programs[0], 1200))
    assert not code_for(programs[0]).blueprint.placement.of(Place.PYTHON)
    assert assert_alike(programs, steps, 1, changes=0.002, looks=0.03) > 2000
    text, troubles, _ = assert_backtests_alike(programs[1], by_feed(programs[1], steps), 1)
    assert all(b'"output":"%b"' % each in text for each in (b"all", b"told", b"levels", b"missing"))
    assert any("was due with no value" in line for line in troubles)
    assert "paused there" in str(assert_backtests_alike(pausing(programs[0]), by_feed(programs[0], steps), 1))


def test_those_programs_leave_no_kernel_or_numeric_kind_out():
    nodes = [node for each in (operators(), kinds(3)) for node in each.shape.plan.nodes.values()]
    numeric = {
        kind for kind in LIBRARY.kinds.values() if isinstance(kind, NumericKind) and is_own(type(kind))
    }
    assert numeric <= {node.kind for node in nodes}
    parts = (part for node in nodes for rule in node.rules for part in walk(rule.term))
    used = {part.overload.function for part in parts if isinstance(part, Call)}
    used |= set(map(kernels.by_name().get, code_for(kinds(3)).blueprint.job.kernels.values()))
    used = set(filter(kernels.is_kernel, used))
    while (
        more := {it for each in used for it in kernels.referred(each).values() if kernels.is_kernel(it)}
        - used
    ):
        used |= more
    inlined = {each.function for overloads in LIBRARY.operators.values() for each in overloads if each.inline}
    assert set(kernels.by_name().values()) - used - inlined == set()


# Nodes that numba cannot take


@dataclass
class Seen:
    count: int = 0


def share_of_seen(state: Seen, x: float) -> float:
    """A custom node with state, which fails on 0."""
    state.count += 1
    return state.count / x


def test_nodes_on_python_between_native_ones(scratch_library):
    baton.node(share_of_seen)
    definition = {
        "name": "mixed",
        "trigger": "all",
        "patches": {
            "over": {
                "inputs": ["a", "b"],
                "nodes": {"it": {"type": "expr", "expr": "a / b"}},
                "outputs": {"value": "$it"},
            }
        },
        "nodes": {
            "x": {"type": "feed", "subject": "x", "window": 3},
            "y": {"type": "feed", "subject": "y", "window": 2, "max_age": "9s"},
            "minute": {"type": "cron", "schedule": "* * * * *", "passive": True},
            "old": {"type": "lag", "x": "$x", "n": 2},
            "kept": {"type": "rolling", "x": "$old", "n": 70},
            "each": {"type": "ema", "x": "$x.window", "n": 2},
            "custom": {"type": "share_of_seen", "x": "$y"},
            "sum": {
                "type": "expr",
                "expr": "over(sum(each * 2 + 1), round(y)) + hour(x.time) + minute + custom",
            },
            "smooth": {"type": "ema", "x": "$sum", "n": 3},
            "high": {"type": "expr", "expr": "smooth > 5"},
            "first": {"type": "output", "x": "$smooth"},
            "second": {"type": "output", "x": "$kept", "when": "$high"},
            "third": {"type": "output", "x": "$kept.mean"},
        },
    }
    program = compile_program(definition)
    steps = list(steps_for(program, 700))
    assert {*code_for(program).blueprint.placement.of(Place.NATIVE)} == {"x", "y", "minute", "smooth", "high"}
    assert assert_alike([program, program], steps, 1, changes=0.002) > 300
    text, troubles, _ = assert_backtests_alike(program, by_feed(program, steps), 1)
    assert b'"second"' in text
    assert any("ZeroDivisionError" in line for line in troubles)
