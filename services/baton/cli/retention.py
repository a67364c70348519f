"""`baton retention`."""

import re
from fractions import Fraction
from typing import Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.printing import print_json, print_table
from baton.graph.times import SECOND, format_duration, parse_duration
from baton.sdk.client import Client
from baton.sdk.plain import plain

_UNITS: Final = {
    "TiB": 2**40,
    "GiB": 2**30,
    "MiB": 2**20,
    "KiB": 2**10,
    "TB": 10**12,
    "GB": 10**9,
    "MB": 10**6,
    "kB": 10**3,
    "B": 1,
}
_SIZE: Final = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?) ?([a-z]+)")


def _seconds(text: str) -> int:
    seconds, rest = divmod(parse_duration(text), SECOND)
    if rest:
        raise ValueError("give a whole number of seconds")
    return seconds


def _bytes(text: str) -> int:
    match = _SIZE.fullmatch(text.strip().lower())
    for unit, size in _UNITS.items():
        if match and match[2] == unit.lower():
            return int(Fraction(match[1]) * size)
    raise ValueError("a size is a number and a unit, such as 500MiB, 10GiB or 2TB")


def _size(bytes: int) -> str:
    unit = max((unit for unit, size in _UNITS.items() if bytes % size == 0), key=_UNITS.__getitem__)
    return f"{bytes // _UNITS[unit]}{unit}"


@click.command()
@click.option("--feed", "feed_seconds", type=_seconds, metavar="AGE", help="Of ticks, such as 7d.")
@click.option("--feed-size", "feed_bytes", type=_bytes, metavar="SIZE", help="Of all ticks, such as 10GiB.")
@click.option("--outputs", "output_seconds", type=_seconds, metavar="AGE", help="Of outputs, such as 30d.")
@click.option("--outputs-size", "output_bytes", type=_bytes, metavar="SIZE", help="Of all outputs.")
@client_options
@json_option
def retention(client: Client, as_json: bool, **bounds: int | None) -> None:
    """Show or change how long ticks and outputs are kept. They are removed once they pass either bound.

    A lower bound takes effect within seconds. Ticks that a running program has yet to read always stay.
    """
    changes = any(bound is not None for bound in bounds.values())
    kept = client.set_retention(**bounds) if changes else client.retention()
    if as_json:
        print_json(plain(kept))
        return
    print_table(
        [
            ("", "AGE", "SIZE"),
            ("feed", format_duration(kept.feed_seconds * SECOND), _size(kept.feed_bytes)),
            ("outputs", format_duration(kept.output_seconds * SECOND), _size(kept.output_bytes)),
        ]
    )
