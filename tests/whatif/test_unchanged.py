"""A trial gives exactly what happened, or what the other program really gives."""

import json
import random
import time
from collections import Counter

import pytest

from baton.sdk.plain import plain
from baton.v1 import comparison_pb2 as pb
from tests.whatif.support import START, file, same, settled

SMOOTH = {"inputs": ["x"], "nodes": {"it": {"type": "ema", "x": "$x", "n": 2}}, "outputs": {"value": "$it"}}
KINDS = {
    "data": {"clock": "data"},
    "wall": {"clock": "wall"},
    "keys": {"clock": "data", "each": "host"},
    "wall-keys": {"clock": "wall", "each": "host"},
    "stages": {"clock": "data"},
    "slices": {"clock": "data", "patches": {"smooth": SMOOTH}},
    "failing": {"clock": "data", "on_error": "pause"},
}


def program(kind, chance, divisor):
    name, wait = f"same-{kind}", "3ms" if "wall" in kind else "3s"
    shared = {"shared": True} if "keys" in kind else {}
    nodes = {
        "x": {"type": "feed", "subject": f"{name}.x"},
        "bias": {"type": "feed", "subject": f"{name}.{chance.choice('ab')}", "initial": 0, **shared},
        "high": {"type": "expr", "expr": f"x + bias > {chance.randrange(3, 7)}"},
        "level": {"type": "alert", "warn": "$high", "for": wait},
        chance.choice(["page", "call"]): {"type": "output", "x": "$level"},
        "recent": {"type": "rolling", "x": "$x", "n": chance.randrange(2, 5)},
        "share": {"type": "expr", "expr": f"recent.mean / (x - {divisor})"},
        "out": {"type": "output", "x": "$share"},
    }
    if kind == "stages":
        nodes["recent"]["stage"] = "late"
    if kind == "slices":
        nodes["both"] = {"type": "map", "patch": "smooth", "x": ["$x", "$bias"]}
        nodes["beat"] = {"type": "timer", "every": "7s"}
        nodes["all"] = {"type": "output", "x": {"both": "$both", "beat": "$beat"}}
    return {"name": name, "trigger": "any", "nodes": nodes} | KINDS[kind]


def live_through(user, kind, chance):
    """Ticks between edits, pauses and resumes. Gives the last revision."""
    client, name, clock = user.client, f"same-{kind}", START
    user.submit(definition := program(kind, chance, 9))
    for event in ("edit", "pause", "silently", "pause", "edit", "resume", "edit", "silently", "resume"):
        for subject in "xaxbx":
            messages = []
            for _ in range(4 if subject == "x" else 1):
                clock += chance.choice([0, 1, 1, 5])
                value = chance.randrange(10 if subject == "x" else 3)
                messages.append({"time": clock, "value": value, "host": chance.choice("pq")})
            user.send(f"{name}.{subject}", *messages)
            time.sleep(0.002)  # so that timers of the wall clock fall between ticks
        if event == "edit":
            user.submit(definition := program(kind, chance, chance.choice([8, 10])))
        elif event == "pause":
            client.pause(name)
        else:
            client.resume(name, silently=event == "silently")
    return definition


@pytest.mark.parametrize("kind", KINDS)
def test_from_any_cycle_and_step_to_any_end(user, client, kind):
    chance, name = random.Random(kind), f"same-{kind}"
    definition = live_through(user, kind, chance)
    latest = settled(client, name).cycle
    stored = [each.cycle for each in client.watch(name, after=0, follow=False)]
    assert stored
    for trial in range(8):
        cycle = chance.randint(1, latest) if trial else int("keys" in kind)
        cycles = chance.choice([None, 0, 1, chance.randrange(40)]) if trial else None
        found = client.what_if(name, cycle=cycle, step=chance.randrange(9), cycles=cycles)
        comparison, last = found.comparison, found.comparison.stretch.last_cycle
        assert same(comparison) >= sum(cycle <= each < min(last, latest) for each in stored)
        assert comparison.baseline == pb.BASELINE_STORED
        assert json.loads(found.trial_json) == json.loads(found.table.nodes_json)
        assert found.trial_end_json == found.real_end_json
        if cycles is not None and "keys" not in kind and kind != "failing" and cycle + cycles <= latest:
            assert last == cycle + cycles
    same(client.backtest(file(definition)))


@pytest.mark.parametrize("kind", ["data", "keys", "stages", "slices"])
def test_a_backtest_gives_what_the_other_program_really_emits(user, client, kind):
    chance = random.Random(kind)
    old, new = (program(kind, chance, divisor) | {"name": f"twin-{kind}-{divisor}"} for divisor in (8, 9))
    user.submit(old, new)
    for at in range(0, 200, 10):
        values = ({"time": START + at + each, "value": chance.randrange(10)} for each in range(0, 10, 2))
        user.send(
            f"same-{kind}.{chance.choice('xxxab')}",
            *(each | {"host": chance.choice("pq")} for each in values),
        )

    def emitted(name):
        return Counter(
            (each["output"], each.get("key"), each["time"], str(each["value"])) for each in user.outputs(name)
        )

    outputs = emitted(old["name"])
    found = plain(client.backtest(file(new | {"name": old["name"]}), limit=1_000))
    assert found["differences"]
    for each in found["differences"]:
        for side, count in (("real", -1), ("trial", 1)):
            if each[side]:
                outputs[each["output"], each["key"], each["time"], str(each[side]["value"])] += count
    assert outputs == emitted(new["name"])
