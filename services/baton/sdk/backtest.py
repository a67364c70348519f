"""Runs a program over data files, on their own time stamps."""

import heapq
import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Final, TypeAlias

from baton.compiler import Compiled, Feed
from baton.graph.each import KEY_LENGTH
from baton.graph.halts import KindError
from baton.graph.kinds import ProducerKind
from baton.graph.times import EARLIEST, LATEST
from baton.graph.types import TEXT, Value
from baton.graph.wildcards import ONE, REST, word_of
from baton.nodes.custom.classes import has_foreign_state
from baton.runtime import engines, running
from baton.runtime.errors import NodeError, PausedError
from baton.runtime.instance import Ticks
from baton.runtime.keys import KEY, Census, Keyed
from baton.runtime.outputs import Emitted
from baton.sdk.batches import ERRORS_KEPT, Batch, Lines, Source, as_list
from baton.sdk.files.options import Column, DataError
from baton.sdk.files.rows import Rows, count_rows
from baton.sdk.inputs import Input, assign_inputs
from baton.sdk.tiers import Chooser

_STEPS_A_CHUNK: Final = 512

Reader: TypeAlias = Callable[[Path, tuple[Column, ...]], Rows]


class Backtest:
    """Making one reads and checks all its data, or raises `DataError`; taking its outputs runs it."""

    def __init__(
        self,
        compiled: Compiled,
        inputs: Sequence[Input],
        read: Reader,
        start: int | None = None,
        until: int | None = None,
        engine: str | None = None,
    ) -> None:
        self.name = compiled.program.name
        # With another program.
        self.again = partial(Backtest, inputs=inputs, read=read, start=start, until=until, engine=engine)
        try:
            self._engine = engines.chosen(engine)
        except ValueError as error:
            raise DataError(str(error)) from None
        try:
            self.instance = running.start(compiled)
        except KindError as error:
            raise DataError(f"{self.name}: {error}") from None
        self.errors: dict[str, list[NodeError]] = {}  # the instance counts them all
        self.paused: PausedError | None = None
        self._halt: KindError | None = None
        self._chooser: Chooser | None = None
        self.rows_done = 0

        feeds_by_file, self.notes = assign_inputs(compiled, inputs)
        if not feeds_by_file and None in (start, until) and _has_timers(compiled):
            raise DataError(f"{self.name}: with no data to move the clock, timers need --start and --until")
        self.sources: list[Source] = []
        for (path, subject), feeds in feeds_by_file.items():
            key_column, key_tick = _key_of(compiled, feeds, subject)
            columns = key_column | {feed.node: Column(feed.field, feed.of) for feed in feeds}
            every = read(path, tuple(columns.values()))
            rows = every.between(EARLIEST if start is None else start, LATEST if until is None else until)
            self.notes += every.notes
            if outside := len(every) - len(rows):
                self.notes.append(f"{path}: left out {count_rows(outside)} before --start or after --until")
            if len(rows):
                self.sources.append(Source(rows, list(columns), key_tick))

        self.row_count = sum(len(rows) for rows, *_ in self.sources)
        spans = [rows.span() for rows, *_ in self.sources]
        self._start = min((first for first, _ in spans), default=until or 0) if start is None else start
        self._until = max((last for _, last in spans), default=self._start) if until is None else until

    def text(self) -> Iterator[bytes]:
        """The outputs as JSON lines, some at a time."""
        return map(Lines(self.name).text, self.batches())

    def lines(self) -> Iterator[list[bytes]]:
        return map(Lines(self.name).each, self.emitted())

    def emitted(self) -> Iterator[list[Emitted]]:
        return map(as_list, self.batches())

    def batches(self) -> Iterator[Batch]:
        """The outputs, some at a time."""
        try:
            yield from self._batches()
            if has_foreign_state(self.instance.compiled.program.nodes):
                self.instance.save()  # as a checkpoint would
        except PausedError as paused:
            self.paused = paused
        except KindError as error:
            self._halt = error
        yield self._drain()

    def troubles(self) -> Iterator[str]:
        """Once it has run: what went wrong, as lines to show."""
        if self._chooser and self._chooser.refusal:
            yield f"it ran on Python, as {self._chooser.refusal}"
        for node, errors in self.errors.items():
            yield from map(str, errors)
            if (failures := self.instance.failures[node]) > len(errors):
                yield f"node '{node}' failed {failures:,} times in all"
        if self.paused:
            yield "paused there, as it has 'on_error: pause', with this execution table:"
            for node, ports in self.paused.table.items():
                if shown := ", ".join(f"{port} {reprlib.repr(value)}" for port, value in ports.items()):
                    yield f"  {node}: {shown}"
        if self._halt:
            yield f"it halted, as it would on a fleet: {self._halt}"
        for node, missed in self.instance.missed.items():
            yield f"output '{node}' was due with no value to emit in {missed:,} of its cycles"
        if isinstance(self.instance, Keyed):
            yield from _key_troubles(self.instance.census())

    def _batches(self) -> Iterator[Batch]:
        chooser = self._chooser = Chooser(self.instance.compiled, self._engine, self.row_count)
        self.instance.start(self._start)
        for _ in chain([None], self._steps(self.sources)):
            yield self._drain()
            if (run := chooser.native_run(self._progress())) and (member := run.adopt(self.instance)):
                self.instance = member
                break
        else:
            return
        for batch in run.batches(self.sources, self.rows_done, self._until):
            self.rows_done = run.rows_done
            self._drain()
            yield batch
        if run.given_back:
            self.instance, sources = run.given_back
            yield from (self._drain() for _ in self._steps(sources))

    def _progress(self) -> float:
        if self.rows_done < self.row_count:
            return self.rows_done / self.row_count
        return min(1.0, (self.instance.clock - self._start) / max(1, self._until - self._start))

    def _steps(self, sources: Sequence[Source]) -> Iterator[None]:
        """Runs the program on Python, and stops often enough for what it emits not to pile up."""
        instance, tick = self.instance, self.instance.tick
        # A merge takes equal stamps from the earlier source first, and keeps each source's own order.
        rows = heapq.merge(*(_ticks(*source) for source in sources), key=itemgetter(0))
        while chunk := list(islice(rows, _STEPS_A_CHUNK)):
            for time, ticks in chunk:
                while instance.due < time and not instance.advance(time, _STEPS_A_CHUNK):
                    yield
                if len(instance.emitted) > _STEPS_A_CHUNK:
                    yield
                tick(time, ticks)
                self.rows_done += 1
            yield
        while not instance.advance(self._until + 1, _STEPS_A_CHUNK):
            yield

    def _drain(self) -> list[Emitted]:
        instance, emitted = self.instance, self.instance.emitted.copy()
        for error in instance.errors:
            if len(kept := self.errors.setdefault(error.node, [])) < ERRORS_KEPT:
                kept.append(error)
        instance.emitted.clear()
        instance.errors.clear()
        return emitted


