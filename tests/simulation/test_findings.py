"""What the simulation has found, stepped by hand."""

import pytest

from baton.protocol import series
from tests.protocol.test_commands import inverting, summing
from tests.protocol.test_halts import finish, owner, tick
from tests.protocol.test_rehearsal import checkpointed, rehearse
from tests.protocol.world import Copy, Feed, Journal


def test_a_checkpoint_before_a_lane_s_first_command_leaves_its_opening_to_fall_back_on():
    owner = Copy("owner", Feed(), Journal()).claim()
    owner.checkpoint()
    owner.commit()
    assert owner.holding.series[:-1] == [series.opening(0)]


def test_a_replay_tells_a_halt_after_a_resume_from_one_before_the_failed_cycle():
    feed = Feed()
    feed.submit(inverting(on_error="pause"))
    copy = owner(feed)
    tick(feed, 1, 0, 2)
    finish(copy).lane.halt(copy.hosted("p"), "it is too slow")
    feed.submit(inverting())
    feed.resume("p")
    finish(copy)
    tick(feed, 4)
    replayed = Copy("next", feed, finish(copy).journal).finish()
    assert replayed.hosted("p").standing.halts == 1
    assert replayed.hosted("p").save() == copy.hosted("p").save()


@pytest.mark.parametrize("edit", [False, True])
async def test_a_halt_met_in_replaying_what_is_stored_holds_back_no_release(edit):
    feed = Feed()
    feed.submit(summing(n=2))
    tick(feed, 1, 2, 4)
    heir = Copy("heir", feed, owner(feed).journal).claim()
    heir.read(2)
    heir.lane.halt(heir.hosted("p"), "it is too slow")
    if edit:
        feed.submit(summing(n=9))
    feed.resume("p", silently=not edit)
    tick(feed, 8)
    findings = await rehearse(checkpointed(finish(heir)))
    assert (findings.programs, findings.differences) == (1, [])
