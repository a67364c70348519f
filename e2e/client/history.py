"""What the client sent and saw. To keep the client light, none of it is decoded while the load runs."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from baton.protocol import subjects
from baton.protocol.entries import Entry
from loadtest.reference import Load
from loadtest.traffic import Tick


def output_subject(program: str) -> str:
    return subjects.output(subjects.DEFAULT_TEAM, program, "signal")


class Call(NamedTuple):
    began: float
    action: str
    program: str
    failure: str | None


class Span(NamedTuple):
    step: str
    began: float
    ended: float


@dataclass
class History:
    """Times are those of `time.perf_counter`."""

    load: Load
    spans: list[Span] = field(default_factory=list)
    ticks: list[Tick] = field(default_factory=list)
    guests: list[dict[str, Any]] = field(default_factory=list)  # programs submitted along the way
    calls: list[Call] = field(default_factory=list)
    watched: dict[str, list[tuple[bytes, float]]] = field(default_factory=dict)  # outputs, and when they came
    progress: list[tuple[int, float]] = field(default_factory=list)  # how far BATON_OUT was read, and when
    # These two are read afresh at the end, so that what a restart of NATS has lost is missed.
    feed: list[Entry] = field(default_factory=list)
    outputs: list[Entry] = field(default_factory=list)
