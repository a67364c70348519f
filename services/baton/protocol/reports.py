"""What gateways ask executors, and the answers. None of it is stored."""

from typing import Any, Literal

import msgspec

from baton.runtime.keys import Census

State = Literal["running", "catching_up", "paused", "failed"]
Cause = Literal["node_error", "halted", "damaged"]


class Question(msgspec.Struct, frozen=True):
    lane: int
    through: int  # answer once the lane has read this far, or after a moment anyway
    team: str
    name: str | None = None  # all of the team's programs, in brief, if None


class SourceReport(msgspec.Struct, frozen=True):
    nodes: list[str]
    received: int
    failures: int
    last_failure: str | None
    failing_since: int | None


class ProgramReport(msgspec.Struct, frozen=True):
    name: str
    uid: str
    revision: int
    state: State  # `failed` is paused by an error, or halted
    cycle: int  # -1 before the start
    clock: int | None
    waiting_for: list[str]  # the producers whose ticks would let it cycle
    emitted: int
    errors: int
    bad_messages: int
    lost_messages: int
    unread: int  # how far it is behind its lane, in messages of the whole feed
    sources: list[SourceReport] = []  # a brief report has only those that are failing
    keys: Census | None = None
    held_back: bool = False  # it is a stage that waits for the next
    # The rest is left out of a brief report.
    next_timer: int | None = None
    stale: list[str] = []
    seqs: dict[str, int] = {}
    errors_by_node: dict[str, int] = {}
    missed_outputs: dict[str, int] = {}  # `when` was true and `x` absent
    last_error: str | None = None
    last_bad_message: str | None = None
    pause_error: str | None = None
    cause: Cause | None = None
    awaits_warm_up: bool = False
    missed_warm_up: bool = False
    table: dict[str, dict[str, Any]] = {}  # of a failed program, up to the node that failed


class LaneReport(msgspec.Struct, frozen=True):
    executor: str
    position: int
    programs: list[ProgramReport] | None  # None if this executor does not own the lane
    is_current: bool = False  # it has read as far as was asked, and stored the outputs up to there
