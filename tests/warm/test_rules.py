"""What warms up and what does not, and what is announced."""

import pytest

from baton.compiler import compile_program
from baton.graph.kinds import ProducerKind
from baton.history import lookback
from baton.nodes import LIBRARY
from baton.nodes.output import Output
from baton.nodes.producers import Feed
from baton.protocol import codec
from baton.protocol.sources import Arrival, Slot, subject_read
from baton.runtime.warming import needs, plan_warm_up
from tests.protocol.world import run
from tests.stages.pipeline import Pipeline
from tests.warm.support import NAME, Submit, X, outputs, program, showing, submit, tick

ECHO = showing("x")


def window(n, x="$x", **settings):
    return {"type": "rolling", "x": x, "n": n, **settings}


def summing(n):
    return showing("w.sum", w=window(n))


def planned(old, new):
    return plan_warm_up(old and compile_program(old), compile_program(new))


def alerting(**settings):
    nodes = {"x": X, "hot": {"type": "expr", "expr": "x > 5"}}
    nodes |= {"a": {"type": "alert", "warn": "$hot", **settings}, "page": {"type": "output", "x": "$a"}}
    return program(nodes)


def test_every_kind_with_state_says_what_it_needs():
    stateful = {
        name
        for name, kind in LIBRARY.kinds.items()
        if kind.stateful and not isinstance(kind, Output | Feed) and type(kind).__module__.startswith("baton")
    }
    assert stateful - {"loop", "reduce"} <= needs._NEEDS.keys()
    assert {name for name in stateful if isinstance(LIBRARY.kinds[name], ProducerKind)} == {"cron", "timer"}


def test_a_threshold_or_a_shorter_window_needs_no_history():
    def judging(n, limit):
        return showing("high", w=window(n), high={"type": "expr", "expr": f"w.mean > {limit}"})

    for new in (judging(5, 2), judging(3, 1)):
        plan = planned(judging(5, 1), new)
        assert (plan.warm, plan.cold) == ([], {})


def test_it_is_silent_uses_no_seq_and_counts_no_errors(feed):
    feed.submit(ECHO)
    tick(feed, 1, 0, 2, 4)
    inverse = {"type": "div", "a": 1, "b": "$x"}
    new = showing("w.sum", inverse=inverse, w=window(4, "$inverse")) | {"on_error": "pause"}
    submit(feed, new)
    tick(feed, 8)
    lane = run(feed)
    assert [(each["seq"], each["cycle"]) for each in lane.journal.outputs] == [(n, n) for n in range(1, 6)]
    assert lane.journal.values()[-1] == 1 + 1 / 2 + 1 / 4 + 1 / 8
    assert (lane.hosted(NAME).instance.failures, lane.hosted(NAME).standing.pause) == ({}, None)


@pytest.mark.parametrize("clock", ["wall", "data"])
def test_a_new_program_warms_up_and_emits_from_its_first_tick(feed, clock):
    tick(feed, *range(100))
    made = submit(feed, summing(3) | {"clock": clock})
    tick(feed, 100)
    assert [(each["seq"], each["cycle"], each["value"]) for each in run(feed).journal.outputs] == [
        (1, 1, 297)
    ]
    assert made.warm_up.understudy.messages < 10


def test_a_new_program_has_the_keys_of_its_history(feed):
    for round in range(400):
        for host in "abc":
            tick(feed, round, host=host)
    submit(feed, summing(3) | {"each": "host"})
    for host in "cad":
        tick(feed, 400, host=host)
    lane = run(feed)
    assert [(each["key"], each["value"]) for each in lane.journal.outputs] == [("c", 1197), ("a", 1197)]
    assert lane.hosted(NAME).instance.key_count == 4


def test_what_never_forgets_starts_at_the_edit_with_all_that_reads_it(feed):
    feed.submit(ECHO)
    tick(feed, 1, 2, 3)
    total = {"type": "total", "x": "$x"}
    made = submit(feed, showing("w.sum", sum=total, w=window(2, "$sum"), other=window(2)))
    tick(feed, 10, 20)
    assert outputs(feed) == [1, 2, 3, 10 + 30]
    assert (made.plan.warm, list(made.plan.cold)) == (["other"], ["sum", "w"])
    assert made.plan.cold["w"] == "it reads the total 'sum', which cannot be run from the past"


