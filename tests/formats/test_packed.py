"""Migrations reach what is packed within other messages: envelopes, keys and shared feeds."""

import pytest

from baton.graph.kinds import Migration
from baton.nodes import LIBRARY
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.sealing import seal, unseal
from baton.runtime.envelopes import Cycle, Edit
from baton.runtime.keys.pages import read_plain_page
from tests.formats.streams import plain
from tests.formats.test_migrations import NEXT, NOW, release, restored, scale
from tests.protocol.world import Feed, run
from tests.stages.pipeline import Pipeline

__all__ = ["release"]
# The format before had one more field, in second place.
SHORTENED = Migration(lambda old: [old[0], *old[2:]], lambda new: [new[0], "old", *new[1:]])


@pytest.mark.parametrize(
    "envelope", [Cycle(1, 2, 3, 4, "k", b"p", [("out", b"5")]), Edit(1, 2, 3, [("k", {})], {"out": [1]})]
)
def test_an_envelope_tells_its_format_and_is_converted(release, envelope):
    release({NEXT: {type(envelope).__name__: SHORTENED}})
    old, new = seal(envelope, NOW), seal(envelope, NEXT)
    assert (plain(old[1:])[1], plain(new[1:])[1]) == ("old", 1)
    assert (unseal(old), unseal(new)) == ((envelope, NOW), (envelope, NEXT))
    release()
    with pytest.raises(codec.FormatError, match=f"has format {NEXT}; this release reads up to {NOW}"):
        unseal(new)


def averaging(stage):
    nodes = {
        "x": {"type": "feed", "subject": "x", "stage": "one"},
        "e": {"type": "ema", "x": "$x", "n": 3, "partial": True, "stage": stage},
        "fine": {"type": "expr", "expr": "x < 9", "stage": "two"},
        "out": {"type": "output", "x": "$e", "when": "$fine", "stage": "three"},
    }
    return {"name": "p", "nodes": nodes}


def moving_an_average_of_4():
    """To the third stage. The first has yet to read the edit."""
    pipeline = Pipeline(3)
    pipeline.feed.submit(averaging("one"))
    pipeline.feed.tick("x", 4)
    pipeline.finish()
    pipeline.feed.submit(averaging("three"))
    pipeline.feed.tick("x", 0)
    return pipeline


@pytest.mark.parametrize(("new", "average"), [({0}, 1), ({1}, 2), ({2}, 4), ({1, 2}, 4), ({0, 1, 2}, 2)])
def test_state_that_an_edit_moves_passes_between_stages_of_different_releases(release, new, average):
    pipeline = moving_an_average_of_4()
    for lane in range(3):
        release(ema={NEXT: Migration(scale(2), scale(0.5))} if lane in new else None)
        pipeline.finish(but={0, 1, 2} - {lane})
    assert pipeline.values() == [4, average]


def test_moved_state_that_cannot_be_converted_halts_its_stage_and_is_not_lost(release):
    pipeline = moving_an_average_of_4().finish(but=[2])
    release(ema={NEXT: Migration(scale(1, failing_at=4), scale(1))})
    pipeline.owners[2].read()
    pipeline.replace(2)
    assert "the ema node 'e' cannot go from" in pipeline.finish().stage(2).standing.halt.reason
    release(ema={NEXT: Migration(scale(1), scale(1))})
    pipeline.feed.resume("p")
    assert pipeline.finish().values() == [4, 2]


def test_a_stage_seals_in_the_format_of_its_revisions_command_whoever_replays_it(release):
    release({NEXT: {"Cycle": SHORTENED}})
    pipeline = moving_an_average_of_4()
    messages = pipeline.feed.messages
    for index, (stamp, subject, data) in enumerate(messages):
        if subject.startswith(subjects.COMMANDS) and (command := codec.decode(data, Command)).revision == 2:
            messages[index] = stamp, subject, codec.encode(command, NEXT)
    pipeline.replace(0)
    pipeline.owners[0].read()
    before_receipts = [each for each in messages if each[1].startswith(subjects.PARCELS)]
    assert {plain(data)["envelopes"][0][1][0] for *_, data in before_receipts} == {NOW}
    assert [sealed[0] for _, sealed in pipeline.stage(0).link.unconfirmed] == [NEXT, NEXT]
    assert pipeline.finish().values() == [4, 2]


def keyed_lane():
    feed = Feed()
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "limit": {"type": "feed", "subject": "limit", "shared": True, "passive": True},
        "out": {"type": "output", "x": ["$x", "$limit"]},
    }
    feed.submit({"name": "p", "each": "host", "nodes": nodes})
    feed.tick("limit", 5)
    feed.tick("x", {"host": "a", "value": 1})
    return run(feed).lane


def test_a_step_reaches_every_saved_key(release):
    lane = keyed_lane()
    release({NEXT: {"SavedKey": SHORTENED}})
    (old,) = lane.save(NOW)
    assert read_plain_page(plain(old)["state"]["keys"]["pages"][0])[0][:3] == [0, "old", "a"]
    assert list(restored([old]).save(NEXT)) == list(lane.save(NEXT))


def test_a_migration_of_feeds_reaches_the_shared_ones(release, monkeypatch):
    def times(factor):
        def convert(node):
            node["producer"]["window"] = [each * factor for each in node["producer"]["window"]]
            return node

        return convert

    (old,) = keyed_lane().save(NOW)
    monkeypatch.setattr(type(LIBRARY.kinds["feed"]), "migrations", {NEXT: Migration(times(2), times(0.5))})
    release()
    assert codec.decode(old, SavedProgram).state["shared"]["limit"]["producer"]["window"] == [10]
    assert list(map(plain, restored([old]).save(NOW))) == [plain(old)]
