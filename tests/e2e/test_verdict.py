"""The end-to-end run's check passes a sound history, and fails each sort of unsound one."""

from itertools import islice

import msgspec
import pytest

from baton.cli.comparison import read_output
from baton.cli.local.variants import make_variant
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry
from e2e.client.checker import judge
from e2e.client.history import Call, History, Span, output_subject
from e2e.client.publisher import message_of
from e2e.images import HARMLESS, SLIP
from e2e.verdict import ROLLBACK, STEADY, UPGRADE, Verdict
from loadtest.expectation import expected_outputs
from loadtest.reference import Load
from loadtest.traffic import Tick

LOAD = Load(programs=1, feeds=1)
NAME = "breakout-0"
SPANS = [Span(STEADY, 0, 60), Span(UPGRADE, 60, 90), Span(ROLLBACK, 90, 120), Span("a fault", 120, 150)]


def sound_history(stream_delay=lambda sent: 0.01, watcher_delay=lambda sent: 0.02):
    schedule = islice(LOAD.schedule(), 1500)
    ticks = [Tick(feed, price, sent, at) for at, (sent, feed, price) in enumerate(schedule, 2)]
    submit = codec.encode(Command(subjects.DEFAULT_TEAM, NAME, "uid", 1, "submit", 1))
    history = History(LOAD, list(SPANS), ticks, watched={NAME: []})
    history.feed = [Entry(1, 1, subjects.command(0), submit)]
    history.feed += [Entry(tick.position, tick.position, *message_of(LOAD, tick)) for tick in ticks]
    stamps = {entry.seq: entry.stamp for entry in history.feed}
    for position, data in enumerate(expected_outputs(LOAD, ticks, stamps), 1):
        sent = ticks[read_output(data).cycle - 1].scheduled
        history.outputs.append(Entry(position, 0, output_subject(NAME), data))
        history.progress.append((position, sent + stream_delay(sent)))
        history.watched[NAME].append((data, sent + watcher_delay(sent)))
    return history


def verdict_of(history):
    """As it comes from the client's pod."""
    return msgspec.json.decode(msgspec.json.encode(judge(history)), type=Verdict)


def problems_of(history):
    return list(verdict_of(history).problems())


def test_a_sound_history_passes_and_each_output_counts_in_one_step(capsys):
    history = sound_history()
    verdict = verdict_of(history)
    assert list(verdict.problems(require_speed=True)) == []
    assert sum(each.stream["count"] for each in verdict.steps) == len(history.outputs) > 100
    assert {(each.stream["max"], each.watchers["max"]) for each in verdict.steps} == {(10, 20)}
    verdict.show()
    assert capsys.readouterr().out.count("was met") == 2


def altered(data):
    return data.replace(b'"value":', b'"value":1')


@pytest.mark.parametrize(
    ("fault", "tamper"),
    [
        ("lost", lambda outputs: outputs.pop(3)),
        ("lost", lambda outputs: outputs.pop()),
        ("doubled", lambda outputs: outputs.append(outputs[0])),
        ("wrong", lambda outputs: setattr(outputs[3], "data", altered(outputs[3].data))),
        ("wrong", lambda outputs: outputs.insert(0, outputs.pop(1))),
    ],
)
def test_a_fault_in_the_stream_fails(fault, tamper):
    tamper((history := sound_history()).outputs)
    assert f"stored outputs {fault}: 1" in problems_of(history)


@pytest.mark.parametrize(
    ("fault", "tamper"),
    [
        ("lost", lambda outputs: outputs.pop()),
        ("doubled", lambda outputs: outputs.append(outputs[0])),
        ("wrong", lambda outputs: outputs.append((altered(outputs.pop()[0]), 150))),
    ],
)
def test_a_fault_at_a_watcher_fails(fault, tamper):
    tamper((history := sound_history()).watched[NAME])
    assert problems_of(history) == [f"watched outputs {fault}: 1"]


@pytest.mark.parametrize(
    ("began", "problems"),
    [(60, ["upgrade: 1 failed call"]), (119, ["rollback: 1 failed call"]), (130, [])],
)
def test_a_failed_call_fails_in_the_upgrade_and_the_rollback_and_is_always_shown(began, problems, capsys):
    history = sound_history()
    history.calls += [Call(began, "get", NAME, None), Call(began, "submit", "guest-0", "no answer")]
    assert problems_of(history) == problems
    verdict_of(history).show()
    assert "submit guest-0: no answer" in capsys.readouterr().out


def test_the_feed_must_hold_just_what_was_acknowledged():
    history = sound_history()
    history.feed[7].seq = 2000
    history.calls.append(Call(5, "submit", "guest-0", None))
    assert problems_of(history) == [
        "1 acknowledged ticks are not in the feed, the first at position 8",
        "1 ticks in the feed have no ack, the first at position 2000",
        "the acknowledged submit of guest-0 is not in the feed",
    ]


def test_a_step_without_outputs_fails():
    history = sound_history()
    history.spans.append(Span("silence", 150, 160))
    assert problems_of(history) == ["silence: there was no output"]


@pytest.mark.parametrize("where", ["stream_delay", "watcher_delay"])
def test_lateness_is_set_against_steady_state_of_like_length_and_fails_only_on_request(where, capsys):
    def delay(sent):
        return 5 if sent < 30 else 0.4 if 60 <= sent < 90 else 0.1

    verdict = verdict_of(sound_history(**{where: delay}))
    assert [(each.steady_seconds, each.stream_ms + each.watchers_ms) for each in verdict.lateness] == [
        (30, 300),
        (30, 0),
    ]
    assert list(verdict.problems()) == []
    assert list(verdict.problems(require_speed=True)) == ["upgrade: the target of 250 ms was missed"]
    verdict.show()
    assert capsys.readouterr().out.count("was MISSED") == 1


@pytest.mark.parametrize("change", [HARMLESS, SLIP])
def test_the_changes_of_the_later_images_fit_the_source(change, tmp_path):
    assert change.new in (make_variant(tmp_path, change) / "baton" / change.file).read_text()
