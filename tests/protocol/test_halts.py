"""A program that throws, is too slow, too large or damaged is stopped alone, and loses nothing."""

import random

import msgspec
import pytest

from baton.graph import limits
from baton.protocol import codec, formats
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.holding import Event, Role
from baton.protocol.reporting import full_report
from baton.runtime.instance import Instance
from tests.protocol.test_commands import summing
from tests.protocol.test_exactly_once import eventful_feed
from tests.protocol.world import Copy, Feed, Journal, run


@pytest.fixture
def feed():
    feed = Feed()
    feed.submit(summing("bad", n=9))
    feed.submit(summing("good", n=9))
    return feed


@pytest.fixture
def poison(monkeypatch):
    """The sums at which `bad` throws, after its window has taken the tick."""
    sums, emit = set(), Instance.emit

    def throwing(instance, node, value):
        if instance.compiled.program.name == "bad" and value in sums:
            raise KeyError("poison")
        emit(instance, node, value)

    monkeypatch.setattr(Instance, "emit", throwing)
    return sums


def tick(feed, *values):
    for value in values:
        feed.tick("x", value)


def finish(copy):
    """As an executor does: a spoiled copy is loaded again."""
    while copy.finish().holding.spoiled:
        copy = copy.reloaded()
    return copy


def owner(feed, journal=None, id="owner"):
    return finish(Copy(id, feed, journal or Journal()).claim())


def failure(copy, name="bad"):
    report = full_report(copy.hosted(name), copy.holding)
    return report.pause_error if report.state == "failed" else None


def test_a_program_that_throws_is_stopped_before_that_cycle_and_its_lane_goes_on(feed, poison):
    poison.add(7)
    tick(feed, 1, 2, 4, 8)
    copy = owner(feed)
    assert (copy.journal.values("bad"), copy.journal.values("good")) == ([1, 3], [1, 3, 7, 15])
    assert failure(copy) == "it raised KeyError('poison')"
    assert copy.hosted("bad").instance.table()["w"]["sum"] == 3
    (halt,) = copy.holding.record.halts
    assert (halt.uid, halt.position) == (feed.listings["bad"].uid, 5)

    poison.clear()
    feed.resume("bad")
    assert finish(copy).journal.values("bad") == [1, 3, 7, 15]


def test_a_torn_copy_neither_commits_nor_checkpoints(feed, poison):
    poison.add(3)
    copy = owner(feed)
    tick(feed, 1, 2)
    copy.read()
    assert copy.holding.spoiled
    assert not copy.holding.wants_commit
    assert not copy.holding.can_checkpoint


def test_a_resumed_program_that_throws_again_is_stopped_again(feed, poison):
    poison.add(3)
    tick(feed, 1, 2, 4)
    copy = owner(feed)
    feed.resume("bad")
    copy = finish(copy)
    assert (copy.hosted("bad").standing.halts, copy.journal.values("bad")) == (2, [1])
    assert failure(copy)


def test_every_replay_stops_where_the_journal_says_and_takes_an_edit_there(feed):
    tick(feed, 1, 2)
    first = owner(feed)
    shadow = Copy("shadow", feed, first.journal)
    first.lane.halt(first.hosted("bad"), "too slow")
    tick(feed, 4, 8)
    shadow.read()
    first.finish()
    shadow.follow()
    assert shadow.holding.spoiled

    feed.submit(summing("bad", n=2))
    feed.resume("bad")
    assert owner(feed, first.journal, "heir").journal.values("bad") == [1, 3, 6, 12]


def test_a_release_that_throws_on_what_is_stored_doubles_nothing_once_it_is_mended(feed, poison):
    tick(feed, 1, 2, 4)
    journal = owner(feed).journal
    poison.add(3)
    tick(feed, 8)
    heir = owner(feed, journal, "heir")
    assert failure(heir)
    heir.checkpoint()
    heir.finish()

    poison.clear()
    feed.resume("bad")
    assert owner(feed, journal, "mended").journal.values("bad") == [1, 3, 7, 15]


def test_a_silent_resume_of_a_halted_program_emits_nothing_for_what_it_missed(feed):
    tick(feed, 1)
    copy = owner(feed)
    copy.lane.halt(copy.hosted("bad"), "too slow")
    tick(feed, 2, 4)
    feed.resume("bad", silently=True)
    tick(feed, 8)
    assert finish(copy).journal.values("bad") == [1, 15]


def test_a_program_whose_state_cannot_be_loaded_is_kept_as_it_was_found(feed):
    tick(feed, 1, 2)
    first = owner(feed)
    parts = first.checkpoint()
    tick(feed, 4)
    journal, whole = first.finish().journal, codec.decode(parts[1], SavedProgram)
    parts[1] = codec.encode(msgspec.structs.replace(whole, state={"nodes": 7}), formats.FIRST)

    tick(feed, 8)
    feed.resume("bad")
    heir = owner(feed, journal, "heir")
    assert failure(heir).startswith("it cannot be loaded: KeyError")
    assert (journal.values("bad"), journal.values("good")) == ([1, 3, 7], [1, 3, 7, 15])
    parts = heir.checkpoint()
    heir.finish()
    kept = codec.decode(parts[1], SavedProgram)
    assert kept.state == {"nodes": 7}

    parts[1] = codec.encode(msgspec.structs.replace(kept, state=whole.state), formats.FIRST)
    assert owner(feed, journal, "mended").journal.values("bad") == [1, 3, 7, 15]


