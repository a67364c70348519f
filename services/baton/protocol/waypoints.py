"""Saved states of one program, from which its past is run again."""

import msgspec

from baton.graph.types import INT_MIN
from baton.protocol.checkpoints import Standing


class Waypoint(msgspec.Struct, frozen=True):
    """Along a program's life none of its numbers ever falls, so one is found by halving."""

    position: int  # of its lane, whose commands up to here it has received
    place: int  # how far the program itself has read
    passed: int = 0  # the number of its last command
    cycle: int = -1  # the latest that it has run, or in which it has paused
    clock: int = INT_MIN
    revision: int = 0
    created_at: int = 0
    build: str = ""  # of the release that ran it
    program: bytes = b""  # a SavedProgram; none before its creation


def waypoint_of(standing: Standing, cycle: int, clock: int, position: int, passed: int) -> Waypoint:
    if standing.pause and standing.pause.error and standing.last_error:
        cycle, clock = cycle + 1, max(clock, standing.last_error.time)
    return Waypoint(
        position,
        standing.place(position),
        passed,
        cycle,
        clock,
        standing.revision,
        standing.created_at,
    )


def is_between_revisions(standing: Standing, *, editing_keys: bool) -> bool:
    """Of a stage. Its nodes may then be on their way to another, so no replay starts there."""
    link = standing.link
    return link is not None and (not link.taken[1] if link.stage else editing_keys)


class StoredWaypoint(msgspec.Struct, frozen=True):
    """Its `program` is compressed, and the most of a large one is stored apart, so that a search is quick."""

    waypoint: Waypoint
    rest: list[int] = []  # the positions of those chunks
