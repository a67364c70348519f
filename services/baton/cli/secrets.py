"""`baton secret`."""

import codecs
import sys
from pathlib import Path
from typing import Final

import click

from baton.cli.client_options import client_options, json_option
from baton.cli.errors import BadInput
from baton.cli.printing import print_json, print_table
from baton.graph.faults import listed
from baton.sdk.client import Client
from baton.sdk.plain import plain

_MOST_READ: Final = 2**20  # the gateway has the real limit


@click.group()
def secret() -> None:
    """Keep tokens, passwords and private URLs, which programs name as {secret.NAME}."""


@secret.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@click.argument("name")
@click.option("--file", type=click.Path(path_type=Path), help="Take the value from here, not standard input.")
@client_options
@json_option
def set_secret(name: str, file: Path | None, client: Client, as_json: bool) -> None:
    """Create or replace a secret. White space around its value is left out."""
    if click.get_current_context().args:  # which click's own message would repeat
        raise BadInput("give only the name, and the value on standard input or with --file")
    client.set_secret(name, _value(file))
    _report(name, "set", as_json)


def _value(file: Path | None) -> str:
    try:
        if file:
            with file.open("rb") as opened:
                data = opened.read(_MOST_READ)
        elif sys.stdin.isatty():
            data = click.prompt("Value", hide_input=True, err=True).encode()
        else:
            data = sys.stdin.buffer.read(_MOST_READ)
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        value = data.decode("utf-16" if is_wide else "utf-8-sig").strip()
    except OSError as error:
        raise BadInput(f"{file or 'standard input'}: {error.strerror}") from None
    except UnicodeError:
        value = "\0"
    if not value or "\0" in value:
        cause = "is not text in UTF-8" if value else "is empty"
        raise BadInput(f"{file or 'standard input'}: the value {cause}")
    return value


@secret.command()
@client_options
@json_option
def ls(client: Client, as_json: bool) -> None:
    """List the secrets, and the programs that name them. Nothing shows a value."""
    secrets = list(map(plain, client.secrets()))
    if as_json:
        print_json(secrets)
    elif secrets:
        rows = [
            (each["name"], each["set_time"], listed(each["programs"] or ["-"], most=5)) for each in secrets
        ]
        print_table([("NAME", "SET", "PROGRAMS"), *rows])
    else:
        click.echo("There are no secrets; add one with `baton secret set NAME`.")


@secret.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Even if programs name it. They wait until it is set again.")
@client_options
@json_option
def rm(name: str, force: bool, client: Client, as_json: bool) -> None:
    """Remove a secret."""
    client.remove_secret(name, force=force)
    _report(name, "removed", as_json)


def _report(name: str, outcome: str, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, "outcome": outcome})
    else:
        click.echo(f"{name}: {outcome}")
