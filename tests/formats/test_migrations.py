"""Made-up later formats, in this process."""

import msgpack
import pytest

from baton.graph.kinds import Migration
from baton.nodes.ema import Ema
from baton.protocol import codec, formats, migrations
from baton.protocol.accord import Release
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Checkpoint, Order, SavedProgram, Standing
from baton.protocol.directory import Directory, LaneEntry
from baton.protocol.entries import Entry
from baton.protocol.lane import Lane
from baton.protocol.records import Frontier, Halt, Record
from tests.formats.streams import plain
from tests.protocol.world import Copy, Feed, run

NOW = formats.newest()
NEXT, LATER = NOW + 1, NOW + 2
HALT = Halt("u", 1, 5, 4, 5, "slow")


@pytest.fixture
def release(monkeypatch):
    """Makes this process a release with these steps and these migrations of `ema`."""
    real_steps, real_ema = migrations.STEPS, Ema.migrations

    def become(steps=None, ema=None):
        monkeypatch.setattr(migrations, "STEPS", real_steps | (steps or {}))
        monkeypatch.setattr(Ema, "migrations", {**real_ema, **(ema or {})})
        migrations.newest.cache_clear()
        migrations.converter.cache_clear()

    yield become
    become()


def renamed(old, new):
    def move(source, target):
        return lambda fields: {target if key == source else key: value for key, value in fields.items()}

    return Migration(move(old, new), move(new, old))


def test_steps_apply_in_order_and_reach_messages_under_a_field_that_was_renamed_later(release):
    release(
        {
            NEXT: {"Halt": renamed("why", "cause")},
            LATER: {"Halt": renamed("cause", "reason"), "Record": renamed("stops", "halts")},
        }
    )
    record = Record(1, 1, "a", "a", Release("r", "b"), Frontier(3), halts=[HALT])
    for format, outer, inner in [(NOW, "stops", "why"), (NEXT, "stops", "cause"), (LATER, "halts", "reason")]:
        data = codec.encode(record, format)
        assert (codec.format_of(data), plain(data)[outer][0][inner]) == (format, "slow")
        assert codec.decode(data, Record) == record


def test_steps_reach_into_maps_tuples_and_optional_fields(release):
    swapped = Migration(lambda pair: pair[::-1], lambda pair: pair[::-1])
    steps = {"LaneEntry": renamed("load", "weight"), "Halt": renamed("why", "reason"), "Release": swapped}
    release({NEXT: steps | {"Command": renamed("verb", "action")}})
    order = Order(1, 1, Command("t", "p", "u", 2, "pause", 1))
    halted = SavedProgram(Standing("t", "p", "u", 1, 1, (1, 0), halt=HALT, backlog=[order]), None, None)
    running = SavedProgram(Standing("t", "p", "u", 1, 1, (1, 0)), None, None)
    directory, record = (
        Directory({3: LaneEntry(0, 7)}),
        Record(1, 1, "a", "a", Release("r", "b"), Frontier(3)),
    )
    standing = plain(codec.encode(halted, NOW))["standing"]
    assert (standing["halt"]["why"], standing["backlog"][0]["command"]["verb"]) == ("slow", "pause")
    assert plain(codec.encode(directory, NOW))["lanes"][3]["load"] == 7
    assert plain(codec.encode(record, NOW))["release"] == ["b", "r"]
    for message in (halted, running, directory, record):
        assert codec.decode(codec.encode(message, NOW), type(message)) == message


def test_a_message_that_no_step_touches_is_not_converted(release):
    release({NEXT: {"Halt": renamed("why", "reason")}})
    assert migrations.converter(Command, NOW, "up") is migrations.converter(Command, NOW, "down") is None
    assert (
        migrations.converter(Record, NEXT, "up") is migrations.converter(SavedProgram, NEXT, "down") is None
    )


@pytest.mark.parametrize(
    "stray", [[1], 7, {}, {"format": 0}, {"format": 1.5}, {"format": "1"}, {"format": NOW}]
)
def test_stray_data_is_malformed(stray):
    with pytest.raises(codec.MalformedError):
        codec.decode(msgpack.packb(stray), Command)


def test_a_step_that_raises_does_not_pass_for_damage_which_would_be_skipped(release):
    command = codec.encode(Command("default", "p", "u", 1, "pause", 1), NOW)
    release({NEXT: {"Command": Migration(lambda fields: fields["verb"], dict)}})
    with pytest.raises(codec.FormatError, match="cannot be brought up from format 1: KeyError"):
        Entry(1, 0, "", command).command()