def _has_timers(compiled: Compiled) -> bool:
    """Of the kind that run with no data."""
    nodes = compiled.shape.plan.nodes.values()
    producers = sum(isinstance(node.kind, ProducerKind) for node in nodes)
    return producers > len(compiled.feeds) or any(node.bit and node.start_bit for node in nodes)


def _key_troubles(keys: Census) -> Iterator[str]:
    if keys.keyless:
        rows = count_rows(keys.keyless)
        yield f"skipped {rows} whose {keys.field!r} is empty, or longer than {KEY_LENGTH} characters"
    if keys.refused:
        rows, last = count_rows(keys.refused), f"the last was for {keys.last_refused!r}"
        yield f"skipped {rows} for new keys, at the cap of {keys.cap:,}; {last}; see 'max_keys' in 'each'"


def _key_of(compiled: Compiled, feeds: list[Feed], subject: str | None) -> tuple[dict[str, Column], Ticks]:
    """Where a file's keys are: in a column, or as one tick for all its rows, from its subject."""
    program = compiled.program
    settings = (program.nodes[feed.node].settings for feed in feeds)
    if not (
        program.each and (words := [each.get("key_word") for each in settings if not each.get("shared")])
    ):
        return {}, []
    if subject and words[0] and (key := word_of(subject, words[0])) not in (ONE, REST):
        return {}, [(KEY, key)]
    return {KEY: Column(program.each.field, TEXT, is_key=True)}, []


def _ticks(rows: Rows, nodes: list[str], key_tick: Ticks) -> Iterator[tuple[int, Ticks]]:
    def pair_up(times: list[int], columns: list[list[Value]]) -> Iterator[tuple[int, Ticks]]:
        pairs = [zip(repeat(node), column) for node, column in zip(nodes, columns, strict=True)]
        ticks: Iterable[Ticks] = zip(*(repeat(each, len(times)) for each in key_tick), *pairs, strict=True)
        if any(None in column for column in columns):
            ticks = ([tick for tick in row if tick[1] is not None] for row in ticks)
        return zip(times, ticks, strict=True)

    return chain.from_iterable(pair_up(*chunk) for chunk in rows.chunks())
