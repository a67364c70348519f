"""Where the results of `baton run` go, and in what form."""

import functools
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, BinaryIO, Final

import click

from baton.cli.errors import BadInput, Failure
from baton.graph.faults import listed
from baton.sdk.files.content import STANDARD_INPUT, name_of
from baton.sdk.saving.drafts import drafting
from baton.sdk.saving.formats import PICTURES, TABLES


@dataclass(frozen=True, slots=True)
class ResultOptions:
    output: Path | None = None  # None for standard output
    format: str = "jsonl"
    plot: Path | None = None
    show: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    def spare(self, inputs: Iterable[Path]) -> None:
        """Refuses to write over any of `inputs`, by whatever name."""
        for path in inputs:
            for flag, written in (("--output", self.output), ("--plot", self.plot)):
                with suppress(OSError):  # what does not exist is not written over
                    read = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else path.stat()
                    if written and written.is_file() and os.path.samestat(read, written.stat()):
                        raise BadInput(f"{flag} {name_of(written)} would replace an input; name another file")


def _path(ctx: click.Context, param: click.Parameter, text: str | None) -> Path | None:
    return None if text is None else Path(os.path.expanduser(text))


_OPTIONS: Final = (
    click.option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_path,
        help="Write the outputs to a .jsonl, .csv or .parquet file.",
    ),
    click.option(
        "--format",
        type=click.Choice(list(dict.fromkeys(TABLES.values())), case_sensitive=False),
        help="The form of the outputs (by the file's extension, or else jsonl).",
    ),
    click.option(
        "--plot", metavar="FILE", callback=_path, help="Draw inputs and firings in a .png, .svg or .pdf file."
    ),
    click.option(
        "--show", multiple=True, metavar="PORT", help="Also draw this port or expression. Repeat it for each."
    ),
    click.option(
        "--key",
        "keys",
        multiple=True,
        metavar="KEY",
        help="Draw this key, not those that fire most. Repeat it.",
    ),
)


def result_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and hands them to the command as `results`."""

    @functools.wraps(command)
    def with_options(*args: Any, **given: Any) -> None:
        results = _checked(**{field.name: given.pop(field.name) for field in fields(ResultOptions)})
        command(*args, results=results, **given)

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), with_options)


@contextmanager
def writing(path: Path | None) -> Iterator[BinaryIO]:
    """A file that appears only once it is whole, or else standard output."""
    if path is None or _is_standard_output(path):
        yield sys.stdout.buffer
        sys.stdout.flush()
        return
    failure: type[BadInput | Failure] = BadInput
    before = signal.signal(
        signal.SIGTERM, lambda number, _: sys.exit(128 + number)
    )  # so the draft is removed
    try:
        with drafting(path) as file:
            failure = Failure
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise failure(f"{name_of(path)}: cannot be written: {error.strerror}") from None
    finally:
        signal.signal(signal.SIGTERM, before)


def _is_standard_output(path: Path) -> bool:
    """As /dev/stdout is. Replacing the file that it leads to would lose what that holds."""
    with suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False


def _checked(
    output: Path | None, format: str | None, plot: Path | None, show: tuple[str, ...], keys: tuple[str, ...]
) -> ResultOptions:
    output = None if output == STANDARD_INPUT else output
    format = format or (TABLES.get(output.suffix.lower()) if output else "jsonl")
    if output and not format and (output.is_file() or not output.exists()):
        raise BadInput(f"--output {name_of(output)}: end it in .jsonl, .csv or .parquet, or add --format")
    if format == "parquet" and output is None and sys.stdout.isatty():
        raise BadInput("Parquet is not for a terminal; add --output FILE.parquet")
    if plot is None and (show or keys):
        raise BadInput(f"{'--show' if show else '--key'} says what to draw; add --plot FILE.png")
    if plot and plot.suffix.lower() not in PICTURES:
        raise BadInput(f"--plot {name_of(plot)}: end it in {listed(PICTURES, 'or')}")
    if plot and output and plot.resolve() == output.resolve():
        raise BadInput("--output and --plot name the same file")
    return ResultOptions(output, format or "jsonl", plot, show, keys)
