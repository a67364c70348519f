"""The options of every command that reads a data file."""

import functools
from collections.abc import Callable
from dataclasses import fields
from datetime import UTC, tzinfo
from difflib import get_close_matches
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import click

from baton.cli.errors import BadInput
from baton.sdk.files.options import DataError, ReadOptions, text_encoding


def _zone(ctx: click.Context, param: click.Parameter, name: str) -> tzinfo:
    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        close = get_close_matches(name.title(), available_timezones(), n=1)
        advice = f"did you mean {close[0]}?" if close else "give a name such as Europe/Berlin"
        raise click.BadParameter(f"there is no zone {name!r}; {advice}") from None


def _encoding(ctx: click.Context, param: click.Parameter, name: str) -> str:
    try:
        return text_encoding(name)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_OPTIONS = (
    click.option(
        "--zone",
        default="UTC",
        metavar="NAME",
        callback=_zone,
        help="The zone of stamps that name none (UTC).",
    ),
    click.option("--file-order", is_flag=True, help="Take rows as they stand, not in time order."),
    click.option("--skip-bad-rows", is_flag=True, help="Count rows that cannot be read, and go on."),
    click.option("--time-column", metavar="NAME", help="The column of time stamps."),
    click.option(
        "--time-format",
        metavar="FORMAT",
        help="Where the file does not show it: day-first, month-first or year-first; seconds, milliseconds, "
        "microseconds or nanoseconds since 1970; spreadsheet; or a pattern such as '%d/%m/%Y %H:%M'.",
    ),
    click.option(
        "--decimal-comma/--decimal-point",
        default=None,
        help="Where the file does not show it: numbers are written like 1.234,5, or like 1,234.5.",
    ),
    click.option(
        "--encoding", default="utf-8", metavar="NAME", callback=_encoding, help="The file's encoding (UTF-8)."
    ),
)


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, hands them to the command as `reading`, and reports a `DataError` as bad input."""

    @functools.wraps(command)
    def with_options(*args: Any, **given: Any) -> None:
        reading = ReadOptions(**{field.name: given.pop(field.name) for field in fields(ReadOptions)})
        try:
            command(*args, reading=reading, **given)
        except DataError as error:
            raise BadInput(str(error)) from None

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), with_options)
