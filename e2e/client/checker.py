"""Turns a history into figures: the outputs against the bare engine's, and the times of each step."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter, itemgetter

from baton.cli.comparison import EXAMPLES_KEPT, Comparison, compare, read_output
from baton.protocol import subjects
from e2e.client.history import History, Span, output_subject
from e2e.client.publisher import message_of
from e2e.verdict import STEADY, STRICT_STEPS, Lateness, StepFigures, Verdict
from loadtest.expectation import ticks_by_program
from loadtest.figures import milliseconds
from loadtest.soak.checker import StreamingChecker


def judge(history: History) -> Verdict:
    stream = _Delays(history, _arrivals(history))
    watchers = _Delays(history, (each for outputs in history.watched.values() for each in outputs))
    feed_faults = list(_tick_faults(history))
    return Verdict(
        steps=[_figures(history, span, stream, watchers) for span in history.spans],
        ticks=len(history.ticks),
        feed_faults=feed_faults + list(_command_faults(history)),
        outputs=None if feed_faults else _compare_stored(history),
        watched=_compare_watched(history),
        lateness=list(_lateness(history.spans, stream, watchers)),
    )


def _tick_faults(history: History) -> Iterator[str]:
    acked = {(tick.position, *message_of(history.load, tick)) for tick in history.ticks}
    stored = {(entry.seq, entry.subject, entry.data) for entry in history.feed if entry.is_tick}
    for what, ticks in {
        "acknowledged ticks are not in the feed": acked - stored,
        "ticks in the feed have no ack": stored - acked,
    }.items():
        if ticks:
            yield f"{len(ticks):,} {what}, the first at position {min(ticks)[0]}"


def _command_faults(history: History) -> Iterator[str]:
    commands = (entry.command() for entry in history.feed if entry.subject.startswith(subjects.COMMANDS))
    stored = {(command.action, command.name) for command in commands if command}
    acked = {("submit", each["name"]) for each in history.load.definitions()} | {
        (call.action, call.program)
        for call in history.calls
        if call.action in ("submit", "remove") and call.failure is None
    }
    for action, name in sorted(acked - stored)[:EXAMPLES_KEPT]:
        yield f"the acknowledged {action} of {name} is not in the feed"


def _compare_stored(history: History) -> Comparison:
    checker = StreamingChecker(history.load)
    checker.expect([*history.load.definitions(), *history.guests])
    checker.sent.extend(sorted(history.ticks, key=attrgetter("position")))  # a retry may be overtaken
    checker.feed.extend(history.feed)
    for entry in history.outputs:
        checker.see_output(entry.data)
    checker.settle(everything=True)
    return checker.comparison


def _compare_watched(history: History) -> Comparison:
    watched = set(map(output_subject, history.watched))
    return compare(
        (entry.data for entry in history.outputs if entry.subject in watched),
        (data for outputs in history.watched.values() for data, _ in outputs),
    )


def _arrivals(history: History) -> Iterator[tuple[bytes, float]]:
    for entry in history.outputs:
        yield entry.data, history.progress[bisect_left(history.progress, entry.seq, key=itemgetter(0))][1]


class _Delays:
    """From the scheduled send of a tick to the arrival of each output that it caused. Guests do not count."""

    def __init__(self, history: History, arrivals: Iterable[tuple[bytes, float]]) -> None:
        ticks = ticks_by_program(history.load, history.ticks)
        self._delays = [
            (tick.scheduled, arrived - tick.scheduled)
            for output, arrived in ((read_output(data), arrived) for data, arrived in arrivals)
            for tick in ticks.get(output.program, [])[output.cycle - 1 : output.cycle]
        ]

    def within(self, span: Span) -> dict[str, float]:
        return milliseconds([delay for sent, delay in self._delays if span.began <= sent < span.ended])


def _figures(history: History, span: Span, stream: _Delays, watchers: _Delays) -> StepFigures:
    calls = [call for call in history.calls if span.began <= call.began < span.ended]
    return StepFigures(
        step=span.step,
        seconds=span.ended - span.began,
        stream=stream.within(span),
        watchers=watchers.within(span),
        calls=len(calls),
        failures=[f"{call.action} {call.program}: {call.failure}" for call in calls if call.failure],
    )


def _lateness(spans: list[Span], stream: _Delays, watchers: _Delays) -> Iterator[Lateness]:
    """A longer stretch has a later latest output, so only as much steady state counts as the step took."""
    for steady in (span for span in spans if span.step == STEADY):
        for span in (span for span in spans if span.step in STRICT_STEPS):
            like = steady._replace(began=max(steady.began, steady.ended - (span.ended - span.began)))
            stream_ms, watchers_ms = (
                delays.within(span)["max"] - delays.within(like)["max"] for delays in (stream, watchers)
            )
            yield Lateness(span.step, like.ended - like.began, stream_ms, watchers_ms)
