"""A package's producers, which the fleet of these tests has installed."""

import asyncio
import threading

import baton
from baton.nodes.external import Outside


@baton.producer(secrets=["token"])
def blocking_gauge(*, does: str, token: str = "") -> dict:
    if does == "hang":
        threading.Event().wait()
    if does == "fail":
        raise PermissionError(f"{token!r} is wrong")
    if does == "exit":
        raise SystemExit(3)
    return {"value": len(token)}


@baton.producer
async def waiting_gauge(outside: Outside, *, url: str) -> int:
    if not url.startswith("http"):
        raise asyncio.CancelledError
    return 2 * int(await outside.get(url))
