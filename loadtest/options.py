"""The options of the tools that run the reference load."""

from collections.abc import Callable

import click

from loadtest.figures import json_option
from loadtest.reference import Load

POSITIVE = click.IntRange(min=1)


def load_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        json_option,
        click.option("--sync-always", is_flag=True, help="NATS writes each message through to the disk."),
        click.option("--seed", default=0, show_default=True),
        click.option("--feeds", type=POSITIVE, default=Load.feeds, show_default=True),
        click.option("--programs", type=POSITIVE, default=Load.programs, show_default=True),
    ):
        command = option(command)
    return command
