"""After a warmed edit, a program emits what it would have, had its new nodes been there all along."""

import random

import pytest

from baton.graph.times import format_time, parse_time
from tests.protocol.world import Copy, Feed, Journal, run
from tests.warm.support import NAME, Submit, X, program

# Each takes the wire that it reads, and gives a node and its port.
_LINKS = [
    lambda x, n: ({"type": "rolling", "x": x, "n": n}, "mean"),
    lambda x, n: ({"type": "rolling", "x": x, "n": n, "partial": True}, "max"),
    lambda x, n: ({"type": "rolling", "x": x, "over": f"{n}s"}, "sum"),
    lambda x, n: ({"type": "ema", "x": x, "n": 2}, "value"),
    lambda x, n: ({"type": "lag", "x": x, "n": n}, "value"),
    lambda x, n: ({"type": "diff", "x": x}, "value"),
    lambda x, n: ({"type": "delay", "x": x}, "value"),
    lambda x, n: ({"type": "hold", "x": x}, "value"),
    lambda x, n: ({"type": "mul", "a": x, "b": n}, "value"),
    lambda x, n: ({"type": "correlation", "x": x, "y": "$x", "n": n + 1}, "covariance"),
    lambda x, n: ({"type": "sample", "x": x, "every": f"{n}s"}, "value"),
    lambda x, n: ({"type": "tumbling", "x": x, "every": f"{n}s"}, "sum"),
    lambda x, n: ({"type": "defer", "x": x, "by": f"{n}s"}, "value"),
    lambda x, n: ({"type": "debounce", "x": x, "for": "700ms"}, "value"),
]


def revisions(chance):
    """Kept nodes, one of which never forgets; then new chains on them, a longer window and a new feed."""
    keys = {"clock": chance.choice(["wall", "data"]), "trigger": "any"}
    if chance.random() < 0.3:
        keys["each"] = "host"
    kept = {
        "x": X,
        "sum": {"type": "total", "x": "$x"},
        "recent": {"type": "rolling", "x": "$x", "n": 2},
        "kept": {"type": "output", "x": "$sum"},
        "grown": {"type": "output", "x": "$recent.mean"},
    }
    new = kept | {"recent": kept["recent"] | {"n": chance.choice([2, 9])}}
    sources = ["$x", "$sum", "$recent.mean"]
    if "each" not in keys and chance.random() < 0.5:
        new["y"] = {"type": "feed", "subject": "y"}
        sources.append("$y")
    for chain in "ab":
        wire = chance.choice(sources)
        for step in range(chance.randint(1, 3)):
            new[f"{chain}{step}"], port = chance.choice(_LINKS)(wire, chance.randint(2, 4))
            wire = f"${chain}{step}.{port}"
        new[chain] = {"type": "output", "x": wire}
    if chance.random() < 0.5:
        new["quiet"] = {"type": "silence", "x": "$x", "for": "2s"}
        new["c"] = {"type": "output", "x": "$quiet"}
    return program(kept, **keys), program(new, **keys)


def flow(chance, count, *feeds):
    for _ in range(count):
        seconds, subject = chance.choice([0.1, 0.4, 0.9, 1.7]), chance.choice("xxy")
        body = {"value": chance.randrange(100), "host": chance.choice("pq")}
        for feed in feeds:
            feed.wait(seconds)
            feed.tick(subject, body | {"time": format_time(feed.now)})


def told_after(outputs, time):
    """By output and key, as the order of independent ones is no matter."""
    found = {}
    for each in outputs:
        if parse_time(each["time"]) > time:
            value = each["value"]
            found.setdefault((each["output"], each.get("key")), []).append((each["time"], value))
    return found


@pytest.mark.parametrize("seeds", [range(40), range(40, 80)], ids=["a", "b"])
def test_warmed_equals_always_there(seeds):
    for seed in seeds:
        chance, edited, always = random.Random(seed), Feed(), Feed()
        old, new = revisions(chance)
        edited.submit(old)
        always.submit(new)
        flow(chance, chance.choice([5, 60, 400]), edited, always)
        swapped_at = None
        if chance.random() < 0.2:
            edited.pause(NAME)
            swapped_at = edited.now
            flow(chance, 5, edited, always)
        submit = Submit(edited, new)
        assert not submit.plan.cold, seed
        flow(chance, chance.randrange(4), edited, always)
        submit.send()
        is_paused, swapped_at = swapped_at is not None, swapped_at or edited.now
        flow(chance, chance.randrange(4), edited, always)
        submit.finish()
        if is_paused:
            edited.resume(NAME)
        flow(chance, 30, edited, always)
        for feed in (edited, always):
            feed.wait(0.001)
            feed.mark()
        got, wanted = (told_after(run(each).journal.outputs, swapped_at) for each in (edited, always))
        assert got.keys() == wanted.keys(), seed
        for output, told in wanted.items():
            assert [time for time, _ in got[output]] == [time for time, _ in told], (seed, output)
            for (time, mine), (_, theirs) in zip(got[output], told, strict=True):
                assert mine == pytest.approx(theirs, rel=1e-9, abs=1e-6), (seed, output, time)


def test_every_copy_of_the_lane_agrees_whenever_it_takes_over():
    for seed in range(100, 125):
        chance, feed, journal = random.Random(seed), Feed(), Journal()
        old, new = revisions(chance)
        feed.submit(old)
        flow(chance, 20, feed)
        submit = Submit(feed, new)
        flow(chance, 2, feed)
        submit.send()
        flow(chance, 3, feed)
        submit.finish()
        flow(chance, 10, feed)
        alone, owner = run(feed), Copy("0", feed, journal).claim()
        while owner.lane.position < len(feed.messages):
            owner.read(chance.randint(1, 3))
            owner.catch_up(chance.randrange(3))
            if chance.random() < 0.5 and owner.holding.can_checkpoint:
                owner.checkpoint()
            if chance.random() < 0.7:
                owner.commit(chance.randint(1, 9))
            if chance.random() < 0.15:
                owner = Copy(f"{len(journal.records)}+", feed, journal, back=chance.randrange(2)).claim()
        owner.finish()
        assert journal.by_output() == alone.journal.by_output(), seed
        assert owner.hosted(NAME).save().state == alone.hosted(NAME).save().state, seed
