"""Shows on standard error how far a long run has come."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import Final, TypeVar

import click

from baton.sdk.backtest import Backtest

T = TypeVar("T")

_LONG_ROWS: Final = 200_000
_LONG_SECONDS: Final = 2
_LOG_SECONDS: Final = 5


def with_progress(backtest: Backtest, steps: Iterable[T], label: str, *, prints: bool) -> Iterator[T]:
    """A bar on a terminal, or a line now and then in a log. It `prints` if its outputs go to stdout."""
    if not sys.stderr.isatty():
        return _logged(backtest, steps, label) if backtest.row_count >= _LONG_ROWS else iter(steps)
    # Outputs on the terminal would tear the bar, and are a sign of life themselves.
    is_hidden = not backtest.row_count or (prints and sys.stdout.isatty())
    return iter(steps) if is_hidden else _with_bar(backtest, iter(steps), label)


def _with_bar(backtest: Backtest, steps: Iterator[T], label: str) -> Iterator[T]:
    if backtest.row_count < _LONG_ROWS:
        due = time.monotonic() + _LONG_SECONDS
        for step in steps:
            yield step
            if time.monotonic() > due:
                break
        else:
            return
    with click.progressbar(length=backtest.row_count, label=label, file=sys.stderr) as bar:
        for step in steps:
            yield step
            bar.update(backtest.rows_done - bar.pos)


def _logged(backtest: Backtest, steps: Iterable[T], label: str) -> Iterator[T]:
    due, tenths = time.monotonic() + _LOG_SECONDS, 0
    for step in steps:
        yield step
        done, count = backtest.rows_done, backtest.row_count
        if time.monotonic() >= due and 10 * done // count > tenths:
            click.echo(f"{label}: {100 * done // count}%, {done:,} of {count:,} rows", err=True)
            due, tenths = time.monotonic() + _LOG_SECONDS, 10 * done // count
