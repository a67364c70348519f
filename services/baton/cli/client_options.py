"""The options of every command that talks to a gateway."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final

import click

from baton.cli.errors import BadInput, Failure
from baton.cli.local.discovery import find_local_fleet
from baton.sdk import errors
from baton.sdk.client import Client

json_option: Final = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")

_OPTIONS: Final = (
    click.option(
        "--server",
        metavar="HOST:PORT",
        envvar="BATON_SERVER",
        show_envvar=True,
        help="The gateway, if it is not that of `baton up`.",
    ),
    click.option("--token", metavar="TOKEN", envvar="BATON_TOKEN", show_envvar=True, help="Its token."),
    click.option(
        "--ca",
        type=click.Path(dir_okay=False, path_type=Path),
        envvar="BATON_CA",
        show_envvar=True,
        help="Use TLS, and trust the certificates in this PEM file.",
    ),
    click.option(
        "--insecure",
        is_flag=True,
        envvar="BATON_INSECURE",
        show_envvar=True,
        help="Send the token to another host without TLS.",
    ),
)


def client_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, hands the command an open `client`, and reports its errors with what to do."""

    @functools.wraps(command)
    def with_client(
        *args: Any, server: str | None, token: str | None, ca: Path | None, insecure: bool, **given: Any
    ) -> None:
        try:
            with Client(*find_access(server, token), ca=ca if server else None, insecure=insecure) as client:
                command(*args, client=client, **given)
        except (errors.InvalidInputError, errors.NotFoundError) as error:
            raise BadInput(str(error)) from None
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object!a} is not valid text") from None
        except errors.TokenError as error:
            raise Failure(f"{error}; check --token or BATON_TOKEN") from None
        except errors.UnreachableError as error:
            if client.uses_tls:
                advice = "TLS was used: --ca names a private authority, and --insecure allows plain text"
            else:
                advice = "`baton up` starts a fleet here, and a gateway that serves TLS needs --ca"
            raise Failure(f"{error}\nCheck --server or BATON_SERVER. {advice}.") from None
        except errors.BatonError as error:
            raise Failure(str(error)) from None

    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(_OPTIONS), with_client)


def find_access(server: str | None, token: str | None) -> tuple[str, str]:
    if server and token:
        return server, token
    if local := find_local_fleet(server):  # its token goes to no other server
        return local.gateway, token or local.token
    if server:
        raise errors.InvalidInputError(f"there is no token for {server}; give --token, or set BATON_TOKEN")
    raise errors.BatonError(
        "no fleet is running here; start one with `baton up`, or set BATON_SERVER and BATON_TOKEN"
    )
