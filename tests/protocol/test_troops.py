"""Programs that are ticked natively, many at once, give what each gives on the Python tier."""

import gc
import random
import weakref

import pytest

from baton.compiler import compile_program
from baton.graph.times import format_time
from baton.protocol import hosted, recruiting, troops
from baton.protocol.recruiting import Recruiter
from baton.runtime.native import Member, native_code
from tests.protocol.test_exactly_once import disturb
from tests.protocol.world import Copy, Feed, Journal, run

NAMES = "abcdef"


def watcher(name, limit=5.0, n=3, subject="x", **keys):
    nodes = {
        "x": {"type": "feed", "subject": subject, "max_age": "3s"},
        "y": {"type": "feed", "subject": "y", "initial": 1.0},
        "window": {"type": "rolling", "x": "$x", "n": n},
        "high": {"type": "expr", "expr": f"x.stale or window.mean / y > {limit}"},
        "alarm": {"type": "alert", "crit": "$high", "for": "1s", "repeat": "700ms"},
        "page": {"type": "output", "x": "$alarm"},
        "mean": {"type": "output", "x": "$window.mean", "when": "$high"},
    }
    return {"name": name, "trigger": "any", "nodes": nodes} | keys


@pytest.fixture(scope="module")
def code():
    return native_code(compile_program(watcher("a")), wait=True)


def enlist(lane, code):
    for each in list(lane.programs.values()):
        lane.enlist(each, code)


def natives(lane):
    return {each.standing.name for each in lane.programs.values() if isinstance(each.instance, Member)}


def eventful_feed(chance, *, removals):
    def draw(name):
        return watcher(
            *(name, chance.choice([2.0, 5.0]), chance.randrange(1, 5), chance.choice("xxz")),
            clock=chance.choice(["wall", "wall", "data"]),
            trigger=chance.choice(["any", "all"]),
            on_error=chance.choice(["skip"] * 5 + ["pause"]),
        )

    feed = Feed()
    for name in NAMES:
        feed.submit(draw(name))
    for _ in range(120):
        feed.wait(chance.choice([0, 0.1, 0.1, 0.5, 6]))
        value = chance.choice([0, 1, 2.5, 9, 9, 20, None, "high"])
        time = format_time(feed.now - chance.choice([0, 0, 10**6]))
        feed.tick(chance.choice("xxxyz"), chance.choice([{"value": value, "time": time}] * 9 + [value]))
        name, luck = chance.choice(NAMES), chance.randrange(40)
        if luck == 0 and not feed.listings[name].removed:
            chance.choice([feed.pause, feed.remove if removals else feed.pause])(name)
        elif luck < 5 and not feed.listings[name].removed:
            feed.resume(name, silently=luck == 4)
        elif luck < 7:
            feed.submit(draw(name))
        elif luck < 14:
            feed.mark()
    return feed


@pytest.mark.parametrize("seed", range(30))
def test_changing_tier_at_any_message_changes_nothing(seed, code, monkeypatch):
    chance = random.Random(seed)
    for module in (hosted, troops):
        monkeypatch.setattr(module, "TIMERS_AT_ONCE", 3)
    feed, together = eventful_feed(chance, removals=True), 0
    calm, mixed = (Copy("only", feed, Journal()).claim() for _ in range(2))
    for _ in feed.messages:
        for copy in (calm, mixed):  # in step, since a program that is removed while behind gets no further
            copy.read(1)
            while copy.lane.behind:
                copy.catch_up()
        enlist(mixed.lane, code)
        together = max(together, len(natives(mixed.lane)))
        if chance.random() < 0.2:
            mixed.lane.discharge(chance.choice(list(mixed.lane.programs.values())))
    assert together > 2
    assert mixed.finish().journal.by_output() == calm.finish().journal.by_output()
    assert mixed.lane.faults == calm.lane.faults
    for key, each in calm.lane.programs.items():
        other = mixed.lane.programs[key]
        assert other.instance.save() == each.instance.save()
        assert other.standing.last_error == each.standing.last_error
        assert other.standing.bad_messages == each.standing.bad_messages


@pytest.mark.parametrize("seed", range(10))
def test_copies_on_differing_tiers_hand_over_exactly(seed, code, monkeypatch):
    chance, read = random.Random(seed), Copy.read
    feed = eventful_feed(chance, removals=False)
    calm = run(feed)

    def enlist_and_read(copy, most=None):
        if chance.random() < 0.5:
            enlist(copy.lane, code)
        read(copy, most)

    monkeypatch.setattr(Copy, "read", enlist_and_read)
    assert disturb(feed, chance).journal.by_output() == calm.journal.by_output()


def busy_lane(code, ticks=5):
    feed = Feed()
    for name in "ab":
        feed.submit(watcher(name))
    copy = run(feed)
    if code:
        enlist(copy.lane, code)
    for _ in range(ticks):
        feed.tick("x", 9)
    return copy.finish()


def test_a_checkpoint_is_the_same_on_both_tiers(code):
    native, python = busy_lane(code), busy_lane(None)
    assert (natives(native.lane), native.lane.python_cycles, native.lane.cycles) == ({"a", "b"}, 2, 12)
    assert native.checkpoint() == python.checkpoint()


def test_a_program_that_is_halted_leaves_its_troop(code):
    copy = busy_lane(code)
    (troop,) = copy.lane._troops.values()
    copy.lane.halt(suspect := troop.suspect(copy.feed.entry(1)), "too slow")
    for _ in range(2):
        copy.feed.tick("x", 9)
    copy.finish()
    assert list(copy.lane.halted.values()) == [suspect]
    assert natives(copy.lane) == {"a", "b"} - {suspect.standing.name}


def test_a_shape_goes_native_once_it_has_been_busy(code, monkeypatch):
    monkeypatch.setattr(recruiting, "CYCLES_TO_LOAD", 30)
    copy, recruiter = busy_lane(None), Recruiter()
    list(recruiter.visit(copy.lane))
    assert not natives(copy.lane)
    for _ in range(20):
        copy.feed.tick("x", 9)
    list(recruiter.visit(copy.finish().lane))
    assert natives(copy.lane) == {"a", "b"}


def test_a_dropped_lane_is_freed_without_a_collection(code):
    gc.disable()
    try:
        copy = busy_lane(code)
        program = weakref.ref(copy.hosted("a"))
        del copy
        assert program() is None
    finally:
        gc.enable()


def test_after_an_exception_in_a_troop_python_tells_which_program_raised_it(code, monkeypatch):
    copy = busy_lane(code)

    def encode(value):
        raise RuntimeError("broken")

    monkeypatch.setattr(troops, "_BARRED", weakref.WeakSet())
    monkeypatch.setattr("baton.runtime.instance._encode", encode)
    copy.checkpoint()
    copy.finish().feed.tick("x", 9)
    with pytest.raises(troops.TroopError):
        copy.read()
    again = copy.reloaded()
    enlist(again.lane, code)
    again.read()
    assert {(each.uid, each.reason) for each in again.lane.torn} == {
        (uid, "it raised RuntimeError('broken')") for uid in ("u0", "u1")
    }
