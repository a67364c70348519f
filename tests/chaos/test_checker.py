"""The checker passes a sound history, and fails each way of spoiling it."""

import json

import pytest

from baton.graph.times import format_time
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry
from loadtest.chaos import programs
from loadtest.chaos.checker import History, check
from loadtest.chaos.publishers import Sent
from loadtest.chaos.users import Change

LEDGER = programs.program(0)
NAME = LEDGER["name"]
SUBJECT = subjects.feed(subjects.DEFAULT_TEAM, programs.subject(0))


def stamp(position):
    return 1_700_000_000_000_000 + position * 1000


def command(position, number, action):
    data = codec.encode(Command(subjects.DEFAULT_TEAM, NAME, "uid", number, action, 1))
    return Entry(position, stamp(position), subjects.command(0), data)


def tick(position, value):
    return Entry(position, stamp(position), SUBJECT, json.dumps({"id": position, "x0": value}).encode())


def output(seq, position, value):
    fields = {"program": NAME, "output": "entry", "seq": seq, "cycle": seq, "value": value}
    data = json.dumps(fields | {"time": format_time(stamp(position))}, separators=(",", ":"))
    return Entry(seq, stamp(position), subjects.output(subjects.DEFAULT_TEAM, NAME, "entry"), data.encode())


@pytest.fixture
def history():
    """The first tick comes before the program. Each digest is 31 times the one before, plus the tick."""
    ticks = [tick(1, 9), tick(3, 1), tick(4, 2), tick(5, 3)]
    return History(
        programs=[LEDGER],
        changes=[Change(NAME, "submit", stamp(3)), Change(NAME, "pause", stamp(7))],
        sent=[Sent(each.subject, each.data, each.seq) for each in ticks],
        feed=[ticks[0], command(2, 1, "submit"), *ticks[1:], command(6, 2, "pause")],
        outputs=[output(1, 3, [1, 32]), output(2, 4, [2, 994]), output(3, 5, [3, 30817])],
    )


def test_a_sound_history_passes_and_unanswered_ticks_are_settled_by_the_feed(history, tmp_path):
    history.sent[2].position = None
    history.sent.append(Sent(SUBJECT, tick(7, 4).data))
    findings = check(history, tmp_path)
    assert findings.problems == []
    assert findings.outputs.stored == findings.outputs.expected == 3
    assert +findings.ticks == {
        "acknowledged": 3,
        "unanswered, and stored": 1,
        "unanswered, and not stored": 1,
    }


@pytest.mark.parametrize(
    ("tamper", "counts"),
    [
        pytest.param(lambda a, b, c: [a, b], (1, 0, 0, 0), id="lost"),
        pytest.param(lambda a, b, c: [a, b, b, c], (0, 1, 0, 0), id="doubled"),
        pytest.param(lambda a, b, c: [a, c, b], (0, 0, 1, 1), id="reordered"),
        pytest.param(lambda a, b, c: [a, b, output(3, 5, [3, 995])], (0, 0, 0, 1), id="wrong"),
        pytest.param(lambda a, b, c: [a, b, c, output(4, 5, [3, 30817])], (0, 0, 0, 1), id="made up"),
    ],
)
def test_tampered_outputs_fail(history, tmp_path, tamper, counts):
    history.outputs = tamper(*history.outputs)
    findings = check(history, tmp_path)
    found = findings.outputs
    assert (found.lost, found.doubled, found.reordered, found.wrong) == counts
    assert findings.problems == ["the stored outputs are not those of `baton run`"]


def test_an_acknowledged_tick_that_the_feed_lacks_fails_though_the_outputs_fit_the_feed(history, tmp_path):
    del history.feed[-2], history.outputs[-1]
    assert check(history, tmp_path).problems == ["acknowledged ticks are not in the feed, as at [5]"]


def test_a_tick_that_nobody_sent_fails(history, tmp_path):
    del history.sent[1]
    (problem,) = check(history, tmp_path).problems
    assert "nobody sent" in problem


def test_an_acknowledged_submit_that_the_feed_lacks_fails(history, tmp_path):
    history.programs.append(programs.program(1))
    history.changes.append(Change(programs.program(1)["name"], "submit", stamp(4)))
    (problem,) = check(history, tmp_path).problems
    assert problem.startswith("the submit of windows-1 was not in the feed")
