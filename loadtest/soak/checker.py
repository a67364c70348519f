"""Checks outputs as they come, and forgets them, since the streams will."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from baton.cli.comparison import EXAMPLES_KEPT, Comparison, compare, read_output
from baton.cli.errors import Failure
from baton.compiler import compile_program
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.runtime.instance import Instance
from baton.runtime.outputs import render
from loadtest.reference import Load
from loadtest.traffic import Tick


@dataclass
class _Unsettled:
    """A program's outputs, each with its `seq`, that the other side has not reached yet."""

    expected: list[tuple[int, bytes]] = field(default_factory=list)
    stored: list[tuple[int, bytes]] = field(default_factory=list)


@dataclass
class _Running:
    instance: Instance
    seq: int = 0


class StreamingChecker:
    """For `breakout` programs. The feed gives only order and stamps; all else comes from its sender."""

    def __init__(self, load: Load) -> None:
        self.comparison = Comparison()
        self.ticks = 0
        self.sent: deque[Tick] = deque()  # one connection sends them, so this is their order in the feed
        self.feed: deque[Entry] = deque()
        self._load = load
        self._definitions: dict[str, dict[str, Any]] = {}
        self._running: defaultdict[str, dict[str, _Running]] = defaultdict(dict)  # by subject and name
        self._unsettled: defaultdict[str, _Unsettled] = defaultdict(_Unsettled)

    def expect(self, definitions: Iterable[dict[str, Any]]) -> None:
        """Before they are submitted."""
        self._definitions |= {each["name"]: each for each in definitions}

    def see_output(self, data: bytes) -> None:
        output = read_output(data)
        self._unsettled[output.program].stored.append((output.seq, data))

    def settle(self, everything: bool = False) -> None:
        """Compare as far as both sides have come, or with `everything` all that is left."""
        self._run_feed()
        expected, stored = [], []
        for name, own in list(self._unsettled.items()):
            sides = own.expected, own.stored
            reached = float("inf") if everything else min(side[-1][0] if side else 0 for side in sides)
            for side, taken in zip(sides, (expected, stored), strict=True):
                taken += [data for seq, data in side if seq <= reached]
                side[:] = [(seq, data) for seq, data in side if seq > reached]
            if not any(sides):
                del self._unsettled[name]
        so_far, new = asdict(self.comparison), asdict(compare(expected, stored))
        self.comparison = Comparison(**{name: so_far[name] + new[name] for name in new})
        del self.comparison.examples[EXAMPLES_KEPT:]

    def _run_feed(self) -> None:
        while self.feed:
            entry = self.feed[0]
            if entry.is_tick:
                if not self.sent[0].position:
                    return  # its ack is on the way
                self._tick(self.sent.popleft(), entry)
            elif entry.subject.startswith(subjects.COMMANDS):
                self._obey(entry.command().name, entry.command().action)
            self.feed.popleft()

    def _tick(self, tick: Tick, entry: Entry) -> None:
        if tick.position != entry.seq:
            raise Failure(
                f"The tick acknowledged at {tick.position} is not there; the feed goes on at {entry.seq}."
            )
        self.ticks += 1
        for name, program in self._running[self._load.subject(tick.feed)].items():
            program.instance.tick(entry.stamp, [("price", tick.price)])
            for emitted in program.instance.emitted:
                program.seq += 1
                self._unsettled[name].expected.append((program.seq, render(name, "", program.seq, emitted)))
            program.instance.emitted.clear()
            program.instance.errors.clear()

    def _obey(self, name: str, action: str) -> None:
        """A gateway may send a command twice."""
        if definition := self._definitions.get(name):
            running = self._running[definition["nodes"]["price"]["subject"]]
            if action == "remove":
                del running[name], self._definitions[name]
            elif name not in running:
                running[name] = _Running(Instance(compile_program(definition)))
