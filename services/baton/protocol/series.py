"""A lane's series of checkpoints, oldest first: which to keep, and what they need of the streams."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import Final

from baton.graph.times import HOUR, SECOND
from baton.protocol.accord import Release
from baton.protocol.records import CheckpointRef

ALWAYS_KEPT: Final = 3  # the latest, and two to fall back on
_ALL_KEPT_FOR: Final = 30 * SECOND
_WIDEST_GAP: Final = 24 * HOUR
_MOST_FOR_LANDMARKS: Final = 80
_BYTES: Final = 32 * 2**20


def opening(position: int) -> CheckpointRef:
    """Stands for a lane before its first command."""
    return CheckpointRef("", 0, 0, position, 0, 0, Release("", ""), position, None)


def extended(
    series: Sequence[CheckpointRef], latest: CheckpointRef, feed_start: int, landmarks: Iterable[int] = ()
) -> list[CheckpointRef]:
    """With `latest`, and thinned with age, though not on either side of a landmark.

    `feed_start` is the first position that the feed still holds.
    """
    whole = [*(each for each in series if each.position < latest.position or not each.id), latest]
    older, kept = whole[:-ALWAYS_KEPT], whole[-ALWAYS_KEPT:]
    older = [each for each in older if each.position + 1 >= feed_start]
    room, marks = _BYTES - sum(each.size for each in kept), sorted(landmarks)
    while older:
        candidate = older.pop()
        is_wanted = not older or _is_wanted(older[-1], kept, marks)
        if is_wanted and candidate.size <= max(room, 0):
            room -= candidate.size
            kept.insert(0, candidate)
    return kept


def _is_wanted(before: CheckpointRef, later: Sequence[CheckpointRef], landmarks: Sequence[int]) -> bool:
    """Whether to keep a checkpoint between these."""
    age, gap = later[-1].stamp - later[0].stamp, later[0].stamp - before.stamp
    has_landmark = bisect_right(landmarks, before.position) < bisect_right(landmarks, later[0].position)
    return (
        age < _ALL_KEPT_FOR
        or gap > min(age, _WIDEST_GAP)
        or (has_landmark and len(later) < _MOST_FOR_LANDMARKS)
    )


def feed_needed_after(series: Sequence[CheckpointRef]) -> int:
    """What lies after this position is needed to run the lane, even if its latest checkpoint is damaged."""
    return min(each.needs for each in series[-ALWAYS_KEPT:])


def journal_needed_from(series: Sequence[CheckpointRef]) -> int:
    """A lane loads from the record that named its last checkpoint; shadows may be a little further back."""
    old = [each for each in series if series[-1].stamp - each.stamp >= _ALL_KEPT_FOR]
    return old[-1].journal_position if old else 0
