"""What receivers see of an alert through random edits, pauses, stages and deaths of executors."""

import json
import random
from itertools import groupby, pairwise

import pytest

from baton.compiler import compile_program
from baton.graph.times import NEVER
from baton.runtime.recuts import recut_faults
from tests.protocol.test_rehearsal import Archive
from tests.protocol.world import Feed
from tests.stages.pipeline import Pipeline
from tests.stages.test_rehearsal import rehearse
from tests.warm import support as warm

CHOICES = {
    "limit": [3, 5, 7],
    "n": [1, 2, 4],
    "input": ["$x", "$x.last"],
    "levels": [("warn",), ("crit",), ("warn", "crit")],
    "waits": [{}, {}, {"for": "3s"}, {"clear_for": "2s"}, {"for": "1s", "clear_for": "5s"}, {"damp": "4s"}],
    "alert": ["level", "alarm", "level", None],
    "outputs": [("page",), ("pager",), ("log", "page"), ("log",), ()],
    "each": [None, None, "host", "zone"],
    "clock": ["wall", "data"],
    "inside": [False, False, True],
}
PLAIN = {name: values[0] for name, values in CHOICES.items()}


def definition(has, cut=None):
    """`cut` names the node from which on it is in a second stage."""
    alert = {"type": "alert", **{level: f"${level}" for level in has["levels"]}}
    alert |= {} if cut == "alert" else has["waits"]
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "w": {"type": "rolling", "x": has["input"], "n": has["n"]},
        "warn": {"type": "expr", "expr": f"w.mean > {has['limit']}"},
        "crit": {"type": "expr", "expr": f"w.mean > {has['limit'] + 1}"},
        "spare": {"type": "constant", "value": "$x"} | ({"stage": "late"} if cut else {}),
    }
    patch = {"inputs": ["warn", "crit"], "nodes": {"it": alert}, "outputs": {"value": "$it"}}
    if id := has["alert"]:
        nodes[id] = {"type": "watch", "warn": "$warn", "crit": "$crit"} if has["inside"] else dict(alert)
        nodes[id] |= {"stage": "late"} if cut == "alert" else {}
        for output in has["outputs"]:
            nodes[output] = {"type": "output", "x": f"${id}"} | ({"stage": "late"} if cut else {})
    keys = {"each": has["each"]} if has["each"] else {}
    return {"name": "p", "clock": has["clock"], "patches": {"watch": patch}, "nodes": nodes, **keys}


def send(feed, value, host, zone):
    feed.wait(1)
    feed.tick("x", {"value": value, "host": host, "zone": zone, "time": feed.now / 1e6})


@pytest.mark.parametrize("cuts", [None, "outputs", "alert", "later"])
async def test_no_level_is_repeated_and_each_ends_in_ok(cuts):
    pages = 0
    for seed in range(8):
        chance, pipeline = random.Random(f"{cuts} {seed}"), Pipeline(2)
        feed, has = pipeline.feed, {name: chance.choice(values) for name, values in CHOICES.items()}
        feed.submit(definition(has, cut := None if cuts == "later" else cuts))
        for step in range(25):
            for _ in range(chance.randrange(6)):
                send(feed, chance.choice((0, 6, 9, 9, 9)), chance.choice("ab"), chance.choice("yz"))
            before = compile_program(definition(has, cut))
            cut = chance.choice(("outputs", "alert")) if cuts == "later" and step == 12 else cut
            has |= {name: chance.choice(CHOICES[name]) for name in chance.sample(sorted(CHOICES), 2)}
            assert not list(recut_faults(before, compile_program(definition(has, cut))))
            feed.submit(definition(has, cut))
            if chance.random() < 0.3:
                feed.resume("p") if feed.listings["p"].paused else feed.pause("p")
            for _ in range(4):
                pipeline.stir(chance)
        feed.resume("p")
        for host, zone in ["ay", "bz"] * 12:
            send(feed, 0, host, zone)
        outputs = pipeline.finish().outputs()

        def receiver(output):
            return output["output"], output.get("key", "")

        for _, seen in groupby(sorted(outputs, key=receiver), receiver):
            levels = ["ok", *(each["value"] for each in seen)]
            assert all(one != other for one, other in pairwise(levels)), (seed, json.dumps(levels))
            assert levels[-1] == "ok", seed
        for id in {each["output"] for each in outputs}:
            seqs = [each["seq"] for each in outputs if each["output"] == id]
            assert seqs == list(range(1, len(seqs) + 1)), seed
        assert [each["cycle"] for each in outputs] == sorted(each["cycle"] for each in outputs), seed
        pages += len(outputs)
        for owner in pipeline.owners if seed % 4 == 0 else ():
            assert (await rehearse(owner)).differences == [], seed
    assert pages > 50


