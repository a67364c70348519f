"""What submitting, editing, pausing and removing do to a running lane."""

import pytest

from baton.graph.times import HOUR, NEVER, SECOND, format_time
from baton.protocol import subjects
from baton.protocol.entries import Seed
from baton.protocol.reporting import full_report
from tests.protocol.world import LANE, START, Copy, Feed, Journal, run

X = {"type": "feed", "subject": "x"}


def program(name="p", **nodes):
    keys = {key: nodes.pop(key) for key in ("clock", "on_error", "trigger") if key in nodes}
    return {"name": name, "nodes": nodes} | keys


def summing(name="p", n=3, **extra):
    window = {"type": "rolling", "x": "$x", "n": n, "partial": True}
    return program(name, x=X, w=window, out={"type": "output", "x": "$w.sum"}, **extra)


def inverting(**keys):
    return program(
        x=X,
        w={"type": "rolling", "x": "$x", "n": 9, "partial": True},
        inverse={"type": "expr", "expr": "w.count / x"},
        out={"type": "output", "x": "$inverse"},
        **keys,
    )


def report(copy, name="p"):
    return full_report(copy.hosted(name), copy.holding)


@pytest.fixture
def feed():
    return Feed()


def tick(feed, *values):
    for value in values:
        feed.wait(1)
        feed.tick("x", value)


def test_a_program_sees_the_ticks_after_its_command_and_none_before(feed):
    tick(feed, 100)
    feed.submit(summing())
    tick(feed, 1, 2)
    assert run(feed).journal.values() == [1, 3]


def test_an_edit_keeps_unchanged_nodes_and_goes_on_with_seq(feed):
    feed.submit(summing())
    tick(feed, 1, 2)
    feed.submit(summing(top={"type": "output", "x": "$w.max"}))
    tick(feed, 4)
    feed.submit(summing(n=2))
    tick(feed, 8)
    outputs = [(each["output"], each["seq"], each["value"]) for each in run(feed).journal.outputs]
    assert sorted(outputs) == [("out", 1, 1), ("out", 2, 3), ("out", 3, 7), ("out", 4, 12), ("top", 1, 4)]


def test_an_output_that_is_taken_out_and_put_back_goes_on_with_seq_past_a_checkpoint(feed):
    feed.submit(summing(top={"type": "output", "x": "$x"}))
    tick(feed, 1)
    feed.submit(summing())
    first = run(feed)
    first.checkpoint()
    first.commit()
    feed.submit(summing(top={"type": "output", "x": "$x"}))
    tick(feed, 2)
    outputs = Copy("next", feed, first.journal).claim().finish().journal.outputs
    assert [each["seq"] for each in outputs if each["output"] == "top"] == [1, 2]


def test_a_removed_program_leaves_nothing_and_starts_afresh(feed):
    feed.submit(summing())
    old = feed.listings["p"]
    tick(feed, 1, 2)
    feed.remove("p")
    feed.send(old)  # a late copy of its first command brings nothing back
    tick(feed, 4)
    copy = run(feed)
    assert old.uid.encode() not in b"".join(copy.checkpoint())

    feed.listings["p"] = old.followed_by("remove", definition=None)
    feed.submit(summing())
    tick(feed, 8)
    *before, after = copy.finish().journal.outputs
    assert [each["value"] for each in before] == [1, 3]
    assert (after["seq"], after["value"]) == (1, 8)
    assert after["uid"] != old.uid


@pytest.mark.parametrize(("silently", "expected"), [(False, [1, 3, 7, 14]), (True, [1, 14])])
def test_a_resumed_program_catches_up(feed, silently, expected):
    feed.submit(summing())
    tick(feed, 1)
    feed.pause("p")
    tick(feed, 2, 4)
    copy = run(feed)
    assert (copy.journal.values(), report(copy).state, report(copy).unread) == ([1], "paused", 2)
    feed.resume("p", silently)
    tick(feed, 8)
    assert copy.finish().journal.values() == expected
    assert [each["seq"] for each in copy.journal.outputs] == list(range(1, len(expected) + 1))


@pytest.mark.parametrize(("silently", "expected"), [(False, [1, 2, 3, 4, 5, 6]), (True, [1, 2, 6])])
def test_timers_that_fall_in_a_pause_count_as_missed_ticks(feed, silently, expected):
    feed.submit(program(t={"type": "timer", "every": "1s"}, out={"type": "output", "x": "$t"}))
    feed.wait(2.5)
    feed.pause("p")
    feed.wait(3)
    assert run(feed).lane.next_due() == NEVER
    feed.resume("p", silently)
    feed.wait(1)
    feed.mark()
    assert run(feed).journal.values() == expected


def test_an_edit_to_a_paused_program_takes_effect_where_it_paused(feed):
    feed.submit(summing())
    tick(feed, 1)
    feed.pause("p")
    tick(feed, 2)
    feed.submit(summing() | {"nodes": summing()["nodes"] | {"out": {"type": "output", "x": "$w.mean"}}})
    assert run(feed).journal.values() == [1]
    feed.resume("p")
    assert run(feed).journal.values() == [1, 1.5]


