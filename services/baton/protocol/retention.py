"""How far a stream may be trimmed, and how near the feed's unread messages are to that."""

from collections import deque
from enum import IntEnum
from typing import Final, NamedTuple

from baton.graph.times import SECOND
from baton.protocol.accord import Retention

NOTICE_SECONDS: Final = 30 * 60  # from a warning to the trimming of a paused program's ticks, at the least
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
    fitting = stream.messages * size // stream.size if stream.size > size else stream.messages
    return stream.first - 1 + stream.messages - fitting


def next_cut(stream: Extent, aged: int, size: int) -> int:
    """`aged` is the last position that is too old. Sizes vary, so for size it takes a hundredth at most."""
    return max(aged, min(beyond_size(stream, size), stream.first + stream.messages // 100))


def feed_risk(after: int, stamp: int | None, feed: Extent, retention: Retention) -> Risk:
    """For a reader that has come as far as `after`. `stamp` is that of the next message, if there is one."""
    if after + 1 < feed.first:
        return Risk.GONE
    bounds = warning_bounds(feed, retention)
    near = stamp is not None and (feed.now - stamp > bounds.age or after < beyond_size(feed, bounds.size))
    return Risk.NEAR if near else Risk.SAFE


class Need(NamedTuple):
    """The positions after which a lane has yet to read the feed."""

    kept: int  # nothing after it is ever trimmed
    latest: int  # by its latest checkpoint alone; an idle lane's earlier ones stay behind for ever
    paused: int | None = None  # for its paused and halted programs

    @property
    def earliest(self) -> int:
        return self.kept if self.paused is None else min(self.kept, self.paused)


class Notice:
    """How far the feed has been warned of, without a break, for long enough."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._warned: deque[tuple[float, int]] = deque()  # since when, and through which position

    def expired_through(self, warned_through: int, now: float) -> int:
        warned = self._warned
        while warned and warned[-1][1] > warned_through:  # a bound has been raised
            warned.pop()
        if not warned or now - warned[-1][0] >= self._seconds / 100:
            warned.append((now, warned_through))
        while len(warned) > 1 and now - warned[1][0] >= self._seconds:
            warned.popleft()
        return warned[0][1] if now - warned[0][0] >= self._seconds else 0
