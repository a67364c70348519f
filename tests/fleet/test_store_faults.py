"""An executor meets JetStream's worst answers and silences, on real processes."""

import time
from functools import partial

import pytest

from baton.graph import limits
from baton.graph.times import SECOND, parse_time
from baton.protocol import subjects
from baton.store.connection import persistently
from tests.fleet.proxied import SUBJECTS, answer_to, proxied_fleet, record_in
from tests.fleet.user import counted, counting
from tests.support import PATIENCE_SECONDS, eventually


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with proxied_fleet(tmp_path_factory.mktemp("fleet")) as fleet:
        yield fleet


def is_commit(frame):
    return frame.to_server and frame.subject.startswith("baton_commit.")


def ends_a_commit(frame):
    return is_commit(frame) and frame.reply and record_in(frame)


def test_a_commit_whose_ack_is_lost_is_not_stored_again(fleet):
    with fleet.counting() as executor:
        lost = executor.proxy.withhold(answer_to(ends_a_commit), most=1)
        eventually(lambda: lost.frames)


@pytest.mark.parametrize("order", ["before", "after"])
def test_a_commit_that_lands_late_is_stored_once(fleet, order):
    """It lands just before or after the retry. Before, the retry is refused though the outputs are stored."""
    with fleet.counting() as executor:
        unsaid = executor.proxy.withhold(lambda frame: frame.subject == "baton_commit.abandoned")
        late = executor.proxy.withhold(ends_a_commit, most=1)
        eventually(lambda: late.frames)
        if order == "before":
            retry = executor.proxy.withhold(is_commit)
            eventually(lambda: retry.frames)
            late.deliver()
            retry.deliver()
        else:
            fleet.wait_for_outputs()
            late.deliver()
        unsaid.deliver()  # earlier, it would have made the server forget the batch


def test_commits_get_through_though_each_takes_longer_than_its_first_time_out(fleet):
    with fleet.counting() as executor:
        slow = executor.proxy.delay(answer_to(is_commit), 2.1)
        eventually(lambda: slow.frames)
        fleet.wait_for_outputs()
        slow.deliver()


def test_commits_wait_while_others_have_all_the_open_batches(fleet):
    async def open_all(store):
        batches = []
        while len(batches) < 50:
            batches.append(
                await persistently(partial(store.journal.open_batch, "baton.out.default.x.x", b""))
            )
        return batches

    async def abandon(store):
        for batch in batches:
            await store.journal.abandon(batch.id)

    with fleet.counting() as executor:
        refused = executor.proxy.withhold(lambda frame: b'"err_code":10210' in frame.payload, most=1)
        batches = fleet.with_store(open_all)
        eventually(lambda: refused.frames)
        refused.deliver()
        fleet.with_store(abandon)


def test_a_timer_overtakes_no_tick_that_was_stored_in_time(fleet):
    user, executor = fleet.user, fleet.sole_executor()
    nodes = {
        "x": {"type": "feed", "subject": SUBJECTS[0]},
        "t": {"type": "timer", "every": "50ms"},
        "out": {"type": "output", "x": "$x"},
        "beat": {"type": "output", "x": "$t"},
    }
    user.submit({"name": "timed", "nodes": nodes})
    user.send(SUBJECTS[0], 1)
    user.outputs("timed", 2)
    late = executor.proxy.withhold(lambda frame: frame.reply.startswith(f"$JS.ACK.{subjects.FEED_STREAM}"))
    user.send(SUBJECTS[0], 2)
    overdue = time.time() + 0.2
    eventually(lambda: time.time() > overdue)
    late.deliver()

    def past_the_delay():
        outputs = user.outputs("timed")
        return parse_time(outputs[-1]["time"]) > overdue * SECOND and outputs

    outputs = eventually(past_the_delay)
    user.client.remove("timed")
    (tick,) = (each for each in outputs if (each["output"], each["value"]) == ("out", 2))
    for each in outputs:
        assert (each["cycle"] < tick["cycle"]) <= (parse_time(each["time"]) <= parse_time(tick["time"]))


def test_a_lane_whose_record_outgrows_a_message_holds_up_no_other(tmp_path):
    """A record that names a checkpoint has the `seq` of every output node that its programs ever had."""
    with proxied_fleet(tmp_path) as fleet, fleet.counting() as executor:
        user = fleet.user
        for edit in range(1, 4):
            ids = (f"o{edit}_{number}".ljust(limits.NAME_LENGTH, "o") for number in range(2800))
            outputs = {id: {"type": "output", "x": "$x"} for id in ids}
            user.submit({"name": "wide", "nodes": {"x": {"type": "feed", "subject": "wide"}} | outputs})
            user.send("wide", edit)
        eventually(
            lambda: "larger than the max_payload" in executor.log_path.read_text(), 4 * PATIENCE_SECONDS
        )
        fleet.wait_for_outputs()


@pytest.mark.parametrize("purged", [subjects.journal("*"), ">"], ids=["its journal", "the stream"])
def test_a_lane_stops_for_good_when_its_journal_is_purged(tmp_path, purged):
    with proxied_fleet(tmp_path) as fleet:
        user, executor = fleet.user, fleet.sole_executor()
        if purged != ">":
            executor.proxy.withhold(lambda frame: frame.subject.startswith("baton.checkpoint."))
        user.submit(counting("p", "x"))
        user.send("x", 1, 2)
        user.outputs("p", 2)
        if purged == ">":  # then only a checkpoint shows that the lane has run
            executor.stop()
            executor = fleet.sole_executor()
        assert user.values("p", 2) == counted(2)

        async def purge(store):
            await store._connection.call(f"STREAM.PURGE.{subjects.OUT_STREAM}", filter=purged)
            return await store.journal.last_position()

        end = fleet.with_store(purge)
        user.send("x", 3)
        (trouble,) = eventually(lambda: executor.standing.troubles).values()
        assert "purged" in trouble
        assert fleet.with_store(lambda store: store.journal.last_position()) == end