def test_a_program_or_an_edit_that_this_release_cannot_compile_stops_nothing_else(feed):
    unknown = {"nodes": {"x": {"type": "from_a_later_release"}}}
    feed.submit(unknown | {"name": "new"})
    tick(feed, 1)
    feed.submit(unknown | {"name": "bad"})
    tick(feed, 2)
    copy = owner(feed)
    assert "from_a_later_release" in failure(copy, "new")
    assert "from_a_later_release" in failure(copy, "bad")
    assert copy.journal.values("good") == [1, 3]

    feed.submit(summing("bad", n=9))
    feed.resume("bad")
    assert finish(copy).journal.values("bad") == [1, 3]


def test_a_program_whose_state_cannot_be_saved_is_stopped_at_its_last_checkpoint(feed, monkeypatch):
    tick(feed, 1)
    copy, save = owner(feed), Instance.save
    copy.checkpoint()
    tick(feed, 2)
    copy.finish()
    with monkeypatch.context() as patch:
        unsaveable = lambda it: it.compiled.program.name == "bad" and it.cycle > 1  # noqa: E731
        patch.setattr(Instance, "save", lambda it: object() if unsaveable(it) else save(it))
        list(copy.lane.save(formats.FIRST))
        tick(feed, 4)
        copy = finish(copy)
        assert failure(copy).startswith("it cannot be saved: TypeError")
        assert len(copy.checkpoint()) == 3
    feed.resume("bad")
    assert finish(copy).journal.values("bad") == copy.journal.values("good") == [1, 3, 7]


@pytest.mark.parametrize("has_run", [False, True])
def test_a_program_that_can_never_be_saved_keeps_no_checkpoint_from_being_taken(feed, monkeypatch, has_run):
    tick(feed, 1)
    copy, save = owner(feed), Instance.save
    if has_run:
        copy.checkpoint()
        copy.finish()
    with monkeypatch.context() as patch:
        patch.setattr(Instance, "save", lambda it: 1 / 0 if it.compiled.program.name == "bad" else save(it))
        list(copy.lane.save(formats.FIRST))
        copy = finish(copy)
        for _ in range(2):
            assert len(copy.checkpoint()) == 3
            assert not copy.finish().holding.spoiled
        assert failure(copy).startswith("it cannot be saved: ZeroDivisionError")
    tick(feed, 2)
    feed.resume("bad")
    assert owner(feed, copy.journal, "mended").journal.values("bad") == [1, 3]


def test_a_copy_that_throws_before_the_journal_s_halt_stops_there_instead(feed, poison):
    poison.add(7)
    tick(feed, 1, 2, 4)
    journal = owner(feed).journal
    poison.add(3)
    tick(feed, 8)
    heir = Copy("heir", feed, journal).claim().finish().reloaded().finish()
    assert not heir.holding.spoiled
    assert journal.values("good") == [1, 3, 7, 15]

    poison.clear()
    feed.resume("bad")
    assert owner(feed, journal, "mended").journal.values("bad") == [1, 3, 7, 15]


def test_a_program_with_too_much_state_is_stopped_and_keeps_it(monkeypatch):
    monkeypatch.setattr(limits, "STATE_BYTES", 2_000)
    feed = Feed()
    feed.submit(summing("bad", n=1_000))
    tick(feed, *[1] * 10)
    copy = owner(feed)
    copy.checkpoint()
    tick(feed, *[1] * 300)
    list(copy.finish().lane.save(formats.FIRST))
    copy = finish(copy)
    assert failure(copy) == "its state has grown past the limit of 2,000 bytes"
    assert copy.hosted("bad").instance.table()["w"]["sum"] == 10

    monkeypatch.undo()
    tick(feed, 1)
    feed.resume("bad")
    assert finish(copy).journal.values() == list(range(1, 312))


@pytest.mark.parametrize("seed", range(40))
def test_halts_that_are_lifted_change_no_output(seed):
    chance, feed, journal = random.Random(seed), eventful_feed(seed, edits=False), Journal()
    copy = Copy("e0", feed, journal).claim()
    for step in range(1, 120):
        copy.read(chance.randrange(4))
        copy.catch_up(chance.randrange(3))
        luck, programs = chance.randrange(20), list(copy.lane.programs.values())
        if luck < 2 and programs:
            copy.lane.halt(chance.choice(programs), "too slow")
        elif luck < 4 and programs:
            chance.choice(programs).steps_aside = True
        elif luck < 6 and copy.holding.can_checkpoint and not copy.holding.awaits_naming:
            copy.checkpoint()
        elif luck == 6:
            copy = Copy(f"e{step}", feed, journal, back=chance.randrange(3))
            copy.holding.move(Event.CLAIM)
            copy.commit(1)
        elif copy.holding.wants_commit:
            copy.commit(chance.choice([1, 3, 1000]))
    assert copy.holding.role is Role.OWNER
    for _ in range(2):  # one that was planned may be met only on the first
        copy.finish()
        for name in "abc":
            feed.resume(name)
    assert copy.finish().journal.by_output() == run(feed).journal.by_output()
