"""Figures that show whether the faults met a fleet that was at work."""

import statistics
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from baton.cli.comparison import read_output
from baton.graph.times import parse_time
from baton.protocol.entries import Entry
from loadtest.chaos.checker import History
from loadtest.chaos.schedule import Fault
from loadtest.figures import milliseconds


def outputs_between(faults: Sequence[Fault], outputs: Sequence[Entry]) -> dict[str, float]:
    """How many outputs were stored from one fault to the next."""
    stamps = sorted(entry.stamp / 1e6 for entry in outputs)
    places = [bisect_left(stamps, fault.at) for fault in faults]
    counts = [later - earlier for earlier, later in pairwise(places)] or [0]
    return {"median": statistics.median(counts), "gaps": len(counts), "gaps_with_none": counts.count(0)}


def waits(history: History) -> dict[str, Any]:
    """From a tick being stored to its output being stored, for the ledgers that no user paused."""
    resumed = {change.name for change in history.changes if change.action == "resume"}
    entries = (
        (entry, read_output(entry.data)) for entry in history.outputs if entry.subject.endswith(".entry")
    )
    return milliseconds(
        [
            (entry.stamp - parse_time(each.time)) / 1e6
            for entry, each in entries
            if each.program not in resumed
        ]
    )