def scale(factor, failing_at=None):
    def convert(node):
        found = node["memory"]["average"]
        node["memory"]["average"] *= factor
        if found == failing_at:
            raise ArithmeticError("a bug")
        return node

    return convert


def averaging_lane():
    """Its programs `a` and `b` have the averages 1 and 3."""
    feed = Feed()
    for name, value in [("a", 1), ("b", 3)]:
        nodes = {"x": {"type": "feed", "subject": name}, "e": {"type": "ema", "x": "$x", "n": 1}}
        feed.submit({"name": name, "nodes": nodes})
        feed.tick(name, value)
    return run(feed).lane


def restored(parts):
    lane = Lane(0, Checkpoint(4, {}, []), print)
    for part in parts:
        lane.restore(part)
    return lane


def averages(lane):
    return [each.save().state["nodes"]["e"]["memory"]["average"] for each in lane.programs.values()]


def test_a_node_kind_alone_makes_a_new_format(release):
    old = list(averaging_lane().save(NOW))
    release(ema={NEXT: Migration(scale(2), scale(0.5))})
    assert formats.own_accord().writes == NEXT
    lane = restored(old)
    assert averages(lane) == averages(restored(lane.save(NEXT))) == [2, 6]
    assert list(lane.save(NOW)) == old


def test_a_migration_that_fails_halts_one_program_and_keeps_its_state_for_a_mended_release(release):
    old = list(averaging_lane().save(NOW))
    release(ema={NEXT: Migration(scale(2, failing_at=3), scale(0.5))})
    lane = restored(old)
    assert list(lane.halted) == ["default.b"]
    reason = lane.halted["default.b"].standing.halt.reason
    assert f"the ema node 'e' cannot go from format {NOW} to {NEXT}: ArithmeticError('a bug')" in reason
    before_finalize, after_finalize = list(lane.save(NOW)), list(lane.save(NEXT))

    release(ema={NEXT: Migration(scale(2), scale(0.5))})
    mended = restored(after_finalize)
    assert averages(mended) == [2, 6]
    assert not mended.programs["default.b"].damaged
    release()
    assert averages(restored(before_finalize)) == [1, 3]


def test_a_program_that_a_migration_halted_misses_no_tick_once_resumed_on_a_mended_release(release):
    feed = Feed()
    nodes = {"x": {"type": "feed", "subject": "x"}, "e": {"type": "ema", "x": "$x", "n": 3, "partial": True}}
    feed.submit({"name": "p", "nodes": nodes | {"out": {"type": "output", "x": "$e"}}})
    feed.tick("x", 4)
    owner = run(feed)
    for up in (scale(1, failing_at=4), scale(1)):
        owner.checkpoint()
        owner.finish()
        release(ema={NEXT: Migration(up, scale(1))})
        feed.tick("x", 8)
        owner = Copy(f"after-{owner.id}", feed, owner.journal).claim().finish()
    assert owner.journal.values() == [4]
    feed.resume("p")
    assert owner.finish().journal.values() == [4, 6, 7]


def test_state_that_cannot_be_written_down_stops_only_its_program_and_only_after_a_rollback(release):
    old = list(averaging_lane().save(NOW))
    release(ema={NEXT: Migration(scale(2), scale(0.5, failing_at=6))})
    parts = list(restored(old).save(NOW))
    assert averages(restored(parts)) == [2, 6]

    release()
    rolled_back = restored(parts)
    assert list(rolled_back.halted) == ["default.b"]
    assert f"reads up to format {NOW}" in rolled_back.halted["default.b"].standing.halt.reason
    parts = list(rolled_back.save(NOW))
    release(ema={NEXT: Migration(scale(2), scale(0.5))})
    assert averages(restored(parts)) == [2, 6]


@pytest.mark.parametrize("state", [None, "junk", {"nodes": 3}, {"nodes": {"unknown": 1}}])
def test_state_in_which_no_node_can_be_told_passes_untouched(release, state):
    release(ema={NEXT: Migration(scale(2), scale(0.5))})
    saved = SavedProgram(Standing("t", "p", "u", 1, 1, (1, 0)), {"nodes": {"e": {"type": "ema"}}}, state)
    assert codec.decode(codec.encode(saved, NOW), SavedProgram) == saved
