"""The wait between a command and its warmed-up state."""

import asyncio
from types import SimpleNamespace

import pytest

from baton.executor.waits import end_overdue_waits
from baton.protocol import codec, subjects, warming
from baton.protocol.catalogue import Share
from baton.protocol.records import Halt
from tests.protocol.world import LANE, Copy, Journal, run
from tests.warm.support import NAME, Submit, showing, tick

WINDOW = showing("w", w={"type": "rolling", "x": "$x", "n": 3})


@pytest.fixture
def sent(feed):
    feed.submit(showing("x"))
    feed.submit(showing("x") | {"name": "other"})
    tick(feed, 1, 2)
    made = Submit(feed, WINDOW).send()
    tick(feed, 3)
    return made


def values(feed):
    return run(feed).journal.values(NAME)


def test_only_that_program_waits(feed, sent):
    assert (values(feed), run(feed).journal.values("other")) == ([1, 2], [1, 2, 3])
    sent.finish()
    assert values(feed) == [1, 2, [1, 2, 3]]


@pytest.mark.parametrize("ending", ["given up", "another command"])
def test_a_wait_that_ends_otherwise_leaves_a_cold_edit_and_loses_no_tick(feed, sent, ending):
    shares = sent.shares()
    sent.bring(Share()) if ending == "given up" else feed.resume(NAME)
    sent.bring(*shares)
    tick(feed, 4, 5)
    assert values(feed) == [1, 2, [3, 4, 5]]


async def test_the_owner_ends_a_wait_that_a_dead_gateway_has_left(feed, sent, monkeypatch):
    async def send_command(lane, command):
        feed.append(subjects.command(lane), codec.encode(command))
        ended.set()

    monkeypatch.setattr(warming, "LONGEST_WAIT_SECONDS", 0.01)
    owner, ended = run(feed), asyncio.Event()
    task = asyncio.create_task(end_overdue_waits({LANE: owner}, SimpleNamespace(send_command=send_command)))
    await ended.wait()
    task.cancel()
    tick(feed, 4, 5)
    assert owner.finish().journal.values(NAME) == [1, 2, [3, 4, 5]]


def test_shares_may_be_repeated_and_count_only_all_together(feed, sent, monkeypatch):
    monkeypatch.setattr(warming, "SHARE_BYTES", 50)
    *first, last = sent.shares()
    for share in first:
        sent.bring(share)
        sent.bring(first[0])
    assert values(feed) == [1, 2]
    sent.bring(last)
    sent.bring(Share())
    assert values(feed) == [1, 2, [1, 2, 3]]


def test_state_for_another_place_is_not_taken(feed, sent):
    """The owner has halted the program, unknown to the gateway."""
    sent.finish()
    feed.resume(NAME)
    tick(feed, 4)
    halt = Halt(feed.listings[NAME].uid, 1, 4, 0, 4, "too slow")
    lane = Copy("only", feed, Journal(), [halt]).claim().finish()
    assert lane.journal.values(NAME) == [1, [2, 3, 4]]
    assert lane.hosted(NAME).standing.cold_revision == 2


def test_a_checkpoint_during_the_wait_holds_the_feed_and_needs_no_history(feed, sent):
    owner = Copy("first", feed, journal := Journal()).claim().finish()
    owner.checkpoint()
    owner.commit()
    assert owner.holding.series[-1].needs == 4
    sent.finish()
    feed.messages[:4] = [None] * 4
    Copy("heir", feed, journal).claim().finish()
    assert journal.values(NAME) == [1, 2, [1, 2, 3]]
