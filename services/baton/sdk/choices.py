"""The one way to name a cycle."""

import re
from datetime import UTC, datetime
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from baton.graph import times
from baton.sdk.errors import InvalidInputError
from baton.v1 import history_pb2 as pb

# A datetime with no zone is in UTC. A text is an ISO 8601 stamp, or a duration before now: `10m`, `2h ago`.
When = datetime | str


def timestamp(when: When) -> Timestamp:
    stamp = Timestamp()
    try:
        stamp.FromMicroseconds(times.to_micros(_datetime(when)))
    except (ValueError, OverflowError, TypeError, AttributeError):
        raise InvalidInputError(
            f"{when!r:.80} is no time; write one as 2024-03-01T14:30:00Z, or as 10m for ten minutes ago"
        ) from None
    return stamp


def _datetime(when: When) -> datetime:
    if not isinstance(when, str):
        return when if when.tzinfo else when.replace(tzinfo=UTC)
    if ago := re.fullmatch(r"-?([0-9. dhms]+[dhms])( ago)?", when.strip()):
        return times.to_datetime(times.to_micros(datetime.now(UTC)) - times.parse_duration(ago[1]))
    return times.to_datetime(times.parse_time(when.strip()))


def cycle_choice(
    name: str,
    *,
    cycle: int | None = None,
    at: When | None = None,
    key: str | None = None,
    step: int | str | None = None,
) -> pb.CycleChoice:
    """By number, by time, or else the latest. `step` is a number, or the id of a node."""
    if cycle is not None and at is not None:
        raise InvalidInputError("name a cycle by its number or by a time, not by both")
    given: dict[str, Any] = {"cycle": cycle, "step_node" if isinstance(step, str) else "step_number": step}
    stamp = None if at is None else timestamp(at)
    try:
        return pb.CycleChoice(name=name, at=stamp, key=key, **given)
    except (ValueError, TypeError) as error:
        raise InvalidInputError(
            f"a cycle and a step are whole numbers from 0, and a key is text ({error})"
        ) from None
