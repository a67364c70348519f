"""What the demo has seen of its fleet so far, from heartbeats and from `BATON_OUT`."""

import time
from collections.abc import Callable
from typing import Final

import msgspec

from baton.cli.comparison import read_output
from baton.cli.demo.handovers import HandOver, JournalWatch
from baton.protocol import subjects
from baton.protocol.differences import Difference
from baton.protocol.entries import Entry
from baton.protocol.members import Member
from baton.store import Store

_OUTPUTS: Final = "baton.out."
_JOURNALS: Final = "baton.journal."
_ALERTS: Final = f"{_OUTPUTS}{subjects.DEFAULT_TEAM}.alarm-"
_LEDGERS: Final = f"{_OUTPUTS}{subjects.DEFAULT_TEAM}.ledger-"
_ALERT_SECONDS: Final = 1.5  # between alerts that are told; the others are only counted


class Scene:
    """One thread changes it and others read it, so `members` is replaced and never edited."""

    def __init__(self, ticks: int, say: Callable[[str], None]) -> None:
        self.ticks = ticks
        self.sent = 0
        self.answered = 0  # ticks that a ledger has emitted
        self.outputs: list[bytes] = []
        self.position = 0  # in BATON_OUT
        self.alerts = 0
        self.handovers: list[HandOver] = []
        self.members: dict[str, Member] = {}  # by label
        self.journals = JournalWatch()
        self._tell = say
        self._labels: dict[str, str] = {}
        self._next_alert = 0.0

    def is_settled(self, programs: int) -> bool:
        members = self.members.values()
        hosted = sum(member.programs for member in members)
        return hosted == programs and all(
            member.lanes and not member.offers and not member.shadows for member in members
        )

    def differences(self, release: str) -> list[Difference]:
        """What the executors of that release have found, once they have rehearsed every lane."""
        rehearsals = (member.rehearsal for member in self.members.values() if member.release == release)
        return [difference for each in rehearsals if each.done for difference in each.differences]

    async def follow(self, store: Store) -> None:
        await store.fleet.hear_members(self._hear)
        async with store.journal.outputs("baton.>", 0) as reader:
            while True:
                for entry in await reader.read():
                    self._see(entry)

    def _say(self, event: str) -> None:
        if self.sent < self.ticks:  # what follows the last tick is only the demo's end
            self._tell(event)

    def _label(self, id: str, release: str) -> str:
        if id not in self._labels:
            number = 1 + sum(label.startswith(release) for label in self._labels.values())
            self._labels[id] = f"{release}-{number}"
        return self._labels[id]

    def _hear(self, member: Member) -> None:
        label = self._label(member.id, member.release)
        before, self.members = self.members.get(label), self.members | {label: member}
        if before is None:
            self._say(f"{label} joins")
        elif member.left:
            self._say(f"{label} has left")
        elif member.draining and not before.draining:
            self._say(f"{label} is told to stop, and drains")
        elif (found := member.rehearsal).done and found.lanes and not before.rehearsal.done:
            outcome = f"{found.differing} differ" if found.differing else "all agree"
            self._say(
                f"{label} has rehearsed {found.cycles:,} cycles of {found.programs} programs: {outcome}"
            )

    def _see(self, entry: Entry) -> None:
        if entry.subject.startswith(_OUTPUTS):
            self.outputs.append(entry.data)
            self.answered += entry.subject.startswith(_LEDGERS)
            if entry.subject.startswith(_ALERTS):
                self._see_alert(entry.data)
        elif entry.subject.startswith(_JOURNALS) and (move := self.journals.see(entry)) and self.sent:
            self.handovers.append(move)
            giver, taker = self._labels[move.giver], self._label(move.taker, move.release)
            self._say(f"lane {move.lane} moves from {giver} to {taker}, pausing {move.pause_ms:.1f} ms")
        self.position = entry.seq

    def _see_alert(self, data: bytes) -> None:
        output = read_output(data)
        if (level := msgspec.json.decode(output.value)) != "ok":
            self.alerts += 1
            if time.monotonic() > self._next_alert:
                self._next_alert = time.monotonic() + _ALERT_SECONDS
                self._say(f"alert: {output.program}.{output.output} is {level} at {output.time[:19]}Z")
