"""The journal's rules, one race at a time."""

import gc

import pytest

from baton.protocol import codec
from baton.protocol.convoy import Front
from baton.protocol.holding import JournalGapError, Role
from baton.protocol.records import Record
from tests.protocol.test_commands import summing, tick
from tests.protocol.test_exactly_once import eventful_feed
from tests.protocol.world import Copy, Feed, run


@pytest.fixture
def owner():
    feed = Feed()
    feed.submit(summing())
    tick(feed, 1, 2)
    return run(feed)


def test_the_heir_stores_what_follows_the_baton(owner):
    heir = Copy("heir", owner.feed, owner.journal)
    tick(owner.feed, 4, 8)
    heir.read()
    owner.read(1)
    assert not heir.holding.wants_commit
    owner.holding.pass_to("heir")
    owner.commit()
    heir.follow()
    assert (owner.holding.role, heir.holding.role) == (Role.GONE, Role.ARRIVING)
    assert [len(each.holding.outbox.waiting) for each in (owner, heir)] == [0, 1]
    assert heir.finish().journal.values() == [1, 3, 7, 14]


def test_a_quiet_lane_stores_one_record_of_its_progress_when_asked(owner):
    owner.feed.tick("unread", 1)
    owner.read()
    assert not owner.holding.wants_commit
    owner.holding.record_wanted = True
    owner.finish()
    assert owner.holding.record.frontier.position == owner.holding.lane.position
    assert not owner.holding.wants_commit


def test_an_owner_that_was_replaced_stores_nothing(owner):
    Copy("claimant", owner.feed, owner.journal).claim()
    tick(owner.feed, 4)
    owner.finish()
    assert (owner.holding.role, owner.journal.values()) == (Role.GONE, [1, 3])


def test_a_commit_whose_ack_was_lost_is_not_stored_again(owner):
    tick(owner.feed, 4)
    owner.read()
    owner.journal.store(owner.holding.propose(10, 1000))
    tick(owner.feed, 8)
    assert owner.finish().journal.values() == [1, 3, 7, 14]
    assert owner.holding.role is Role.OWNER


def test_a_checkpoint_is_not_named_before_its_outputs_are_stored(owner):
    tick(owner.feed, 4, 8)
    owner.read()
    owner.checkpoint()
    owner.commit(most=1)
    assert not owner.holding.record.series
    owner.commit(most=1)
    assert owner.holding.record.series


def test_an_heir_that_computes_otherwise_still_leaves_no_gap_in_seq(owner):
    heir = Copy("heir", owner.feed, owner.journal)
    heir.read(1)
    heir.lane.follow(Front(owner.lane.position))  # as if its release had emitted nothing for those ticks
    owner.holding.pass_to("heir")
    owner.commit()
    heir.follow()
    tick(owner.feed, 4)
    assert [each["seq"] for each in heir.finish().journal.outputs] == [1, 2, 3]


def test_a_shadow_that_misses_a_record_gives_up(owner):
    shadow = Copy("shadow", owner.feed, owner.journal)
    for value in (4, 8):
        tick(owner.feed, value)
        owner.finish()
    with pytest.raises(JournalGapError):
        shadow.holding.observe(owner.holding.record, owner.holding.journal_position)


def test_a_record_of_a_later_format_is_refused(owner):
    later = codec.encode(owner.holding.record, 2)
    with pytest.raises(codec.FormatError, match="has format 2; this release reads up to 1"):
        codec.decode(later, Record)


def test_a_lane_is_freed_without_a_garbage_collection():
    feed = eventful_feed(0)
    run(feed)  # compiling leaves cycles, once for each shape
    gc.collect()
    gc.disable()
    try:
        run(feed)
        assert gc.collect() == 0
    finally:
        gc.enable()