def test_a_loop_of_wires_never_forgets():
    loop = {"before": {"type": "delay", "x": "$sum", "initial": 0}}
    plan = planned(ECHO, showing("sum", **loop, sum={"type": "add", "a": "$before", "b": "$x"}))
    assert (plan.warm, plan.cold) == ([], {"before": "it is in a loop, which remembers for ever"})


def test_new_nodes_see_what_a_kept_node_really_had_since_an_earlier_edit_added_it(feed):
    total = {"type": "total", "x": "$x"}
    feed.submit(ECHO)
    tick(feed, 100, 100, 100)
    feed.submit(showing("sum", sum=total))
    tick(feed, 1, 1)
    made = submit(feed, showing("w", sum=total, w=window(4, "$sum")))
    tick(feed, 1, 1)
    assert outputs(feed)[5:] == [[1, 2, 3, 4]]
    assert made.warm_up.short == {"w": "an earlier edit changed the nodes that it reads"}


def test_a_new_feed_that_is_waited_for_pairs_its_history_with_the_old_one(feed):
    y, total = {"type": "feed", "subject": "y"}, {"type": "total", "x": "$x"}
    feed.submit(showing("sum", sum=total))
    for number in range(1, 6):
        tick(feed, 0, number)
        tick(feed, 10 * number, subject="y")
    both = {"type": "add", "a": "$x", "b": "$y"}
    new = showing("w", y=y, sum=total, both=both, w=window(3, "$both"), sums=window(2, "$sum"))
    made = submit(feed, new | {"trigger": "all"})
    tick(feed, 6)
    tick(feed, 60, subject="y")
    assert outputs(feed)[10:] == [[44, 55, 66]]
    assert list(made.plan.cold) == ["sums"]  # the total would have missed the ticks that were not paired


def test_it_looks_further_back_where_few_ticks_get_through(feed):
    feed.submit(ECHO)
    tick(feed, *range(1, 1000))
    rare = {
        "round": {"type": "expr", "expr": "x % 100 == 0"},
        "g": {"type": "gate", "x": "$x", "when": "$round"},
    }
    made = submit(feed, showing("w", **rare, w=window(4, "$g")))
    tick(feed, 1000)
    assert (outputs(feed)[-1], made.warm_up.short) == ([700, 800, 900, 1000], {})


def test_a_grown_window_keeps_its_values_if_the_feed_holds_fewer(feed):
    feed.submit(summing(4))
    tick(feed, 1, 2, 4, 8)
    made = submit(feed, summing(5), trimmed=len(feed.messages) - 2)
    tick(feed, 16)
    assert outputs(feed) == [15, 31]
    assert made.warm_up.short == {"w": "the feed holds no more history for it"}


def test_the_history_is_bounded(feed, monkeypatch):
    monkeypatch.setattr(lookback, "MOST_MESSAGES", 10)
    feed.submit(ECHO)
    tick(feed, *range(100))
    made = submit(feed, showing("w.count", w=window(50, partial=True)))
    tick(feed, 100)
    assert outputs(feed)[-1] == 11
    assert made.warm_up.short["w"].startswith("a warm-up replays at most")


def test_a_slow_new_feed_has_its_last_tick_without_all_that_came_since(feed):
    tick(feed, 7, subject="limit")
    set_at = feed.now
    feed.submit(ECHO)
    tick(feed, *range(500))
    limit = {"type": "feed", "subject": "limit", "passive": True}
    made = submit(feed, showing("both", limit=limit, both={"type": "add", "a": "$x", "b": "$limit"}))
    tick(feed, 1000)
    assert outputs(feed)[-1] == 1007
    assert run(feed).hosted(NAME).instance.ticked()["limit"] == set_at
    assert made.warm_up.understudy.messages < 5


