import json

import pytest

from baton.cli.comparison import compare
from baton.cli.demo.feeds import DemoFeed, Tick
from baton.cli.demo.handovers import HandOver, read_handovers
from baton.cli.demo.slip import BadRelease
from baton.cli.demo.verdict import Verdict, count_ticks
from baton.protocol import codec, subjects
from baton.protocol.accord import Release
from baton.protocol.differences import Difference
from baton.protocol.entries import Entry
from baton.protocol.records import Frontier, Record

FEED = DemoFeed("a", [Tick("", number, 0.0, None, None) for number in range(1, 5)], "", acked=3)
MOVE = HandOver(3, "old", "new", "green", position=10, at=1_000, pause=2_500)
DIFFERENCE = Difference("default", "alarm-a", "coverage", "port value", 9, "0.25", "0.26", 1, 9)
REFUSED = BadRelease(DIFFERENCE, journal_records=0)


def output(seq, uid="fleet", **changes):
    fields = {"program": "ledger-a", "uid": uid, "output": "tick", "seq": seq, "cycle": seq}
    value = {"number": seq, "count": seq}
    return json.dumps(fields | {"time": "2024-03-01T00:00:00Z", "value": value} | changes).encode()


def judge(stored, handovers=(MOVE,), bad_release=REFUSED):
    expected = [output(seq, uid="run") for seq in (1, 2, 3)]
    return Verdict(count_ticks([FEED], stored), compare(expected, stored), list(handovers), 1, 2, bad_release)


def test_the_same_outputs_pass():
    verdict = judge([output(1), output(2), output(3)])
    assert verdict.conclusion().startswith("PASSED")
    assert verdict.figures()["ticks"] == {"sent": 3, "lost": 0, "doubled": 0}
    assert verdict.figures()["longest_pause_ms"] == 2.5


@pytest.mark.parametrize(
    ("stored", "faults"),
    [
        ([], ["ticks lost: 3", "outputs lost: 3"]),
        ([output(1), output(3)], ["ticks lost: 1", "outputs lost: 1"]),
        ([output(1), output(2)], ["ticks lost: 1", "outputs lost: 1"]),
        ([output(1), output(2), output(2), output(3)], ["ticks doubled: 1", "outputs doubled: 1"]),
        (
            [output(1), output(2), output(3), output(4, value={"number": 3, "count": 4})],
            ["ticks doubled: 1", "outputs wrong: 1"],
        ),
        ([output(1), output(3), output(2)], ["outputs wrong: 1"]),
        ([output(1), output(2, cycle=7), output(3)], ["outputs wrong: 1"]),
        ([output(1), output(2, time="2024-03-01T00:00:00.000001Z"), output(3)], ["outputs wrong: 1"]),
        ([output(1), output(2, value={"number": 2, "count": 1}), output(3)], ["outputs wrong: 1"]),
        ([output(1), output(2, value={"number": 2, "count": 2.0}), output(3)], ["outputs wrong: 1"]),
    ],
)
def test_any_difference_fails_and_is_shown(stored, faults):
    verdict = judge(stored)
    assert verdict.faults == faults
    assert not verdict.figures()["ok"]
    assert not verdict.outputs.exact
    assert verdict.conclusion().startswith("FAILED")
    assert verdict.lines()[-1].startswith("ledger-a.tick seq ")


def test_a_run_with_no_handover_fails():
    verdict = judge([output(1), output(2), output(3)], handovers=[])
    assert verdict.faults == ["no lane was handed over while ticks flowed"]
    assert "Longest pause  none" in verdict.lines()


@pytest.mark.parametrize(
    ("bad_release", "fault"),
    [
        (BadRelease(None, 0), "the bad release was not caught"),
        (BadRelease(DIFFERENCE, 1), "journal records written by the bad release: 1"),
    ],
)
def test_a_bad_release_must_be_caught_and_write_nothing(bad_release, fault):
    assert judge([output(1), output(2), output(3)], bad_release=bad_release).faults == [fault]


def test_a_pause_runs_from_a_lanes_baton_to_its_next_record():
    def entry(stamp, lane, writer, owner):
        record = Record(1, 1, owner, writer, Release(f"release-{writer}", ""), Frontier(stamp // 10))
        return Entry(stamp, stamp, subjects.journal(lane), codec.encode(record))

    journals = [
        entry(100, 1, "a", "a"),
        entry(200, 1, "a", "b"),
        entry(210, 2, "a", "a"),
        entry(250, 1, "b", "b"),
        entry(300, 1, "b", "b"),
        entry(400, 2, "a", None),
        entry(900, 2, "c", "c"),
    ]
    assert read_handovers(journals) == [HandOver(1, "a", "b", "release-b", position=20, at=200, pause=50)]
