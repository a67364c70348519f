"""The soak's checker and its judgement of growth can both fail."""

from itertools import islice

import pytest

from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command
from baton.protocol.entries import Entry
from loadtest.expectation import expected_outputs
from loadtest.reference import Load
from loadtest.soak.checker import StreamingChecker
from loadtest.soak.gauges import MIB, Sample, growth
from loadtest.traffic import Tick

LOAD = Load(programs=1, feeds=1)
TICKS = [Tick(0, price, 0, at) for at, (_, _, price) in enumerate(islice(LOAD.schedule(), 1000), 2)]
OUTPUTS = list(expected_outputs(LOAD, TICKS, {tick.position: tick.position for tick in TICKS}))


def checked(outputs):
    """Ticks and outputs come in step with neither each other nor the settling."""
    checker, outputs = StreamingChecker(LOAD), iter(outputs)
    checker.expect(LOAD.definitions())
    submit = codec.encode(Command(subjects.DEFAULT_TEAM, "breakout-0", "uid", 1, "submit", 1))
    checker.feed.append(Entry(1, 1, subjects.command(0), submit))
    for tick in TICKS:
        checker.sent.append(tick)
        checker.feed.append(Entry(tick.position, tick.position, f"{subjects.TICKS}x", b""))
        if tick.position % 50 == 0:
            for output in islice(outputs, 7):
                checker.see_output(output)
            checker.settle()
    settled_early = checker.comparison.stored
    for output in outputs:
        checker.see_output(output)
    checker.settle(everything=True)
    return checker.comparison, settled_early


def test_sound_outputs_pass_and_are_settled_as_they_come():
    comparison, settled_early = checked(OUTPUTS)
    assert comparison.exact
    assert comparison.stored == comparison.expected == len(OUTPUTS)
    assert settled_early > len(OUTPUTS) / 2


@pytest.mark.parametrize(
    ("outputs", "fault"),
    [
        (OUTPUTS[:3] + OUTPUTS[4:], "lost"),
        (OUTPUTS[:-1], "lost"),
        (OUTPUTS[:3] + OUTPUTS[2:], "doubled"),
        (OUTPUTS + OUTPUTS[:1], "wrong"),  # by then its first copy is forgotten
        (OUTPUTS[1::-1] + OUTPUTS[2:], "reordered"),
        ([OUTPUTS[0].replace(b'"value":', b'"value":1'), *OUTPUTS[1:]], "wrong"),
    ],
)
def test_tampered_outputs_fail(outputs, fault):
    comparison, _ = checked(outputs)
    assert getattr(comparison, fault) == 1
    assert not comparison.exact


def test_a_leak_is_growth_but_warming_up_and_trimming_are_not():
    samples = [
        Sample(
            seconds,
            {"leaking": 100 * MIB + seconds * 10_000, "warming": min(seconds, 300) * MIB},
            {"trimmed": (120 + seconds % 60) * MIB, "untrimmed": seconds * MIB},
            {},
        )
        for seconds in range(5, 1201, 5)
    ]
    grown = {name for name, each in growth(samples).items() if each.growth > each.allowed}
    assert grown == {"memory of leaking", "storage of untrimmed"}
