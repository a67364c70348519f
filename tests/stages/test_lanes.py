"""Stages in their lanes: back-pressure, halts, placement, and what backups and rehearsals make of them."""

import pytest

from baton.compiler import compile_program
from baton.protocol import catalogue, links, subjects
from baton.protocol.backups import rolled_forward
from baton.protocol.balancing import EVEN
from baton.protocol.directory import Directory
from baton.protocol.placement import View, mend, place
from tests.fleet.user import counted, counting
from tests.protocol.test_placement import member
from tests.stages.cuts import staged
from tests.stages.pipeline import Pipeline

WINDOW = 32
MEMBERS = [member("a"), member("b")]


@pytest.fixture
def pipeline(monkeypatch):
    monkeypatch.setattr(links, "WINDOW", WINDOW)
    return Pipeline(3)


def send(pipeline, first, last):
    for tick in range(first, last + 1):
        pipeline.feed.tick("x", tick)


def test_every_stage_before_a_stuck_one_stops_and_later_catches_up_from_the_feed(pipeline):
    pipeline.feed.submit(staged(total="sum", out="emit", x="take"))
    pipeline.feed.submit(counting("other", "x"))
    send(pipeline, 1, 200)
    pipeline.finish(but=[2])
    assert pipeline.values() == counted(200)  # of the other program
    for lane in (0, 1):
        link = pipeline.stage(lane).link
        assert link.waits
        assert WINDOW // 2 < len(link.unconfirmed) < 2 * WINDOW + 1
        pipeline.owners[lane].checkpoint()
        pipeline.owners[lane].commit()
        pipeline.replace(lane)
    pipeline.finish()
    assert pipeline.journals[2].values() == counted(200)
    assert [pipeline.stage(lane).link.unconfirmed for lane in (0, 1)] == [[], []]


def test_a_value_larger_than_a_message_and_than_the_window_crosses_a_cut(pipeline):
    nodes = {
        "x": {"type": "feed", "subject": "x", "of": "text"},
        "thrice": {"type": "constant", "value": ["$x", "$x", "$x"]},
        "lengths": {"type": "expr", "expr": "len(thrice[2])", "stage": "late"},
        "out": {"type": "output", "x": "$lengths"},
    }
    pipeline.feed.submit({"name": "p", "nodes": nodes})
    for length in (900_000, 2, 800_000):
        pipeline.feed.tick("x", "a" * length)
    assert pipeline.finish().values() == [900_000, 2, 800_000]
    assert max(len(data) for _, subject, data in pipeline.feed.messages if "parcel" in subject) < 2**19


def test_what_is_no_parcel_or_receipt_is_passed_over(pipeline):
    pipeline.feed.submit(staged())
    for subject in (subjects.parcels("p-uid", 1), subjects.receipts(0)):
        pipeline.feed.append(subject, b"stray")
    send(pipeline, 1, 2)
    assert pipeline.finish().values() == counted(2)


def test_later_stages_get_lanes_that_no_first_stage_or_other_place_shares():
    directory = Directory()
    three = compile_program(staged(x="take", total="sum", out="emit"))
    lanes = directory.admit_stages(three, [], 0)
    assert len(set(lanes)) == 3
    assert directory.admit_stages(compile_program(staged("q")), [], 0) == lanes[:2]
    assert directory.admit_stages(three, lanes[:2], 0) == lanes
    assert directory.pipelines() == dict.fromkeys(lanes, lanes[0])
    large = {"x": {"type": "feed", "subject": "x", "window": 20_000}}
    for number in range(40):
        large["x"]["subject"] = f"x{number}"
        assert directory.admit(compile_program({"name": "large", "nodes": large}), 0) not in lanes[1:]


def test_placement_parts_the_stages_of_a_pipeline_whatever_their_sizes():
    view = View(MEMBERS, {0: 1, 16: 1, 5: 1_000}, {5: 0.9, 0: 0.001, 16: 0.001}, {5: "a"}, {0: 0, 16: 0})
    for placed in (place(view), mend(view._replace(held={5: "a", 0: "b", 16: "b"}), EVEN)):
        assert placed[0] != placed[16]
        assert mend(view._replace(held=placed), EVEN) == placed
    assert set(place(view._replace(members=MEMBERS[:1])).values()) == {"a"}


def test_a_backup_that_has_only_a_later_stage_s_command_leaves_the_change_to_be_finished():
    listing = catalogue.created("default", "p", 3, "uid", staged(), {"main": 3, "sum": 16})
    (lane, command), (first_lane, _) = listing.commands({})
    assert (lane, first_lane) == (16, 3)
    assert rolled_forward(None, command, lane) == listing
    assert not listing.sent
