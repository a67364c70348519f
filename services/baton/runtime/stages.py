"""A stage after the first, whose cycles come from the stage before."""

from collections.abc import Iterator
from typing import Any, Final, cast

from baton.compiler import Compiled
from baton.compiler.stages import StageShape
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.edits import Swap
from baton.runtime.envelopes import Cycle, Edit
from baton.runtime.fates import keeps_state
from baton.runtime.instance import UNSTARTED, Ticks
from baton.runtime.keys.instance import KeyInstance, Log
from baton.runtime.keys.pages import Key, Pages, SavedKey, pack_state
from baton.runtime.keys.revisions import Revisions
from baton.runtime.notices import Herald, Notice, Occasion
from baton.runtime.outputs import Emitted
from baton.runtime.parts import parts_of
from baton.runtime.unsent import NOTHING_RAN, NOTICES, Unsent, send

_NO_KEY: Final = ""  # a program without `each` is kept as this one key


class _Follower(KeyInstance):
    __slots__ = ()

    def follow(self, cycle: Cycle, shape: StageShape) -> None:
        self.clock, self.cycle = cycle.time, cycle.number - 1
        self._run(shape.pull(self._table, cycle.pushed), [])


class LaterStage:
    """A `Running` with no producer and no timer: `follow` drives it.

    After an edit, a key is carried over when it next runs or is saved.
    """

    has_timers = False

    def __init__(
        self, compiled: Compiled, saved: Value = None, lent: tuple[Pages, Revisions] | None = None
    ) -> None:
        """`lent` stands for the saved nodes and keys."""
        saved = saved or _unstarted()
        self.compiled, self.due, self._shape = compiled, NEVER, cast(StageShape, compiled.shape)
        self.clock: int = saved["clock"]
        self.cycle: int = saved["cycle"]
        self._log = Log([], [], dict(saved["failures"]), dict(saved["missed"]))
        self.emitted, self.errors, self.failures, self.missed = self._log
        self._parts = parts_of(compiled)
        self._earlier: dict[int, StageShape] = {}  # by revision, while a key may be in one
        self._begun: int = saved["begun"]
        self._unsent = list(Unsent(saved))
        self._pages, self._revisions = lent or (
            Pages(saved["keys"]["pages"]),
            Revisions(saved["keys"]["revision"], [compiled]),
        )
        if not lent and saved["nodes"]:
            self._load(self._begin(_NO_KEY), saved["nodes"])

    def follow(self, cycle: Cycle) -> None:
        """It emits the earlier stages' outputs with its own, in the order of their steps."""
        emitted, name = self.emitted, cycle.key or _NO_KEY
        self.clock, self.cycle, key = cycle.time, cycle.number, self._pages.keys.get(name)
        if self._unsent:
            send(self._unsent, self)
            self._unsent = []
        if cycle.pushed == NOTHING_RAN:
            passed = [*cycle.outputs, *([("", NOTHING_RAN)] if self._shape.pushes else [])]
            emitted += (Emitted(node, self.cycle, self.clock, value, cycle.key) for node, value in passed)
            return
        if not cycle.pushed:
            if key:
                self._pages.remove(key)
            if self._shape.pushes:
                emitted.append(Emitted("", self.cycle, self.clock, b"", name))
            return
        key, first = key or self._begin(name), len(emitted)
        self._enter(key).follow(cycle, self._shape)
        for node, json in cycle.outputs:
            emitted.append(Emitted(node, self.cycle, self.clock, json, cycle.key))
        if len(emitted) > first + 1:
            steps, last = self._shape.steps, len(self._shape.steps) + 1
            emitted[first:] = sorted(emitted[first:], key=lambda each: steps.get(each.output, last))

    def _begin(self, name: str) -> Key:
        key = Key.new(self._begun if name else 0, name, self._revisions.number, 0)
        self._begun += bool(name)
        self._pages.add(key)
        return key

    def _enter(self, key: Key) -> _Follower:
        """Before the key changes."""
        if key.live is None or key.revision != self._revisions.number:
            self._load(key, self._nodes_of(key))
        key.packed = key.page.written = None
        return cast(_Follower, key.live)

    def _nodes_of(self, key: Key) -> Value:
        if key.live is None and key.packed is None:
            return {}
        state = key.state()
        if earlier := self._earlier.get(key.revision):  # what it pulled is pushed again
            state["nodes"] = {id: node for id, node in state["nodes"].items() if earlier.runs(id)}
        return self._revisions.carried(state, key.revision, self._occasion(key))["nodes"]

    def _occasion(self, key: Key) -> Occasion:
        return Occasion(self.clock, key.name or None)

    def _load(self, key: Key, nodes: Value) -> None:
        name = cast(Any, key.name or None)
        key.live = _Follower(self.compiled, _state_of(nodes), name, self._log, self._parts)
        key.revision = self._revisions.number

    def states(self) -> Iterator[tuple[str | None, dict[str, Value]]]:
        return ((name or None, self._enter(key).state()["nodes"]) for name, key in self._pages.keys.items())

    def edited(self, new: Compiled, *, alone: bool = False) -> "LaterStage":
        """It takes the keys over, so this one must not run again. `alone` is before the earlier stages."""
        swap = Swap(self.compiled, new)
        saved = _unstarted() | {"clock": self.clock, "cycle": self.cycle}
        saved[NOTICES] = [*self._unsent, *self._notices(swap.herald)]
        if not keeps_state(self.compiled, new):
            return LaterStage(new, saved)
        counts = {"failures": self.failures, "missed": self.missed, "starting": None}
        saved = swap.carry(saved | counts, self.clock)
        self._pages.unwrite()
        lent = self._pages, self._revisions.followed_by(new)
        edited = LaterStage(new, saved | {"begun": self._begun}, lent)
        edited._earlier = self._earlier | ({} if alone else {self._revisions.number: self._shape})
        return edited

    def _notices(self, herald: Herald) -> Iterator[Notice]:
        watched = [id for id in herald.watched if self._shape.runs(id)]
        for key in self._pages.keys.values() if watched else ():
            if key.revision != self._revisions.number or key.may_alert(watched):
                nodes, notices = herald(self._enter(key).state()["nodes"], self._occasion(key))
                self._load(key, nodes)
                yield from notices

    def adopt(self, edit: Edit) -> None:
        """Take in the nodes that an edit moves here from earlier stages."""
        self.clock, self.cycle = edit.time, edit.cycle
        for name, nodes in edit.moved:
            if arriving := {id: state for id, state in nodes.items() if self._shape.runs(id)}:
                key = self._pages.keys.get(name or _NO_KEY) or self._begin(name or _NO_KEY)
                state = pack_state(_state_of(self._nodes_of(key) | arriving))  # loaded when it next runs
                key.packed, key.revision = state, self._revisions.number
                key.live = key.page.written = None

    def pack(self) -> Iterator[None]:
        """Do the most of what `save` would, in short steps."""
        return self._pages.write(self._saved_key) if self.compiled.program.each else iter(())

    def _saved_key(self, key: Key) -> SavedKey:
        if key.packed is None or key.revision != self._revisions.number:
            key.packed = pack_state(self._enter(key).state())
        return SavedKey(key.number, key.name, key.revision, 0, False, NEVER, (), key.packed)

    def save(self) -> Value:
        for _ in self.pack():
            pass
        if self.compiled.program.each:
            nodes, pages = {}, self._pages.written()
        else:
            nodes, pages = dict(self.states()).get(None, {}), []
        self._revisions.forget_earlier()
        self._earlier.clear()
        return {
            "clock": self.clock,
            "cycle": self.cycle,
            "failures": dict(self.failures),
            "missed": dict(self.missed),
            "begun": self._begun,
            "nodes": nodes,
            "keys": {"pages": pages, **self._revisions.save()},
            **({NOTICES: [list(each) for each in self._unsent]} if self._unsent else {}),
        }

    @property
    def key_count(self) -> int:
        return len(self._pages.keys) if self.compiled.program.each else 0

    def table(self) -> dict[str, dict[str, Value]]:
        key = self._pages.keys.get(_NO_KEY)
        return self._enter(key).table() if key else {}

    def start(self, time: int) -> None:
        """The first stage starts it."""

    def tick(self, time: int, ticks: Ticks) -> None:
        raise AssertionError("only the first stage has feeds")

    def advance(self, time: int, most: int = 0) -> bool:
        return True

    def next_due(self) -> int:
        return NEVER

    def awaited(self) -> list[str]:
        return []

    def stale(self) -> list[str]:
        return []

    def ticked(self) -> dict[str, int]:
        return {}


def _state_of(nodes: Value) -> Value:
    return {"clock": 0, "starting": None, "nodes": nodes}


def _unstarted() -> Value:
    counts = {"failures": {}, "missed": {}, "begun": 0}
    return {"clock": UNSTARTED, "cycle": -1, **counts, "nodes": {}, "keys": {"pages": [], "revision": 0}}
