"""Which checkpoints a lane keeps."""

from itertools import pairwise

import msgspec

from baton.graph.times import HOUR, SECOND
from baton.protocol import series
from tests.protocol.world import START


def taken(count, every, size=1_000, feed_start=lambda position: 0):
    kept = [series.opening(0)]
    for position in range(1, count + 1):
        fields = {"position": position, "needs": position, "journal_position": position, "size": size}
        ref = msgspec.structs.replace(kept[-1], id=str(position), stamp=START + position * every, **fields)
        kept = series.extended(kept, ref, feed_start(position))
    return kept


def test_a_series_is_thinned_with_age_and_reaches_back_to_the_opening():
    kept = taken(20_000, 2 * SECOND)
    assert len(kept) < 40
    assert [each.position for each in kept[:2]] == [0, 1]
    for older, newer in pairwise(kept[1:]):
        assert newer.stamp - older.stamp <= max(kept[-1].stamp - newer.stamp, 2 * SECOND)


def test_it_reaches_as_far_back_as_the_feed_and_no_further():
    kept = taken(2_000, HOUR // 4, feed_start=lambda position: position - 7 * 96)
    assert 6 * 96 <= kept[-1].position - kept[0].position <= 7 * 96 + 1


def test_the_last_three_stay_however_large_or_old():
    kept = taken(50, SECOND, size=2**30, feed_start=lambda position: position)
    assert [each.position for each in kept] == [48, 49, 50]
    assert series.feed_needed_after(kept) == 48


def test_a_checkpoint_at_the_same_position_replaces_the_last():
    kept = taken(5, SECOND)
    again = msgspec.structs.replace(kept[-1], id="again")
    assert series.extended(kept, again, 0) == [*kept[:-1], again]


def test_the_journal_is_kept_for_half_a_minute():
    assert series.journal_needed_from(taken(5, SECOND)) == 0
    assert series.journal_needed_from(taken(100, SECOND)) == 70
