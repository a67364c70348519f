"""Finds the fleet that a command or a script means."""

import os
from pathlib import Path
from typing import Any

import click

from baton.cli.client_options import find_access
from baton.sdk.async_client import AsyncClient
from baton.sdk.client import Client


def connect() -> Client:
    """A client of the fleet that `baton ls` would reach: that of BATON_SERVER, or else of `baton up`."""
    return Client(**_from_environment())


def connect_async() -> AsyncClient:
    """As `connect`, for asyncio."""
    return AsyncClient(**_from_environment())


def _from_environment() -> dict[str, Any]:
    named, ca = os.getenv("BATON_SERVER"), os.getenv("BATON_CA")
    server, token = find_access(named, os.getenv("BATON_TOKEN"))
    insecure = click.BOOL(os.getenv("BATON_INSECURE") or False)
    return {"server": server, "token": token, "ca": Path(ca) if ca and named else None, "insecure": insecure}
