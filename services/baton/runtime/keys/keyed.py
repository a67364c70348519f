"""A program with `each`: one instance of its graph for each key, on one clock and one count of cycles."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Final

from msgspec.structs import asdict

from baton.compiler import Compiled
from baton.compiler.stages import StageShape
from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.each import KEY_LENGTH
from baton.graph.halts import OverLimitError
from baton.graph.kinds import ProducerKind
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.alerts import is_alerting
from baton.runtime.instance import UNSTARTED, Ticks
from baton.runtime.keys.census import Census, Counts, StaleKeys
from baton.runtime.keys.instance import KeyInstance, Log
from baton.runtime.keys.pages import TOO_LARGE, Key, Pages, SavedKey, pack_state
from baton.runtime.keys.revisions import Revisions
from baton.runtime.keys.shared import Shared
from baton.runtime.keys.timers import Timers
from baton.runtime.notices import Notice, Occasion
from baton.runtime.outputs import Emitted
from baton.runtime.parts import parts_of
from baton.runtime.unsent import Unsent, send

KEY: Final = ""  # in place of a feed, in the first of a message's ticks: its value is their key
_TIDIED_AT_ONCE: Final = 64
_FEW_NODES: Final = 16


def is_key(name: Value) -> bool:
    return type(name) is str and 0 < len(name) <= KEY_LENGTH


def unstarted(clock: int = UNSTARTED, cycle: int = -1) -> Value:
    """The saved state of a program that has no keys yet."""
    return {
        "clock": clock,
        "cycle": cycle,
        "steps": 0,
        "keys": {"pages": [], "revision": 0, "earlier": []},
        "counts": asdict(Counts()),
        **dict.fromkeys(("editing", "sharing")),
        **{part: {} for part in ("nodes", "failures", "missed", "shared", "ticked")},
    }


class Keyed:
    """A `Running`. Most edits, and a tick of a shared feed, leave a *round* of all keys for `advance` to do.

    A round is due before the clock, and takes a step for each key, so the caller can break it off.
    """

    def __init__(
        self,
        compiled: Compiled,
        saved: Value,
        seeds: Mapping[str, Value],
        lent: tuple[Pages, Revisions] | None = None,
        unsent: Unsent | None = None,
    ) -> None:
        """`lent` stands for `saved["keys"]`, and `unsent` for its notices."""
        assert compiled.program.each
        self.compiled, self._each = compiled, compiled.program.each
        self.clock: int = saved["clock"]
        self.cycle: int = saved["cycle"]
        self.steps: int = saved["steps"]  # of rounds and timers; a timer that was put off makes none
        self._log = Log([], [], dict(saved["failures"]), dict(saved["missed"]))
        self.emitted, self.errors, self.failures, self.missed = self._log
        self.pages, self.revisions = lent or (Pages(saved["keys"]["pages"]), Revisions.of(compiled, saved))
        self._keys = self.pages.keys
        self._counts = Counts(**saved["counts"])
        self._ticked: dict[str, int] = dict(saved["ticked"])
        self._shared = Shared(compiled, saved["shared"], seeds)
        # Each has `next`, the number of the key that it has come to.
        self._editing: Value = saved["editing"] and dict(saved["editing"])
        self._sharing: Value = saved["sharing"] and dict(saved["sharing"])
        self.unsent = (Unsent(saved) if unsent is None else unsent) or None
        self._round: deque[Key] | None = None  # the rest of the present one
        self._timers = Timers(self._keys)
        self._stale = StaleKeys(self._keys.values())
        self._unfed = [id for id, node in compiled.shape.plan.nodes.items() if node.start_bit]
        self._parts = parts_of(compiled)
        self.due = self.next_due()

    def start(self, time: int) -> None:
        self.clock, self.cycle = max(self.clock, time), max(self.cycle, 0)
        self.due = self.next_due()

    def tick(self, time: int, ticks: Ticks) -> None:
        if self.clock == UNSTARTED:
            self.start(time)
        if time < self.clock:
            time = self.clock
        if self.due < time:
            self.advance(time)
        self.clock, name = time, None
        if ticks and ticks[0][0] == KEY:
            name, ticks = ticks[0][1], ticks[1:]
        shared = [tick for tick in ticks if tick[0] in self._shared.ids] if self._shared.ids else ()
        key = None
        if len(ticks) > len(shared) and (key := self._keys.get(name or "") or self._begin(name)):
            instance = self._enter(key)
            try:
                instance.tick(time, ticks)
            finally:
                self.cycle = instance.cycle
            key.seen = time
            if instance.due < key.queued or key.held or key.stale:
                self._review(key, instance)
        for id, _ in ticks if key else shared:
            self._ticked[id] = time
        if shared:
            self._shared.take(time, shared)
            self._sharing = {"next": 0, "but": key and key.number, "ticks": [list(each) for each in shared]}
            self.due = time - 1

    def advance(self, time: int, most: int = sys.maxsize) -> bool:
        while self.due < time and (due := self._earliest()) < time:
            if (most := most - 1) < 0:
                return False
            if self.unsent:
                self._notify(self.unsent)
            elif self._editing:
                self._editing = self._go_round(self._editing, self._edit)
            elif self._sharing:
                self._sharing = self._go_round(self._sharing, self._share)
            else:
                self._fire(due)
        if self.due < time:
            self.due = self._earliest()
        return True

    def next_due(self) -> int:
        """It may be early, if very many keys have put their timers off since the last call."""
        for _ in range(0 if self._editing else _TIDIED_AT_ONCE):
            if (key := self._timers.first()) is None or (due := self._due_of(key)) == key.queued:
                break
            self._timers.queue(key, due)
        return self._earliest()

    def _earliest(self) -> int:
        if self._editing or self._sharing or self.unsent:
            return NEVER if self.clock == UNSTARTED else self.clock - 1
        return key.queued if (key := self._timers.first()) else NEVER

    def _begin(self, name: Value) -> Key | None:
        counts = self._counts
        if not is_key(name):
            counts.keyless += 1
            return None
        if len(self._keys) >= self._each.max_keys:
            counts.refused, counts.last_refused = counts.refused + 1, name
            return None
        key = Key.new(counts.begun, name, self.revisions.number, self.clock)
        instance = self._load(key, {"clock": UNSTARTED, "starting": self._unfed, "nodes": {}})
        instance.cycle = self.cycle
        instance.start(self.clock)  # if that pauses, the key has not begun
        self.cycle, counts.begun = instance.cycle, counts.begun + 1
        self.pages.add(key)
        self._review(key, instance)
        return key

    def _enter(self, key: Key) -> KeyInstance:
        """Before a step of the key."""
        if key.revision != self.revisions.number:
            self._carry(key)
        if (instance := key.live) is None:
            instance = self._load(key, key.state())
        key.packed = key.page.written = None
        instance.cycle = self.cycle
        return instance

    def _load(self, key: Key, state: Value) -> KeyInstance:
        self._shared.fill_in(state["nodes"], self.clock)
        key.live = KeyInstance(self.compiled, state, key.name, self._log, self._parts)
        return key.live

    def _step(self, key: Key, step: Callable[[KeyInstance], object]) -> None:
        instance = self._enter(key)
        try:
            step(instance)
        finally:
            self.cycle = instance.cycle
        self._review(key, instance)

    def _review(self, key: Key, instance: KeyInstance) -> None:
        """After a step that may have brought a timer nearer, closed an alert or changed what is stale."""
        key.held = False
        self._timers.queue(key, due := self._due_of(key))
        self.due = min(self.due, due)
        self._stale.note(key, tuple(instance.stale()))

    def _due_of(self, key: Key) -> int:
        if (instance := key.live) is None:
            return key.queued
        instance.due = instance.next_due()
        idle = self._each.expire_alerting if key.held else self._each.expire
        return min(instance.due, max(key.seen + idle, instance.clock)) if idle else instance.due

    def _fire(self, due: int) -> None:
        key = self._timers.first()
        assert key
        if (exact := self._due_of(key)) != due:
            self._timers.queue(key, exact)
            return
        self.steps += 1
        if self._enter(key).due == due:
            self.clock = max(self.clock, due)
            self._step(key, lambda instance: instance.advance(due + 1, 1))
        elif key.held or not is_alerting(key.state()["nodes"]):
            self.clock = max(self.clock, due)
            self._expire(key)
        else:
            key.held = True
            self._timers.queue(key, self._due_of(key))

    def _expire(self, key: Key) -> None:
        self._timers.queue(key, NEVER)
        self._stale.note(key, ())
        self.pages.remove(key)
        self._counts.expired += 1
        shape = self.compiled.shape
        if isinstance(shape, StageShape) and shape.pushes:  # later stages drop it too
            self.emitted.append(Emitted("", self.cycle, self.clock, b"", key.name))

    def _notify(self, unsent: Unsent) -> None:
        self.steps += 1
        send(islice(unsent, 1), self)
        self.unsent = unsent or None

    def _go_round(self, progress: Value, visit: Callable[[Key], None]) -> Value:
        """Visit one key. Gives the progress, or None at the end."""
        self.steps += 1
        if self._round is None:
            self._round = deque(key for key in self._keys.values() if key.number >= progress["next"])
        if self._round:
            visit(self._round[0])
            progress["next"] = self._round.popleft().number + 1
        if self._round:
            return progress
        self._round = None
        if progress is self._editing:
            self.revisions.forget_earlier()
        return None

    def _share(self, key: Key) -> None:
        if key.number != self._sharing["but"]:
            ticks = self._sharing["ticks"]
            self._step(key, lambda instance: instance.tick(self.clock, ticks))

    def _carry(self, key: Key) -> None:
        told: list[Notice] = []
        self._load(
            key, self.revisions.carried(key.state(), key.revision, Occasion(self.clock, key.name), told)
        )
        key.revision = self.revisions.number
        send(told, self)

    def _edit(self, key: Key) -> None:
        if self._editing["reclocked"]:
            key.seen = self.clock
        self._step(key, lambda instance: instance.start(self.clock))

    def pack(self) -> Iterator[None]:
        yield from self.unsent.pack() if self.unsent else ()
        yield from self.pages.write(self._saved_key)

    def _saved_key(self, key: Key) -> SavedKey:
        if key.packed is None:
            state = key.state()
            # Before it is written out, where a text that many nodes share would be repeated.
            if len(state["nodes"]) > _FEW_NODES and is_larger(state, limits.STATE_BYTES):
                raise OverLimitError(TOO_LARGE)
            key.packed = pack_state(state)
        due = NEVER if self._editing and key.revision != self.revisions.number else self._due_of(key)
        return SavedKey(key.number, key.name, key.revision, key.seen, key.held, due, key.stale, key.packed)

    def save(self) -> Value:
        for _ in self.pack():
            pass
        keys = {"pages": self.pages.written(), **self.revisions.save()}
        return self.save_but_keys() | {"keys": keys} | (self.unsent.save() if self.unsent else {})

    def save_but_keys(self) -> Value:
        return {
            "clock": self.clock,
            "cycle": self.cycle,
            "steps": self.steps,
            "nodes": {},
            "shared": self._shared.save(),
            "failures": dict(self.failures),
            "missed": dict(self.missed),
            "counts": asdict(self._counts),
            "ticked": dict(sorted(self._ticked.items())),
            "editing": self._editing and dict(self._editing),
            "sharing": self._sharing and dict(self._sharing),
        }

    def table(self) -> dict[str, dict[str, Value]]:
        """Only a key has one."""
        return {}

    @property
    def has_timers(self) -> bool:
        nodes = self.compiled.program.nodes
        return bool(self._each.expire) or any(
            node.bit and (nodes[id].settings.get("max_age") or "subject" not in nodes[id].settings)
            for id, node in self.compiled.shape.plan.nodes.items()
        )

    @property
    def key_count(self) -> int:
        return len(self._keys)

    def awaited(self) -> list[str]:
        """By one key or another."""
        nodes = self.compiled.program.nodes
        producers = (id for id, node in nodes.items() if isinstance(node.outline.kind, ProducerKind))
        return [id for id in producers if not nodes[id].settings["passive"]]

    def stale(self) -> list[str]:
        return self._stale.feeds()

    def ticked(self) -> dict[str, int]:
        return dict(self._ticked)

    def census(self) -> Census:
        each, counts = self._each, self._counts
        counted = counts.refused, counts.last_refused, counts.keyless, counts.expired
        return Census(
            each.field, len(self._keys), each.max_keys, *counted, len(self._stale), self._stale.some()
        )
