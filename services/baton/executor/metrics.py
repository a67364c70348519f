"""The executor's Prometheus metrics. Their number does not grow with the number of programs."""

import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Final, NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from baton.executor.profile import Profile
from baton.protocol.members import Member

_LATENCIES: Final = (
    0.001,
    0.0025,
    0.005,
    0.0075,
    0.01,
    0.015,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1.0,
    2.5,
    10.0,
    60.0,
)
_DURATIONS: Final = (1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 1e-3, 1e-2, 0.1, 1.0)
_RECENT_SECONDS: Final = 120  # two scrapes at Prometheus's default interval
_STATES: Final = ("starting", "rehearsing", "held_back", "serving", "cordoned", "draining")


class Histogram:
    """Counts many equal observations at once; the library's takes a lock for each, longer than a cycle."""

    def __init__(self, name: str, doc: str, bounds: tuple[float, ...]) -> None:
        self._name, self._doc, self._bounds = name, doc, bounds
        self._counts = [0] * (len(bounds) + 1)
        self._sum = 0.0

    def observe(self, seconds: float, times: int = 1) -> None:
        if seconds < 0.0:  # two machines' clocks differ
            seconds = 0.0
        self._counts[bisect_left(self._bounds, seconds)] += times
        self._sum += seconds * times

    def family(self) -> HistogramMetricFamily:
        buckets = zip([*map(str, self._bounds), "+Inf"], accumulate(self._counts), strict=True)
        return HistogramMetricFamily(self._name, self._doc, buckets=list(buckets), sum_value=self._sum)


class RareHistogram(Histogram):
    """Also knows its largest recent value: a new executor has had its hand-overs before its first scrape."""

    def __init__(self, name: str, doc: str, bounds: tuple[float, ...]) -> None:
        super().__init__(name, doc, bounds)
        self._peaks: deque[tuple[float, float]] = deque()  # (when, value); none is outdone by a later one

    def observe(self, seconds: float, times: int = 1) -> None:
        super().observe(seconds, times)
        while self._peaks and self._peaks[-1][1] <= seconds:
            self._peaks.pop()
        self._peaks.append((time.monotonic(), seconds))

    def recent_peak(self) -> float:
        since = time.monotonic() - _RECENT_SECONDS
        return max([0.0, *(seconds for at, seconds in self._peaks.copy() if at > since)])


class Survey(NamedTuple):
    """Of the lanes that an executor owns."""

    feed_lag_seconds: float = 0
    feed_lag_messages: int = 0
    halted_programs: int = 0
    native_programs: int = 0
    lost_messages: int = 0
    programs_near_loss: int = 0
    programs_past_loss: int = 0


class DeliverySurvey(NamedTuple):
    delivery_backlog: int = 0
    delivery_lag_seconds: float = 0
    dead_letters: int = 0


_GAUGES: Final = {
    "lanes": "Lanes that it owns.",
    "programs": "Programs in them.",
    "load_cores": "The measured load of those lanes.",
    "heaviest_lane_load_cores": "The measured load of the heaviest.",
    "unloadable_lanes": "Lanes that it cannot load.",
    "unowned_lanes": "Lanes of the fleet that no executor owns, as far as this one has heard.",
    "rehearsal_passed": "1 once its rehearsal has passed; 0 while it runs, or if it found a difference.",
    "handover_longest_pause_seconds": "The longest pause of a lane that it received in the last 2 minutes.",
    "lanes_holding_feed": "Lanes for which it keeps the feed past its bound; 0 unless it does the trimming.",
    "survey_age_seconds": "How long ago it last read the feed's extent from NATS and refreshed its gauges.",
    "feed_lag_seconds": "The age of the oldest message that one of its lanes has yet to read.",
    "feed_lag_messages": "How many messages its slowest lane has yet to read.",
    "halted_programs": "Programs that were halted, or paused by an error.",
    "native_programs": "Programs that run on the native tier.",
    "delivery_backlog": "Outputs of its programs that have yet to be delivered.",
    "delivery_lag_seconds": "How long the oldest of those has waited.",
    "dead_letters": "Outputs of its programs that were given up, and are neither retried nor dropped.",
    "failing_sources": "Polls, subscriptions and custom producers of its programs whose last try failed.",
    "lost_messages": "Messages that its programs found gone from the feed, summed over the programs.",
    "programs_near_loss": "Programs whose unread messages are near a bound of the feed.",
    "programs_past_loss": "Programs that have yet to read messages which are gone from the feed.",
}


