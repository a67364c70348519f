"""What a checkpoint holds."""

from typing import Any

import msgspec

from baton.protocol.catalogue import Command
from baton.protocol.entries import Seed
from baton.protocol.records import Mark, Seqs
from baton.runtime.errors import NodeError


class Order(msgspec.Struct, frozen=True):
    """A command at its place in the feed."""

    seq: int
    stamp: int
    command: Command
    seeds: dict[str, Seed] = {}


class Pause(msgspec.Struct, frozen=True):
    error: str | None = None  # None if a user asked for it
    table: dict[str, dict[str, Any]] = {}  # up to the node that failed


class Standing(msgspec.Struct):
    """What a lane knows of a program, besides its definition and its nodes' state."""

    team: str
    name: str
    uid: str
    revision: int
    mark: Mark  # of its next output, at the earliest
    position: int | None = None  # its own place in the feed; None while it moves with its lane
    pause: Pause | None = None
    resumed_at: int = 0  # the position of the last command that resumed it
    silently: bool = False  # it emits nothing up to there
    backlog: list[Order] = []  # commands that its lane has read and that it has not reached
    last_error: NodeError | None = None
    bad_messages: int = 0
    last_bad_message: str | None = None
    lost_messages: int = 0  # gone from the feed, on any subject, before it read that far


class SavedProgram(msgspec.Struct, frozen=True):
    standing: Standing
    definition: Any
    state: Any  # by node id: the execution table, windows, synchroniser flags, timers and so on


class Checkpoint(msgspec.Struct, frozen=True):
    """The first part of a checkpoint. Each further one is a SavedProgram, so a lane loads in slices."""

    position: int
    passed: dict[str, int]  # team.name -> the number of its last command
    # The journal as it stood. The records after it bring `seqs` up to date.
    journal_position: int
    journal_number: int
    seqs: Seqs
