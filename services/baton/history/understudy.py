"""The two copies of a program that a warm-up runs. No I/O: the caller brings the entries."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Final, NamedTuple

import msgspec

from baton.compiler import Compiled, compile_program
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.protocol.catalogue import Share
from baton.protocol.checkpoints import Order, SavedProgram, Standing
from baton.protocol.entries import Entry
from baton.protocol.halts import Halts
from baton.protocol.hosted import Host, Hosted
from baton.protocol.listening import Listener
from baton.protocol.revisions import Revisions
from baton.protocol.warming import Warmed, bringing
from baton.runtime import running
from baton.runtime.fates import keeps_keys
from baton.runtime.instance import UNSTARTED
from baton.runtime.keys import Keyed
from baton.runtime.keys.shared import as_node
from baton.runtime.messages import read_time
from baton.runtime.running import Running
from baton.runtime.warming import WarmUpPlan
from baton.runtime.warming.grafting import grafted, unfilled
from baton.runtime.warming.keys import grafted_keys

TOO_SLOW: Final = "the replay took too long"
_STEPS_AT_ONCE: Final = 64


class ColdError(Exception):
    """Says why the nodes start cold after all."""


class Opening(NamedTuple):
    """Where a replay begins."""

    position: int
    time: int | None  # None with `clock: data`, and where `program` stands still
    program: SavedProgram | None  # as it stood there; without it all nodes begin afresh
    lasts: Mapping[str, Entry] = {}  # by feed node: the last message up to there
    seeds: Mapping[str, Value] = {}  # for `start: last`, where that message has left the feed
    held: Mapping[str, Value] = {}  # by feed node: its live state, for a last tick that has left the feed


def _require_time(deadline: float) -> None:
    if time.monotonic() > deadline:
        raise ColdError(TOO_SLOW)


def time_of(entry: Entry, clock: str) -> int | None:
    """None if it cannot be read, and so is no tick."""
    with suppress(UnreadableError):
        return entry.stamp if clock == "wall" else read_time(entry.message(), entry.stamp)
    return None


class Understudy(Listener):
    """The new revision, run over history. What it emits goes nowhere, and no error stops it."""

    def __init__(self, plan: WarmUpPlan, standing: Standing, opening: Opening, deadline: float) -> None:
        self.plan, self.opening, self.deadline = plan, opening, deadline
        self.messages = 0
        self.since: int | None = None  # when the first of them was stored
        compiled = Compiled(replace(plan.compiled.program, on_error="skip"), plan.compiled.shape)
        if base := opening.program:
            old = running.start(compile_program(base.definition), base.state)
            instance, standing = running.edit(old, compiled, opening.seeds), base.standing
        else:
            instance = running.start(compiled, None, opening.seeds)
            standing = Standing(standing.team, standing.name, standing.uid, 0, 0, (0, 0))
        self._began = max(instance.clock, UNSTARTED if opening.time is None else opening.time)
        super().__init__(standing, self._with_last_ticks(instance), Counter())
        if self._began != UNSTARTED:
            self.instance.start(self._began)
            self._advance(self.instance.clock)  # the round in which keys start

    def _with_last_ticks(self, instance: Running) -> Running:
        compiled, opening, saved = instance.compiled, self.opening, instance.save()
        nodes = saved["shared" if compiled.program.each else "nodes"]
        for feed in compiled.feeds:
            producer = nodes[feed.node]["producer"] if feed.node in nodes else None
            if producer is None or producer["time"] is not None:
                continue
            if entry := opening.lasts.get(feed.node):
                window, at = [entry.read((feed.field, feed.of.name))], time_of(entry, compiled.program.clock)
            elif (
                (held := opening.held.get(feed.node))
                and held["window"]
                and (held["time"] or NEVER) < self._began
            ):
                window, at = held["window"], held["time"]
            else:
                continue
            if at is not None and window[-1] is not None and type(window[-1]) is not UnreadableError:
                stale = at + (compiled.program.nodes[feed.node].settings["max_age"] or NEVER) < self._began
                nodes[feed.node] = as_node(window, at, stale=stale)
        return running.start(compiled, saved)

    def take(self, entries: Iterable[Entry]) -> None:
        """Raises ColdError once its deadline has passed."""
        take = self._take_for_keys if self._keying else self._take
        for entry in entries:
            if entry.subject in self.routes:
                take(entry)
                self.messages, self.since = self.messages + 1, self.since or entry.stamp
                if self._began == UNSTARTED:
                    self._began = self.instance.clock
                self._breathe()

    def _advance(self, time: int) -> bool:
        while not self.instance.advance(time, _STEPS_AT_ONCE):
            self._breathe()
        return True

    def _breathe(self) -> None:
        self.instance.emitted.clear()
        self.instance.errors.clear()
        _require_time(self.deadline)

    def reach(self, clock: int) -> None:
        """Let time pass with no tick."""
        if clock != UNSTARTED:
            self._advance(max(clock, self.instance.clock))
            self.instance.tick(clock, ())

    def unfilled(self, keys: Iterable[str] = ()) -> set[tuple[str, str]]:
        """As `grafting.unfilled`, for any key. A program's live `keys` must all be there."""
        top, instance = self.plan.top, self.instance
        assert top
        states = dict(running.node_states(instance.save(), instance.compiled))
        if not states or not states.keys() >= set(keys):
            return {
                (id, name) for id in top.warm for name in self.plan.warm if f"{name}/".startswith(f"{id}/")
            }
        lasted = 0 if self._began == UNSTARTED else instance.clock - self._began
        return {each for nodes in states.values() for each in unfilled(top, nodes, lasted)}

    def warmed(self, swap: "Swap") -> Warmed:
        compiled, top, cold = self.plan.compiled, self.plan.top, swap.state
        assert top
        self.reach(swap.time)
        now, replayed = max(self.instance.clock, swap.time), self.instance.save()
        if compiled.program.each:
            if cold["sharing"]:
                raise ColdError("the program has stopped in the middle of a shared tick")
            state = grafted_keys(top, compiled, cold, replayed, now)
        else:
            loaded = running.start(
                compiled, cold | {"nodes": grafted(top, cold["nodes"], replayed["nodes"], now)}
            )
            nodes, touched = loaded.save()["nodes"], top.graph.downstream(top.warm)
            differing = (
                id for id in nodes if id in top.warm or (id in touched and nodes[id] != cold["nodes"][id])
            )
            state = {"nodes": {id: nodes[id] for id in differing}}
        standing = Standing(self.standing.team, self.standing.name, self.standing.uid, 0, 0, (0, 0))
        program = SavedProgram(standing, compiled.program.definition, state | {"clock": now})
        return Warmed(swap.position, cold["cycle"], program, list(top.warm))


