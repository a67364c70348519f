"""The options that name a cycle. A command passes their values on to the client as they are."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

import click

_F = TypeVar("_F", bound=Callable[..., Any])


class _Count(click.IntRange):
    """It may have commas, as Baton prints it."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        digits: Any = str(value).replace(",", "")
        return super().convert(digits, param, ctx)


def _step(ctx: click.Context, param: click.Parameter, given: str | None) -> int | str | None:
    return int(given) if given and given.isdecimal() and len(given) < 10 else given


COUNT: Final = _Count(0, 2**62)
key_option: Final = click.option("--key", metavar="KEY", help="With `each`: only the cycles of this key.")
step_option: Final = click.option(
    "--step", metavar="N|NODE", callback=_step, help="Inside the cycle: after this step, or this node."
)


def cycle_options(command: _F) -> _F:
    """Gives the command `cycle`, `at` and `key`."""
    cycle = click.option("--cycle", type=COUNT, metavar="N", help="The cycle of this number, not the latest.")
    at = click.option(
        "--at", metavar="TIME", help="The last cycle up to then: 2024-03-01T14:30:00Z, or 10m for ago."
    )
    return cycle(at(key_option(command)))
