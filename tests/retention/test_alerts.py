import re

import yaml

from baton.executor.metrics import Metrics
from baton.executor.surveying import Surveyor
from baton.protocol.checkpoints import Checkpoint
from baton.protocol.lane import Lane
from tests.retention.test_trimming import X
from tests.support import ROOT


def test_every_metric_that_a_rule_names_exists():
    (group,) = yaml.safe_load((ROOT / "ops" / "alerts.yaml").read_text())["groups"]
    exported = {sample.name for family in Metrics(lambda: None).collect() for sample in family.samples}
    manual = (ROOT / "docs" / "storage.md").read_text()
    for rule in group["rules"]:
        named = set(re.findall(r"baton_\w+", rule["expr"]))
        assert named
        assert named <= exported
        assert rule["alert"] in manual


async def test_the_lag_is_the_age_of_the_oldest_unread_message(store):
    await store.feed.publish(X, [b"1"] * 10)
    lanes = [Lane(0, Checkpoint(position, {}, []), print) for position in (4, 10)]
    behind, level = await Surveyor(store).survey(lanes), await Surveyor(store).survey(lanes[1:])
    assert (behind.feed_lag_messages, level.feed_lag_messages, level.feed_lag_seconds) == (6, 0, 0)
    assert behind.feed_lag_seconds > 0
