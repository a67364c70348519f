"""The options of every command that speaks to NATS itself."""

import functools
import os
import re
import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import click

from baton.cli.errors import BadInput
from baton.graph.times import SECOND, parse_duration
from baton.store import PATIENCE_SECONDS
from baton.store.access import Access

Command = Callable[..., None]

FILE: Final = click.Path(exists=True, dir_okay=False, path_type=Path)
_CREDS: Final = re.compile(rb"BEGIN NATS USER JWT.*BEGIN USER NKEY SEED-+\s+SU[A-Z2-7]{56}\s", re.DOTALL)


def seconds(duration: str) -> float:
    return parse_duration(duration) / SECOND


def setting(flag: str, **how: Any) -> Callable[[Command], Command]:
    """An option that a variable can give too: `--nats-ca` is also BATON_NATS_CA."""
    variable = "BATON" + flag[1:].replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **how)


replicas_option: Final = setting(
    "--replicas",
    type=click.IntRange(1, 5),
    help="Copies of each stream that it creates: 3 on a cluster, else 1.",
)


def nats_options(*, required: bool) -> Callable[[Command], Command]:
    """The command gets `nats`, an `Access` unless there is no --nats, and `nats_wait` in seconds."""

    def decorate(command: Command) -> Command:
        @setting("--nats", metavar="URL", required=required, help="A NATS server, or several with commas.")
        @setting("--nats-user", metavar="NAME", help="Its password goes in BATON_NATS_PASSWORD.")
        @setting("--nats-creds", type=FILE, help="A NATS credentials file, in place of a user.")
        @setting("--nats-ca", type=FILE, help="Require TLS, and trust these PEM certificates.")
        @setting(
            "--nats-wait",
            type=seconds,
            metavar="TIME",
            default=f"{PATIENCE_SECONDS:g}s",
            help="How long to wait for NATS at the start.",
        )
        @functools.wraps(command)
        def with_access(
            nats: str | None,
            nats_user: str | None,
            nats_creds: Path | None,
            nats_ca: Path | None,
            **rest: Any,
        ) -> None:
            password = os.environ.get("BATON_NATS_PASSWORD", "").rstrip("\r\n") or None
            access = (
                None if nats is None else _checked(Access(nats, nats_user, password, nats_ca, nats_creds))
            )
            command(nats=access, **rest)

        return with_access

    return decorate


def _checked(access: Access) -> Access:
    if bool(access.user) != bool(access.password):
        raise BadInput("--nats-user (BATON_NATS_USER) and BATON_NATS_PASSWORD go together")
    if sum(map(bool, (access.user, access.creds, "@" in access.url))) > 1:
        raise BadInput("give only one of --nats-user, --nats-creds and credentials within --nats")
    if access.creds and not _CREDS.search(access.creds.read_bytes()):
        raise BadInput(f"{access.creds} is not a NATS credentials file, with a user's JWT and seed")
    try:
        access.client_options()
    except ssl.SSLError:
        raise BadInput(f"{access.ca} is not a file of PEM certificates") from None
    return access
