"""A new release replays a lane's history, and tells where it computes differently."""

import random
from contextlib import contextmanager
from fnmatch import fnmatchcase

import msgspec
import pytest

from baton.nodes import LIBRARY
from baton.protocol import rehearsal, series
from baton.protocol.accord import Accord, Release
from baton.protocol.differences import Findings
from baton.protocol.entries import Entry
from baton.protocol.lane import Lane
from baton.protocol.rehearsal import outputs
from baton.protocol.rehearsal.archive import Past
from baton.runtime.instance import Instance
from tests.protocol.test_commands import X, program, summing
from tests.protocol.test_exactly_once import disturb, eventful_feed
from tests.protocol.test_halts import tick
from tests.protocol.world import LANE, RELEASE, Copy, Feed, Journal

NEW = Release("new", "another build")


class Archive:
    def __init__(self, copy):
        self._feed, self._journal = copy.feed, copy.journal

    async def checkpoint(self, lane, ref):
        return self._journal.checkpoints.get(ref.id)

    async def feed(self, after, through, subjects):
        entries = map(self._feed.entry, range(after + 1, through + 1))
        return [entry for entry in entries if entry.subject in subjects]

    async def outputs(self, after, through, subjects):
        stored = (entry for entry in self._journal.messages if after < entry.seq <= through)
        return [entry for entry in stored if any(fnmatchcase(entry.subject, each) for each in subjects)]

    async def first_output(self, subject):
        return next((entry for entry in self._journal.messages if entry.subject == subject), None)

    async def restore(self, lane, programs):
        for each in programs:
            lane.restore(each)

    async def breathe(self):
        pass


async def rehearse(copy, me=NEW, accepted=()):
    journal, last = copy.journal, len(copy.journal.records)
    records = [journal.record(at) for at in range(journal.naming_position() or 1, last + 1)]
    past = Past.of(LANE, records, last, series.opening(0))
    accord = Accord(1, accepted=list(accepted))
    return await rehearsal.rehearse_lane(past, me, accord, Archive(copy), Findings())


@contextmanager
def altered(change):
    """A release in which every tick is changed on its way in."""
    take = Instance._take
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Instance, "_take", lambda it, at, ticks: take(it, at, [(id, change(x)) for id, x in ticks])
        )
        yield


def seldom(name="p", subject="x"):
    average = {"type": "ema", "x": "$x", "n": 3, "partial": True}
    high = {"type": "expr", "expr": "average > 1000"}
    out = {"type": "output", "x": "$average", "when": "$high"}
    return program(name, x=X | {"subject": subject}, average=average, high=high, out=out)


def started(*definitions):
    feed = Feed()
    for definition in definitions:
        feed.submit(definition)
    return Copy("owner", feed, Journal()).claim()


def checkpointed(copy):
    copy.finish().checkpoint()
    return copy.finish()


def place(difference):
    return difference.program, difference.node, difference.part, difference.cycle


async def test_a_release_that_computes_alike_passes_and_says_what_it_covered():
    copy = started(summing("a"), seldom("b"), seldom("never", "silent"))
    tick(copy.feed, 1, 2, 4)
    assert await rehearse(checkpointed(copy)) == Findings(lanes=1, programs=3, cycles=9)


async def test_a_release_that_drops_a_submitted_program_is_held_back(monkeypatch):
    copy = started(seldom())
    tick(copy.feed, 1, 2)
    checkpointed(copy)
    monkeypatch.setattr(Lane, "_command", lambda *_: None)
    (difference,) = (await rehearse(copy)).differences
    assert (*place(difference), difference.computed) == ("p", "", "status", 2, "absent")


async def test_an_output_that_differs_is_named_with_its_cycle_and_both_values():
    copy = started(summing())
    tick(copy.feed, 1, 2, 4)
    copy.finish()
    with altered(lambda x: min(x, 3)):
        findings = await rehearse(copy)
    assert list(map(str, findings.differences)) == [
        "program p, node out, output, cycle 3: stored 7.0, computed 6.0 (replayed cycles 0 to 3)"
    ]
    assert findings.against == [RELEASE]


@pytest.mark.parametrize(("change", "values"), [(2, ("absent", "1200.0")), (0.25, ("1100.0", "absent"))])
async def test_an_output_that_only_one_release_emits_is_a_difference(change, values):
    copy = started(seldom())
    tick(copy.feed, 600, 1600)
    copy.finish()
    with altered(lambda x: x * change):
        (found,) = (await rehearse(copy)).differences
    assert (found.stored, found.computed) == values


async def test_a_program_that_has_never_emitted_is_checked_by_its_state():
    copy = started(seldom())
    tick(copy.feed, 1, 3, 8)
    checkpointed(copy)
    with altered(lambda x: 5.0 if x == 3 else x):
        (found,) = (await rehearse(copy)).differences
    assert (place(found), found.stored, found.computed) == (("p", "average", "port value", 3), "5.0", "5.5")