class Metrics(Collector):
    def __init__(self, standing: Callable[[], Member | None]) -> None:
        self._standing = standing
        self.latency = Histogram(
            "baton_cycle_latency_seconds",
            "From a tick being stored to its outputs being stored, or to the end of a cycle with none.",
            _LATENCIES,
        )
        self.duration = Histogram("baton_cycle_duration_seconds", "Computing one cycle.", _DURATIONS)
        self.handover_pause = RareHistogram(
            "baton_handover_pause_seconds",
            "From a lane's baton being stored to its new owner's first commit being stored.",
            _LATENCIES,
        )
        self.profile = Profile()
        self.outputs = 0
        self.failed_commits = 0
        self.claims = 0
        self.faults: Counter[str] = Counter()  # as in `Lane.faults`
        self.deliveries: Counter[str] = Counter()  # by outcome
        self.delivery_survey = DeliverySurvey()
        self.failing_sources = 0
        self.survey = Survey()
        self.surveyed_at = time.monotonic()
        self.lanes_holding_feed = 0
        self.unowned_lanes = 0

    def collect(self) -> Iterator[Metric]:
        standing = self._standing()
        if standing is None:
            yield _states("starting")
            return
        # Scrape configurations often set `release` to Helm's. The id keeps a restart's counters apart.
        identity = {"baton_release": standing.release, "executor": standing.id}
        for family in self._families(standing):
            family.samples = [each._replace(labels=identity | each.labels) for each in family.samples]
            yield family

    def _families(self, standing: Member) -> Iterator[Metric]:
        yield _states(_state(standing))
        for histogram in (self.latency, self.duration, self.handover_pause):
            yield histogram.family()
        for name, doc, count in (
            ("outputs", "Outputs that it has stored.", self.outputs),
            ("commit_failures", "Commits refused or unanswered.", self.failed_commits),
            ("claims", "Lanes that it took up with no hand-over, other than new ones.", self.claims),
            ("node_errors", "Failures of nodes in its programs.", self.faults["node_errors"]),
            ("unreadable_ticks", "Ticks that a program could not read.", self.faults["unreadable_ticks"]),
        ):
            yield CounterMetricFamily(f"baton_{name}", doc, count)
        deliveries = CounterMetricFamily(
            "baton_deliveries", "How its tries to deliver ended.", labels=["outcome"]
        )
        for outcome in ("delivered", "retried", "dead", "lost"):
            deliveries.add_metric([outcome], self.deliveries[outcome])
        yield deliveries
        for name, value in self._gauges(standing).items():
            yield GaugeMetricFamily(f"baton_{name}", _GAUGES[name], value)
        yield from self._slowest_programs()

    def _gauges(self, standing: Member) -> dict[str, float]:
        return {
            "lanes": len(standing.lanes),
            "programs": standing.programs,
            "load_cores": sum(standing.loads.values()),
            "heaviest_lane_load_cores": max(standing.loads.values(), default=0),
            "unloadable_lanes": len(standing.troubles),
            "unowned_lanes": self.unowned_lanes,
            "rehearsal_passed": standing.rehearsal.passed,
            "handover_longest_pause_seconds": self.handover_pause.recent_peak(),
            "lanes_holding_feed": self.lanes_holding_feed,
            "failing_sources": self.failing_sources,
            "survey_age_seconds": time.monotonic() - self.surveyed_at,
            **self.survey._asdict(),
            **self.delivery_survey._asdict(),
        }

    def _slowest_programs(self) -> Iterator[Metric]:
        labels = ("team", "program")
        seconds = CounterMetricFamily(
            "baton_program_cpu_seconds", "Sampled CPU time of each of its slowest programs.", labels=labels
        )
        cycles = CounterMetricFamily("baton_program_cycles", "The cycles that this time ran.", labels=labels)
        for usage in self.profile.slowest:
            seconds.add_metric((usage.team, usage.name), usage.seconds)
            cycles.add_metric((usage.team, usage.name), usage.cycles)
        yield from (seconds, cycles)


def _states(present: str) -> Metric:
    family = GaugeMetricFamily("baton_executor_state", "1 for the state that it is in.", labels=["state"])
    for state in _STATES:
        family.add_metric([state], state == present)
    return family


def _state(standing: Member) -> str:
    if standing.draining:
        return "draining"
    if standing.misfit or standing.rehearsal.against:
        return "held_back"
    if not standing.rehearsal.done:
        return "rehearsing"
    return "cordoned" if standing.cordoned else "serving"