def test_a_failed_cycle_reruns_from_its_starting_state(feed):
    feed.submit(inverting(on_error="pause"))
    tick(feed, 1, 0, 3)
    feed.resume("p")  # nothing is mended, so it fails again
    failed = report(run(feed))
    assert (failed.state, failed.errors) == ("failed", 2)
    assert "'inverse' failed in cycle 2" in failed.pause_error
    assert failed.table["w"] == {"count": 2}
    feed.submit(inverting(on_error="skip"))
    feed.resume("p")
    assert run(feed).journal.values() == [1, 1]


def test_bad_messages_are_counted_and_skipped(feed):
    feed.submit(summing())
    tick(feed, 1, b"{", "warm", [1], b"\xff", b"NaN", b"1e999", b"", None, {"other": 1}, {"value": "2"})
    feed.append(subjects.command(LANE), b"not a command")
    copy = run(feed)
    assert copy.journal.values() == [1, 3]
    assert report(copy).bad_messages == 7
    assert "baton.feed.default.x" in report(copy).last_bad_message


def test_a_bad_field_does_not_cost_the_good_ones_of_its_message(feed):
    feed.submit(
        program(
            a=X | {"field": "a"}, b=X | {"field": "in.b"}, out={"type": "output", "x": {"a": "$a", "b": "$b"}}
        )
    )
    tick(feed, {"a": 1, "in": {"b": 2}}, {"a": 3, "in.b": "n/a"})
    copy = run(feed)
    assert copy.journal.values() == [{"a": 1, "b": 2}, {"a": 3, "b": 2}]
    assert report(copy).bad_messages == 1


def test_a_data_clock_takes_late_ticks_and_refuses_future_ones(feed):
    feed.submit(summing(clock="data"))
    stamps = [START - 5 * SECOND, START - 9 * SECOND, START + 2 * HOUR]
    tick(feed, *({"time": format_time(stamp), "value": 1} for stamp in stamps), 1)
    copy = run(feed)
    assert [each["time"] for each in copy.journal.outputs] == [format_time(stamps[0])] * 2
    assert report(copy).bad_messages == 2


def test_only_stored_stamps_move_a_wall_clock(feed):
    feed.submit(program(x=X | {"max_age": "5s"}, out={"type": "output", "x": "$x.stale"}))
    tick(feed, 1, 2, 3)
    copy = run(feed)
    assert copy.lane.next_due() == START + 8 * SECOND
    feed.wait(5)
    feed.mark()  # a tick may still come at this very instant
    assert copy.finish().journal.values() == [False] * 3
    feed.wait(60)
    feed.mark()
    assert copy.finish().journal.values() == [False] * 3 + [True]
    assert copy.journal.outputs[-1]["time"] == format_time(START + 8 * SECOND)


def test_a_long_run_of_timers_holds_up_no_other_program(feed):
    feed.submit(program("busy", t={"type": "timer", "every": "1ms"}, out={"type": "output", "x": "$t"}))
    feed.submit(summing())
    feed.wait(2)
    feed.mark()
    tick(feed, 1)
    copy = Copy("only", feed, Journal()).claim()
    copy.read()
    copy.commit()
    assert (copy.journal.values("p"), report(copy, "busy").state) == ([1], "catching_up")
    assert copy.finish().journal.values("busy") == list(range(1, 2000))


@pytest.mark.parametrize(("last", "expected"), [(b"7", 8), (b'"off"', 51), (b"null", 51)])
def test_start_last_takes_the_last_message_or_else_initial(feed, last, expected):
    level = {"type": "feed", "subject": "level", "passive": True, "start": "last", "initial": 50}
    feed.tick("level", last)
    feed.submit(
        program(
            x=X,
            level=level,
            sum={"type": "add", "a": "$x", "b": "$level"},
            out={"type": "output", "x": "$sum"},
        )
    )
    tick(feed, 1)
    copy = Copy("only", feed, Journal()).claim()
    copy.read(1)
    command = feed.entry(2)
    command.seeds = {subjects.feed("default", "level"): Seed(1, last)}
    copy.lane.apply(command)
    assert copy.finish().journal.values() == [expected]


def test_status_names_the_producer_that_a_group_waits_for(feed):
    y = {"type": "feed", "subject": "y"}
    feed.submit(program(trigger="all", x=X, y=y, out={"type": "output", "x": ["$x", "$y"]}))
    tick(feed, 1)
    assert report(run(feed)).waiting_for == ["y"]


def test_messages_gone_from_the_feed_are_reported(feed):
    feed.submit(summing())
    tick(feed, 1, 2, 4)
    copy = Copy("only", feed, Journal()).claim()
    copy.read(1)
    copy.lane.apply(feed.entry(4))
    assert report(copy).lost_messages == 2