async def test_a_program_that_last_ticked_long_ago_is_replayed_from_then(monkeypatch):
    monkeypatch.setattr(rehearsal, "_RECENT_MESSAGES", 10)
    copy = started(seldom("quiet", "rare"), summing("busy"))
    for round in range(200):
        copy.feed.wait(60)
        if round in (20, 21):
            copy.feed.tick("rare", 500)
        tick(copy.feed, 1, 2)
        checkpointed(copy)
    assert (await rehearse(copy)).programs == 2
    with altered(lambda x: 400.0 if x == 500 else x):
        findings = await rehearse(copy)
    assert [place(each) for each in findings.differences] == [("quiet", "x", "port value", 2)]

    for ref in copy.holding.series[:-4]:
        del copy.journal.checkpoints[ref.id]
    findings = await rehearse(copy)
    assert (findings.programs, findings.unchecked) == (1, 1)


async def test_the_stretch_is_shorter_where_few_ticks_give_many_outputs(monkeypatch):
    copy = started(*(summing(f"p{number}") for number in range(10)))
    for _ in range(20):
        tick(copy.feed, 1)
        checkpointed(copy)
    assert (await rehearse(copy)).cycles == 10 * 21
    monkeypatch.setattr(rehearsal, "_RECENT_OUTPUTS", 8)  # here only records take up positions
    assert 10 <= (await rehearse(copy)).cycles <= 50


async def test_the_slow_branch_of_a_busy_program_is_replayed_around_its_last_tick(monkeypatch):
    monkeypatch.setattr(rehearsal, "_RECENT_MESSAGES", 10)
    both = seldom("p", "rare")
    both["nodes"] |= {"busy": X, "echo": {"type": "output", "x": "$busy"}}
    copy = started(both)
    for round in range(200):
        copy.feed.wait(60)
        if round == 50:
            copy.feed.tick("rare", 500)
        tick(copy.feed, 1, 2)
        checkpointed(copy)
    with altered(lambda x: 400.0 if x == 500 else x):
        (found,) = (await rehearse(copy)).differences
    assert (found.node, found.first_cycle, found.last_cycle) == ("x", 101, 103)


async def test_a_change_to_the_output_object_is_a_difference(monkeypatch):
    copy = started(summing())
    tick(copy.feed, 1)
    copy.finish().journal.messages.append(Entry(1, 0, "baton.out.default.p.out", b"from no executor"))
    assert not (await rehearse(copy)).differences
    monkeypatch.setattr(outputs, "render", lambda *_: b"{}")
    (found,) = (await rehearse(copy)).differences
    assert (found.part, found.computed) == ("output object", "{}")


async def test_a_release_that_throws_or_cannot_load_a_program_differs(monkeypatch):
    copy = started(summing())
    tick(copy.feed, 1, 2)
    checkpointed(copy)
    with altered(lambda x: 1 / (x - 2) * 0 + x):
        (found,) = (await rehearse(copy)).differences
    assert (found.cycle, found.stored) == (2, "running")
    assert found.computed.startswith("it raised ZeroDivisionError")

    monkeypatch.delitem(LIBRARY.kinds, "rolling")
    (found,) = (await rehearse(copy)).differences
    assert found.computed.startswith("it cannot be loaded")


async def test_outputs_that_have_been_purged_are_no_difference():
    copy = started(summing())
    tick(copy.feed, 1, 2, 4)
    copy.finish()
    for _ in range(3):
        del copy.journal.messages[0]
        assert not (await rehearse(copy)).differences


async def test_an_accepted_difference_holds_both_ways_and_hides_no_later_one():
    copy = started(summing())
    tick(copy.feed, 1, 2)
    checkpointed(copy)
    accepted = [(NEW, RELEASE)]
    with altered(lambda x: 2 * x):
        findings = await rehearse(copy)
        assert rehearsal.excused(findings, NEW, Accord(1, accepted=accepted)).against == []
        assert not (await rehearse(copy, NEW._replace(name="renamed"), accepted)).differences
        copy = Copy("heir", copy.feed, copy.journal, release=NEW).claim()
        for _ in range(2):
            tick(copy.feed, 4)
            checkpointed(copy)
        alike = await rehearse(copy, Release("next", "a third build"), accepted)
        assert (alike.programs, alike.differences) == (1, [])
    assert not (await rehearse(copy, RELEASE, accepted)).differences
    assert (await rehearse(copy, Release("next", "a third build"), accepted)).against == [NEW]


def test_accepting_two_names_of_one_build_accepts_no_other_name():
    one, other = Release("a", "same"), Release("b", "same")
    accord = msgspec.structs.replace(Accord(1), accepted=[(one, other)])
    assert accord.accepts(other, one)
    assert not accord.accepts(one, Release("c", "same"))


@pytest.mark.parametrize("seed", range(60))
async def test_no_history_makes_the_same_code_differ(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(rehearsal, "_RECENT_MESSAGES", chance.choice([0, 20, 5000]))
    findings = await rehearse(checkpointed(disturb(eventful_feed(seed), chance)))
    assert findings.differences == []
    assert findings.programs + findings.unchecked > 0
