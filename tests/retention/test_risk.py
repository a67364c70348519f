import pytest

from baton.graph.times import SECOND
from baton.protocol.accord import Retention
from baton.protocol.retention import Extent, Risk, feed_risk

FEED = Extent(first=101, last=200, messages=100, size=10_000, now=1000 * SECOND)
ROOMY = Retention(feed_seconds=100, feed_bytes=10**6)


@pytest.mark.parametrize(
    ("after", "age", "feed", "retention", "risk"),
    [
        (100, 75, FEED, ROOMY, Risk.SAFE),
        (100, 76, FEED, ROOMY, Risk.NEAR),
        (99, 0, FEED, ROOMY, Risk.GONE),
        (200, None, FEED, Retention(1, 1), Risk.SAFE),
        (125, 0, FEED, Retention(100, 10_000), Risk.SAFE),
        (124, 0, FEED, Retention(100, 10_000), Risk.NEAR),
        (100, 16, FEED._replace(max_age=20 * SECOND), ROOMY, Risk.NEAR),
        (100, 76, FEED._replace(max_age=2000 * SECOND), ROOMY, Risk.NEAR),
        (124, 0, FEED._replace(max_bytes=10_000), ROOMY, Risk.NEAR),
        (0, None, Extent(1, 0, 0, 0, 0), ROOMY, Risk.SAFE),
    ],
)
def test_the_risk_goes_by_the_tightest_bound(after, age, feed, retention, risk):
    assert feed_risk(after, None if age is None else feed.now - age * SECOND, feed, retention) is risk


async def test_the_risks_of_positions_in_a_real_feed(store):
    assert await store.feed.risks([0], Retention()) == {0: Risk.SAFE}
    await store.feed.publish("baton.feed.default.x", [b"1"] * 100)
    await store._connection.purge("BATON_FEED", ">", 11)
    tight = Retention(feed_bytes=(await store.feed.extent()).size)
    risks = await store.feed.risks([100, 9, 10, 50], tight)
    assert risks == {9: Risk.GONE, 10: Risk.NEAR, 50: Risk.SAFE, 100: Risk.SAFE}
