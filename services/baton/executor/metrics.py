"""The executor's Prometheus metrics. None has a label for each program."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Final, NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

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


class Survey(NamedTuple):
    """Of the lanes that an executor owns."""

    feed_lag_seconds: float = 0
    feed_lag_messages: int = 0
    halted_programs: int = 0
    lost_messages: int = 0
    programs_near_loss: int = 0
    programs_past_loss: int = 0


_SURVEYED: Final = {
    "feed_lag_seconds": "The age of the oldest message that one of its lanes has yet to read.",
    "feed_lag_messages": "How many messages its slowest lane has yet to read.",
    "halted_programs": "Programs that were halted, or paused by an error.",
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
        self.handover_pause = Histogram(
            "baton_handover_pause_seconds",
            "From a lane's baton being stored to its new owner's first commit being stored.",
            _LATENCIES,
        )
        self.outputs = 0
        self.failed_commits = 0
        self.survey = Survey()
        self.lanes_holding_feed = 0

    def collect(self) -> Iterator[Metric]:
        for histogram in (self.latency, self.duration, self.handover_pause):
            yield histogram.family()
        yield CounterMetricFamily("baton_outputs", "Outputs that this executor has stored.", self.outputs)
        yield CounterMetricFamily(
            "baton_commit_failures", "Commits refused or unanswered.", self.failed_commits
        )
        standing = self._standing()
        yield GaugeMetricFamily("baton_lanes", "Lanes that it owns.", len(standing.lanes) if standing else 0)
        yield GaugeMetricFamily("baton_programs", "Programs in them.", standing.programs if standing else 0)
        yield GaugeMetricFamily(
            "baton_unloadable_lanes", "Lanes that it cannot load.", len(standing.troubles) if standing else 0
        )
        yield GaugeMetricFamily(
            "baton_rehearsal_passed",
            "1 once its rehearsal has passed; 0 while it runs, or if it found a difference.",
            bool(standing and standing.rehearsal.passed),
        )
        yield GaugeMetricFamily(
            "baton_lanes_holding_feed",
            "Lanes for which it keeps the feed past its bound; 0 unless it is the one that trims.",
            self.lanes_holding_feed,
        )
        for name, value in self.survey._asdict().items():
            yield GaugeMetricFamily(f"baton_{name}", _SURVEYED[name], value)
