"""What the simulation has found, stepped by hand."""

from baton.protocol import series
from tests.protocol.world import Copy, Feed, Journal


def test_a_checkpoint_before_a_lane_s_first_command_leaves_its_opening_to_fall_back_on():
    owner = Copy("owner", Feed(), Journal()).claim()
    owner.checkpoint()
    owner.commit()
    assert owner.holding.series[:-1] == [series.opening(0)]
