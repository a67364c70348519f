"""Two runs' outputs, paired and counted."""

import json
import random

import pytest

from baton.history.tally import Tally
from baton.runtime import pairing
from baton.runtime.outputs import Emitted
from baton.sdk.plain import plain


def out(time, value, cycle=None, node="out", key=None):
    return Emitted(node, time if cycle is None else cycle, time * 10**6, json.dumps(value).encode(), key)


def paired(real, trial, batch=lambda: 2, note=lambda both: None):
    both, pairs = pairing.Pairing(), []
    left = {both.real: list(real), both.trial: list(trial)}
    while side := both.behind:
        size = batch()
        side.add(left[side][:size] if left[side] else None)
        del left[side][:size]
        note(both)
        pairs += both.pairs()
    return pairs


def matches(real, trial):
    return [(pair.match, json.loads(pair.either.value)) for pair in paired(real, trial)]


def tallied(real, trial, limit=None):
    tally = Tally([], limit)
    found = tally.add(paired(real, trial))
    found.MergeFrom(tally.end())
    return plain(found)


def test_outputs_pair_by_time_node_and_key_whatever_their_cycles():
    real = [out(1, "a"), out(2, "b"), out(3, "c"), out(5, "e", key="x")]
    trial = [out(1, "a", 7), out(3, "C", 8), out(4, "d", 9), out(5, "e", 10, key="y")]
    expected = [("same", "a"), ("gone", "b"), ("changed", "c"), ("new", "d"), ("gone", "e"), ("new", "e")]
    assert matches(real, trial) == expected


def test_many_outputs_of_one_instant():
    def instant(*values, first=0):
        return [out(1, value, cycle) for cycle, value in enumerate(values, first)]

    assert matches(instant(1, 2, 3), instant(2, 3, 4)) == [("changed", 1), ("changed", 2), ("changed", 3)]
    assert matches(instant(1, 2, 3), instant(1, 3, first=9)) == [("same", 1), ("gone", 2), ("same", 3)]


@pytest.mark.parametrize("seed", range(20))
def test_every_output_is_in_one_pair_however_they_are_batched(seed):
    chance = random.Random(seed)

    def run():
        times = sorted(chance.choices(range(30), k=60))
        return [
            out(time, chance.randrange(3), cycle, chance.choice("pq"), chance.choice("xy"))
            for cycle, time in enumerate(times)
        ]

    real, trial = run(), run()
    pairs = paired(real, trial, lambda: chance.randrange(9))
    assert sorted(pair.real for pair in pairs if pair.real) == sorted(real)
    assert sorted(pair.trial for pair in pairs if pair.trial) == sorted(trial)
    assert sorted(pairs, key=repr) == sorted(paired(real, trial, lambda: 100), key=repr)
    assert {pair.match for pair in paired(real, real, lambda: chance.randrange(9))} == {"same"}


def test_an_endless_instant_takes_bounded_memory(monkeypatch):
    monkeypatch.setattr(pairing, "_INSTANT_BYTES", 20_000)
    real, held = [out(1, cycle, cycle) for cycle in range(2_000)], []
    pairs = paired(real, real[::2], lambda: 10, lambda both: held.append(len(both.real.waiting)))
    assert [pair.match for pair in pairs] == ["same", "gone"] * 1_000
    assert max(held) < 120


def test_levels_read_as_episodes():
    def levels(**at):
        return [out(int(time[1:]), {"level": level, "note": "x"}) for time, level in at.items()]

    real = levels(t1="warn", t2="ok", t3="warn", t4="ok", t10="warn", t11="ok", t12="crit", t14="ok")
    trial = levels(t3="warn", t4="ok", t10="warn", t14="ok", t20="warn")
    found = tallied(real, trial)
    assert found["outputs"][0]["episodes"] == {"same": 1, "gone": 1, "new": 1, "changed": 1}
    gone, changed, new = found["episodes"]
    assert (gone["match"], gone["real"]["cycle"], gone["trial"]) == ("gone", 1, None)
    assert [(changed[side]["peak"], changed[side]["rises"]) for side in ("real", "trial")] == [
        ("crit", 2),
        ("warn", 1),
    ]
    assert (new["trial"]["since"], new["trial"]["until"]) == ("1970-01-01T00:00:20Z", None)


def test_the_limit_cuts_the_list_and_not_the_counts():
    found = tallied([out(time, 1) for time in range(9)], [], limit=2)
    assert [each["real"] for each in found["differences"]] == [{"cycle": n, "value": 1} for n in (0, 1)]
    assert found["outputs"] == [
        {"output": "out", "outputs": {"same": 0, "gone": 9, "new": 0, "changed": 0}, "episodes": None}
    ]
