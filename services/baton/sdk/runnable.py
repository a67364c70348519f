"""Runs a program without a fleet. A graph does so, and an exported module too."""

import warnings
from datetime import timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.sdk.live import Instant, Live

if TYPE_CHECKING:
    from baton.sdk.frames.results import Results


class RunWarning(UserWarning):
    """What `baton run` says on standard error: that a node failed, or that rows were sorted."""


class Runnable:
    def compiled(self) -> Compiled:
        raise NotImplementedError

    def run(
        self,
        data: Any = None,
        /,
        *,
        start: Instant | None = None,
        until: Instant | None = None,
        emit_from: Instant | None = None,
        every: timedelta | str | None = None,
        zone: tzinfo | str = "UTC",
        time_column: str | None = None,
        time_format: str | None = None,
        engine: str | None = None,
    ) -> "Results":
        """Run over data on its own times, as `baton run` does over files.

        `data` is a list, array, series or frame for all feeds, or a dict of them by feed, id or subject.
        Rows before `emit_from` warm the program up, and emit nothing. Rows without times are `every` apart.
        `engine` is "auto", "python" or "native", as for `baton run`.
        """
        from baton.sdk.frames import runs  # only this needs polars

        compiled = self.compiled()
        named = runs.by_feed(compiled, data)
        reading = runs.read_options(zone, time_column, time_format)
        results, notes = runs.run_on(
            compiled, named, reading, runs.read_span(start, until, emit_from, every, reading), engine
        )
        for note in notes:
            warnings.warn(note, RunWarning, stacklevel=2)
        return results

    def start(self, saved: Value = None) -> Live:
        """Begin a run that is given one tick at a time, or go on from what its `save` gave."""
        return Live(self.compiled(), saved)