def test_a_file_that_was_pushed_before_does_not_set_a_data_clock_ahead(feed):
    def push(count):
        for second in range(count):
            feed.tick("x", {"value": second, "time": f"2020-01-01T00:00:{second:02}Z"})

    push(50)
    feed.submit(ECHO | {"clock": "data"})
    push(2)
    made = submit(feed, showing("w", w=window(4, partial=True)) | {"clock": "data"})
    feed.tick("x", {"value": 2, "time": "2020-01-01T00:00:02Z"})
    last = run(feed).journal.outputs[-1]
    assert (last["time"], last["value"]) == ("2020-01-01T00:00:02Z", [0, 1, 2])
    assert made.warm_up.short == {"w": "earlier messages have later times"}


def test_a_window_on_a_kept_source_takes_each_fetch_once(feed):
    def fetched(*numbers):
        for number in numbers:
            arrival = Arrival(str(number).encode(), slot=Slot(number, number + 1))
            feed.append(subject_read("default", feed.listings[NAME].uid, source), codec.encode(arrival))

    old = showing("x", x={"type": "poll", "url": "https://example.com/level", "every": "1m"})
    source = compile_program(old).feeds[0].subject
    feed.submit(old)
    fetched(1, 2, 2, 3, 3)
    submit(feed, showing("w", x=old["nodes"]["x"], w=window(4)))
    fetched(3, 4)
    assert outputs(feed) == [1, 2, 3, [1, 2, 3, 4]]


def test_a_window_on_a_kept_timer_fills_from_its_past_ticks(feed):
    beat = {"type": "timer", "every": "1m"}
    feed.submit(program({"beat": beat, "out": {"type": "output", "x": "$beat"}}))
    for _ in range(20):
        feed.wait(60.5)
        feed.mark()
    submit(feed, program({"beat": beat, "w": window(3, "$beat"), "out": {"type": "output", "x": "$w"}}))
    feed.wait(60)
    feed.mark()
    assert outputs(feed)[19:] == [20, [19, 20, 21]]


@pytest.mark.parametrize("settings", [{}, {"for": "2s"}, {"repeat": "1h", "damp": "1s"}])
def test_a_new_alert_that_already_holds_is_announced_once(feed, settings):
    feed.submit(ECHO)
    tick(feed, 1, 9, 9, 9, 9)
    submit(feed, alerting(**settings))
    tick(feed, 9, every=0.1)
    assert outputs(feed, "page") == ["warn"]
    tick(feed, 9, 9, 1, 1, 1)
    assert outputs(feed, "page") == ["warn", "ok"]


def test_a_new_alert_is_announced_with_no_further_tick(feed):
    feed.submit(ECHO)
    tick(feed, 9)
    submit(feed, alerting())
    feed.wait(0.01)
    feed.mark()
    assert outputs(feed, "page") == ["warn"]


@pytest.mark.parametrize("settings", [{}, {"clear_for": "3s"}, {"damp": "1m"}])
def test_a_new_alert_says_nothing_of_what_is_over(feed, settings):
    feed.submit(ECHO)
    tick(feed, 9, 1, 9, 9, 1)
    submit(feed, alerting(**settings))
    tick(feed, 1, 1, 1, 1, every=30)
    assert outputs(feed, "page") == []


def test_a_hold_time_counts_from_history(feed):
    feed.submit(ECHO)
    tick(feed, 1, *[9] * 9)
    submit(feed, alerting(**{"for": "10s"}))
    tick(feed, 9)
    assert outputs(feed, "page") == []
    tick(feed, 9)
    assert outputs(feed, "page") == ["warn"]


def test_what_reads_a_new_alert_starts_cold_so_that_it_passes_the_news_on(feed):
    new = alerting()
    new["nodes"] |= {
        "calm": {"type": "debounce", "x": "$a", "for": "1s"},
        "out": {"type": "output", "x": "$calm"},
    }
    feed.submit(program({"x": X}))
    tick(feed, 9, 9, 9)
    assert list(submit(feed, new).plan.cold) == ["calm"]
    tick(feed, 9, 9, 9)
    assert outputs(feed) == ["warn"]


