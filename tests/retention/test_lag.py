from baton.executor.surveying import Surveyor
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.lane import Lane
from tests.retention.test_trimming import X


async def test_the_lag_is_the_age_of_the_oldest_unread_message(store):
    await store.feed.publish(X, [b"1"] * 10)
    lanes = [Lane(0, Checkpoint(position, {}, []), print) for position in (4, 10)]
    behind, level = await Surveyor(store).survey(lanes), await Surveyor(store).survey(lanes[1:])
    assert (behind.feed_lag_messages, level.feed_lag_messages, level.feed_lag_seconds) == (6, 0, 0)
    assert behind.feed_lag_seconds > 0