class Swap(NamedTuple):
    """A program that has just taken a command, and whose new nodes have not started."""

    position: int
    time: int
    state: Value


class _SwappedError(Exception):
    pass


class Double(Hosted):
    """Follows the live program up to the command, so as to know where, and in what state, it takes that."""

    swap: Swap | None = None
    deadline = float("inf")
    _swaps_at = 0

    @classmethod
    def of(cls, saved: SavedProgram, position: int) -> "Double":
        standing = msgspec.structs.replace(saved.standing, position=saved.standing.place(position))
        double = cls.restored(msgspec.structs.replace(saved, standing=standing), position, _host())
        assert isinstance(double, Double)
        if double.damaged:
            raise ColdError("this gateway cannot load the program")
        return double

    @classmethod
    def new(cls, order: Order) -> "Double":
        double = cls.created(order, _host())
        assert isinstance(double, Double)
        double.standing.position, double.standing.link = order.seq - 1, None
        return double

    def keys_kept_by(self, new: Compiled) -> list[str]:
        instance = self.instance
        return (
            list(instance.pages.keys)
            if isinstance(instance, Keyed) and keeps_keys(instance.compiled, new)
            else []
        )

    def apply(self, entry: Entry) -> None:
        _require_time(self.deadline)
        super().apply(entry)

    def follow(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Gives those that it has taken, as an error may pause it."""
        for entry in entries:
            while self.catching_up and self.standing.position != entry.seq:
                self.apply(entry)
            if self.standing.position == entry.seq:
                yield entry

    def obey(self, order: Order, entry: Entry) -> Swap:
        self._swaps_at = order.seq
        self.receive(order)
        self.receive(Order(order.seq, order.stamp, bringing(Share(), order.command)))
        with suppress(_SwappedError):
            while self.swap is None and self.catching_up and self.standing.position != entry.seq:
                self.apply(entry)
        if self.swap is None:
            raise ColdError("the program cannot take the edit where it stands")
        return self.swap

    def _warmed(self, cold: Running, order: Order, position: int) -> Running:
        if order.seq != self._swaps_at:
            return super()._warmed(cold, order, position)
        is_new = cold.cycle < 0 and position == order.seq and self._wall
        self.swap = self.swap or Swap(position, order.stamp if is_new else cold.clock, cold.save())
        raise _SwappedError


def _host() -> Host:
    return Host(lambda _: None, Revisions(), Halts(), Counter())
