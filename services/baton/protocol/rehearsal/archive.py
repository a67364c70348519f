"""What a rehearsal reads. The caller does the I/O."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from baton.protocol.accord import Release
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry, Seed
from baton.protocol.lane import Lane
from baton.protocol.records import CheckpointRef, Frontier, Halt, Record


class Past(NamedTuple):
    """A lane as its journal stands."""

    lane: int
    series: list[CheckpointRef]
    halts: list[Halt]
    emitting: set[tuple[str, str]]  # the uids and nodes that have stored an output
    frontier: Frontier
    release: Release  # that wrote the last record
    journal_position: int

    @classmethod
    def of(cls, lane: int, records: list[Record], position: int, opening: CheckpointRef) -> "Past":
        """`records` run from one that has a series, or from the first, to the one at `position`."""
        series = next((each.series for each in reversed(records) if each.series), [opening])
        halts = [halt for each in records for halt in each.halts]
        emitting = {(uid, node) for each in records for uid, nodes in each.seqs.items() for node in nodes}
        return cls(lane, series, halts, emitting, records[-1].frontier, records[-1].release, position)


class Archive(Protocol):
    """None stands for what is damaged, gone, or too much to replay."""

    async def checkpoint(self, lane: int, ref: CheckpointRef) -> list[bytes] | None: ...

    async def feed(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None: ...

    async def outputs(self, after: int, through: int, subjects: Collection[str]) -> list[Entry] | None:
        """Each subject stands for all outputs of one program."""

    async def first_output(self, subject: str) -> Entry | None: ...

    async def seeds(self, command: Command, before: int) -> dict[str, Seed]: ...

    async def restore(self, lane: Lane, programs: Iterable[bytes]) -> None: ...

    async def breathe(self) -> None:
        """Let other work run, if it is time."""
