"""Why a replay may not give what ran. Whoever shows its results shows these with them."""

from collections.abc import Iterator

from baton.history.replay import Start
from baton.history.starts import Starts
from baton.protocol.accord import Accord
from baton.protocol.build import build_digest
from baton.protocol.catalogue import Listing
from baton.protocol.retention import Extent


def has_holes(feed: Extent) -> bool:
    """Baton itself only ever trims its beginning."""
    return feed.messages < feed.last + 1 - feed.first


def doubts_of(
    start: Start, stages: list[Starts], listing: Listing, feed: Extent, accord: Accord
) -> Iterator[str]:
    # A stage with no waypoint of its own has run since the first one's.
    waypoints = [start.waypoint, *start.later, *[start.waypoint] * len(stages)]
    builds = {
        build for stage, each in zip(stages, waypoints, strict=False) for build in stage.builds_from(each)
    }
    own = build_digest()
    for one, other in accord.accepted:
        if {one.build, other.build} & (builds | {own}) and (builds - {own} or one.build == other.build):
            yield (
                f"a difference between the releases '{one.name}' and '{other.name}' was accepted, "
                "and this gateway may not compute as the one that ran then"
            )
            break
    if has_holes(feed):
        yield "messages have been deleted from the middle of the feed, and it may have read some of them"
    has_halted = any(stage.halts for stage in stages)
    if len(stages) > 1 and has_halted and max(start.waypoint.revision, 1) < listing.revision:
        yield "a stage was halted, and may have taken an edit at another cycle than the other stages"