@pytest.mark.parametrize("keys", [{}, {"each": "host"}])
def test_carried_and_removed_alerts_are_told_as_in_a_cold_edit(feed, keys):
    old = alerting() | keys
    old["nodes"] |= {"very": {"type": "expr", "expr": "x > 8"}, "b": {"type": "alert", "crit": "$very"}}
    old["nodes"]["other"] = {"type": "output", "x": "$b"}
    new = alerting() | keys
    new["nodes"] |= {"w": window(2), "out": {"type": "output", "x": "$w.sum"}}
    feed.submit(old)
    tick(feed, 9, 9, host="h")
    submit(feed, new)
    tick(feed, 9, 1, host="h")
    assert [outputs(feed, each) for each in ("page", "other", "out")] == [
        ["warn", "ok"],
        ["crit", "ok"],
        [18, 10],
    ]


def test_state_for_each_slice_warms_up(feed):
    feed.submit(ECHO)
    tick(feed, 1, 2, 3)
    both = {"type": "expr", "expr": "[x, -x]"}
    new = showing("w.sum", both=both, w=window(3, "$both"), up={"type": "expr", "expr": "both > 0"})
    new["nodes"] |= {
        "a": {"type": "alert", "warn": "$up", "for": "1s"},
        "page": {"type": "output", "x": "$a"},
    }
    submit(feed, new)
    tick(feed, 4, every=0.1)
    assert (outputs(feed)[-1], outputs(feed, "page")) == ([9, -9], [["warn"]])


@pytest.mark.parametrize("is_new", [True, False])
def test_nodes_inside_a_map_warm_up_one_by_one(feed, is_new):
    def mapping(**inner):
        nodes = {"sum": {"type": "total", "x": "$v"}, **inner}
        patch = {
            "inputs": ["v"],
            "nodes": nodes,
            "outputs": {"value": "$w.sum" if inner else "$sum", "all": "$sum"},
        }
        outer = {"host": X | {"field": "host", "of": "text"}}
        outer["m"] = {"type": "map", "patch": "p", "key": "$host", "v": "$x"}
        outer["totals"] = {"type": "output", "x": "$m.all"}
        return showing("m", **outer) | {"patches": {"p": patch}}

    feed.submit(ECHO if is_new else mapping())
    tick(feed, 1, 2, host="a")
    tick(feed, 10, 20, host="b")
    made = submit(feed, mapping(w=window(2, "$v")))
    tick(feed, 4, host="a")
    assert "m/w" in made.plan.warm
    assert list(made.plan.cold) == ["m/sum"] * is_new
    assert (outputs(feed)[-1], outputs(feed, "totals")[-1]) == ([6, 30], [4, 0] if is_new else [7, 30])


def test_a_program_that_an_error_has_paused_warms_up_to_where_it_stands(feed):
    fragile = showing("r", r={"type": "div", "a": 1, "b": "$x"}) | {"on_error": "pause"}
    feed.submit(fragile)
    tick(feed, 1, 2)
    made = Submit(feed, summing(3))
    tick(feed, 4, 0, 8)
    made.send().finish()
    feed.resume(NAME)
    assert outputs(feed)[3:] == [2 + 4 + 0, 4 + 0 + 8]


@pytest.mark.parametrize("is_new", [True, False])
def test_the_nodes_of_every_stage_warm_up(is_new):
    pipeline, stages = Pipeline(3), {"main": 0, "middle": 1, "last": 2}
    feed, new = pipeline.feed, showing("c.sum", a=window(2), b=window(2, "$a.sum", stage="middle"))
    new["nodes"]["c"] = window(2, "$b.sum", stage="last")
    if not is_new:
        feed.submit(ECHO)
    tick(feed, 1, 2, 4, 8)
    made = Submit(feed, new, stages=stages).send()
    tick(feed, 16)
    pipeline.finish()
    made.finish()
    assert pipeline.finish().values()[0 if is_new else 4 :] == [(6 + 12) + (12 + 24)]
