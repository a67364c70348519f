"""What a checkpoint holds."""

from collections.abc import Container
from typing import Any

import msgspec

from baton.protocol import codec
from baton.protocol.catalogue import Command
from baton.protocol.entries import Seed
from baton.protocol.links import Link
from baton.protocol.records import CheckpointRef, Halt, Mark
from baton.protocol.sinks import PartedSinks, SinkEdits
from baton.protocol.sources import Source
from baton.runtime.errors import NodeError


class Wait(msgspec.Struct):
    """For the state that a warm-up sends after a command; see protocol/warming.py."""

    shares: list[bytes] = []  # once it has ended: all, or none
    ended_at: int = 0  # a position


class Order(msgspec.Struct, frozen=True):
    """A command at its place in the feed."""

    seq: int
    stamp: int
    command: Command
    seeds: dict[str, Seed] = {}
    format: int = 1  # in which the feed has it
    wait: Wait | None = None

    @property
    def waits(self) -> bool:
        return self.wait is not None and not self.wait.ended_at

    @property
    def resumes(self) -> bool:
        return self.command.action in ("resume", "resume_silently")


class Pause(msgspec.Struct, frozen=True):
    error: str | None = None  # None if a user asked for it
    table: dict[str, dict[str, Any]] = {}  # up to the node that failed


class Standing(msgspec.Struct):
    """What a lane knows of a program, besides its definition and its nodes' state."""

    team: str
    name: str
    uid: str
    revision: int
    created_at: int  # the position of its first command
    mark: Mark  # of its next output, at the earliest
    position: int | None = None  # its own place in the feed; None while it moves with its lane
    pause: Pause | None = None
    halt: Halt | None = None
    halts: int = 0  # how many it has met
    cycled_at: int = 0  # the position of the last entry that made it cycle
    # For each producer: the time of its last tick, and the position of the first checkpoint after that.
    ticked: dict[str, tuple[int, int]] = {}
    resumed_at: int = 0  # the position of the last command that ended a pause
    silent_through: int = 0  # it emits nothing up to this position
    backlog: list[Order] = []  # commands that its lane has read and that it has not reached
    last_error: NodeError | None = None
    bad_messages: int = 0
    last_bad_message: str | None = None
    sources: dict[str, Source] = {}  # by subject
    lost_messages: int = 0  # gone from the feed, on any subject, before it read that far
    sink_edits: SinkEdits = {}
    parted_sinks: PartedSinks = {}
    cold_revision: int = 0  # the last that waited for a warm-up in vain
    link: Link | None = None  # if it is a stage of a pipeline
    ticked_by: int = 0  # the last entry whose tick it has taken, but had yet to pass on to every key

    def place(self, lane_position: int) -> int:
        """How far it has read."""
        return lane_position if self.position is None else self.position

    @property
    def waiting(self) -> Order | None:
        """The order that cannot be obeyed yet, for want of its warm-up. Only the last can be one."""
        return self.backlog[-1] if self.backlog and self.backlog[-1].waits else None

    @property
    def landmarks(self) -> set[int]:
        """The positions around which a replay shows each part of the program at work."""
        return {self.cycled_at, *(position for _, position in self.ticked.values())} - {0}


class SavedProgram(msgspec.Struct, frozen=True):
    standing: Standing
    definition: Any
    state: Any  # by node id: the execution table, windows, synchroniser flags, timers and so on


class Checkpoint(msgspec.Struct, frozen=True):
    """The first part of a checkpoint. Each further one is a SavedProgram, so a lane loads in slices."""

    position: int
    passed: dict[str, int]  # team.name -> the number of its last command
    uids: list[str]  # of the programs that follow


def opened(ref: CheckpointRef, parts: list[bytes]) -> tuple[Checkpoint, list[bytes]]:
    """A stored checkpoint's first part, and its programs."""
    return codec.decode(parts[0], Checkpoint) if parts else Checkpoint(ref.position, {}, []), parts[1:]


def without(parts: list[bytes], uids: Container[str], format: int) -> list[bytes]:
    header = codec.decode(parts[0], Checkpoint)
    kept = {uid: part for uid, part in zip(header.uids, parts[1:], strict=True) if uid not in uids}
    return [codec.encode(msgspec.structs.replace(header, uids=list(kept)), format), *kept.values()]