def test_an_alert_that_moves_to_a_later_stage_leaves_no_timer_behind():
    pipeline, has = Pipeline(2), PLAIN | {"waits": {"for": "1h"}}
    pipeline.feed.submit(definition(has))
    send(pipeline.feed, 9, "a", "y")
    pipeline.feed.submit(definition(has, "alert"))
    pipeline.owners[0].read()
    assert pipeline.stage(0).instance.next_due() == NEVER
    send(pipeline.feed, 9, "a", "y")
    assert pipeline.finish().values() == ["warn"]


def test_a_node_with_state_in_a_later_stage_sees_the_level_fall():
    pipeline, before = Pipeline(2), definition(PLAIN, "outputs")
    before["nodes"] |= {
        "news": {"type": "changed", "x": "$level.level", "first": False, "stage": "late"},
        "page": {"type": "output", "x": "$level.level", "when": "$news", "stage": "late"},
    }
    pipeline.feed.submit(before)
    for value in (0, 9):
        send(pipeline.feed, value, "a", "y")
    pipeline.feed.submit(definition(PLAIN | {"alert": None}, "outputs"))
    assert pipeline.finish().values() == ["warn", "ok"]


def test_a_new_changed_in_the_alerts_own_stage_sees_the_level_fall():
    for cut, stage in (("alert", {"stage": "late"}), ("outputs", {})):
        pipeline, after = Pipeline(2), definition(PLAIN, cut)
        after["nodes"] |= {
            "news": {"type": "changed", "x": "$level", "first": False, **stage},
            "page": {"type": "output", "x": "$level.level", "when": "$news", "stage": "late"},
        }
        pipeline.feed.submit(definition(PLAIN, cut))
        send(pipeline.feed, 9, "a", "y")
        pipeline.feed.submit(after)
        send(pipeline.feed, 0, "a", "y")
        assert pipeline.finish().values() == ["warn", "ok"]


async def test_a_stage_that_was_the_last_is_not_rehearsed_against_the_notices_of_its_heir(monkeypatch):
    pipeline = Pipeline(2)
    pipeline.feed.submit(definition(PLAIN))
    send(pipeline.feed, 9, "a", "y")
    pipeline.feed.submit(definition(PLAIN | {"outputs": ("pager",)}, "outputs"))
    assert pipeline.finish().values() == ["warn", "ok", "warn"]

    async def of_all_lanes(*_):  # as in a fleet, which has one stream for them
        return [each for journal in pipeline.journals for each in journal.messages]

    monkeypatch.setattr(Archive, "outputs", of_all_lanes)
    for owner in pipeline.owners:
        assert (await rehearse(owner)).differences == []


@pytest.mark.parametrize("each", [None, "host"])
@pytest.mark.parametrize("seen", ["$level", "$level.level"])
@pytest.mark.parametrize("trimmed", [0, 3, 5])
def test_a_warm_up_leaves_a_new_changed_knowing_the_open_level(each, seen, trimmed):
    feed, program = Feed(), definition(PLAIN | {"each": each}) | {"name": warm.NAME}
    warm.submit(feed, program)
    for value in (0, 9, 9, 9):
        send(feed, value, "a", "y")
    news = {
        "news": {"type": "changed", "x": seen, "first": False},
        "page": {"type": "output", "x": "$level.level", "when": "$news"},
    }
    warm.submit(feed, program | {"nodes": program["nodes"] | news}, trimmed=trimmed)
    send(feed, 0, "a", "y")
    assert warm.outputs(feed, "page") == ["warn", "ok"]
