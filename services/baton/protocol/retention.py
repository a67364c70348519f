"""How near the feed's unread messages are to being trimmed."""

from enum import IntEnum
from typing import Final, NamedTuple

from baton.graph.times import SECOND
from baton.protocol.accord import Retention

_NEAR: Final = 0.75  # of a bound


class Risk(IntEnum):
    SAFE = 0
    NEAR = 1  # past three quarters of a bound
    GONE = 2  # some have been removed


class Extent(NamedTuple):
    """A stream, as its server describes it."""

    first: int  # `last + 1` if it is empty
    last: int
    messages: int
    size: int
    now: int  # by the clock that stamps its messages
    max_age: int = 0  # limits that an operator has set on the stream itself; 0 for none
    max_bytes: int = 0


class Bounds(NamedTuple):
    age: int
    size: int


def warning_bounds(feed: Extent, retention: Retention) -> Bounds:
    age, size = retention.feed_seconds * SECOND, retention.feed_bytes
    return Bounds(int(_NEAR * min(age, feed.max_age or age)), int(_NEAR * min(size, feed.max_bytes or size)))


def beyond_size(stream: Extent, size: int) -> int:
    """The last position that does not fit, if all messages are of the mean size."""
    return stream.last - (stream.messages * size // stream.size if stream.size > size else stream.messages)


def feed_risk(after: int, stamp: int | None, feed: Extent, retention: Retention) -> Risk:
    """For a reader that has come as far as `after`. `stamp` is that of the next message, if there is one."""
    if after + 1 < feed.first:
        return Risk.GONE
    bounds = warning_bounds(feed, retention)
    near = stamp is not None and (feed.now - stamp > bounds.age or after < beyond_size(feed, bounds.size))
    return Risk.NEAR if near else Risk.SAFE
