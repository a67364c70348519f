"""Brings a fleet back from the parts of a backup.

From the first change to the last, the catalogue or the feed is *closed*: it takes no change or tick, and no
executor or gateway starts. So whatever an interrupted restore has left may be thrown away by the next.
"""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Final

from baton.protocol import deliveries, subjects
from baton.protocol.backups import Chunk, Part, Row, Snapshot, Summary
from baton.protocol.members import SILENCE_SECONDS
from baton.store import streams
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnusableError
from baton.store.fleet import Fleet
from baton.store.snapshots import PATIENCE_SECONDS, Upload

_CATALOGUE: Final = subjects.CATALOGUE_STREAM
_DELIVERY: Final = subjects.DELIVERY_STREAM
_FEED: Final = subjects.FEED_STREAM
_POLL_SECONDS: Final = 0.05


async def restore(
    connection: Connection, parts: Iterable[Part], replicas: int | None, *, small_blocks: bool = False
) -> Summary:
    """Raises UnusableError before it has changed anything."""
    if (replicas or 1) > 1 and streams.usual_replicas(connection) == 1:
        raise UnusableError(
            f"a lone server cannot keep {replicas} copies; give --replicas 1, or use a cluster"
        )
    await _dispensable_streams(connection)
    await _refuse_executors(connection)
    found = await _dispensable_streams(connection)  # again, as a tick may have been taken during that wait
    replicas = replicas or max(
        (info["config"]["num_replicas"] for info in found.values()),
        default=streams.usual_replicas(connection),
    )
    # The catalogue is kept, as a gateway that is running counts on its positions to rise.
    verb = "UPDATE" if _CATALOGUE in found else "CREATE"
    await connection.call(f"STREAM.{verb}.{_CATALOGUE}", **streams.closed_config(_CATALOGUE, replicas))
    await connection.call(f"STREAM.PURGE.{_CATALOGUE}")
    for name in streams.STREAMS.keys() - {_CATALOGUE}:
        await _remove(connection, name)
    await connection.call(f"STREAM.CREATE.{_DELIVERY}", **streams.closed_config(_DELIVERY, replicas))
    summary = await _load(connection, parts, replicas, small_blocks)
    for name in streams.STREAMS if replicas > 1 else ():
        await _wait_for_replicas(connection, name, replicas)
    # The feed comes last: a tick that it takes must never be thrown away.
    for name in (_DELIVERY, _CATALOGUE, _FEED):
        await connection.call(f"STREAM.UPDATE.{name}", **streams.config(name, replicas))
    return summary


async def _dispensable_streams(connection: Connection) -> dict[str, dict[str, Any]]:
    """Those that exist. Raises UnusableError if they hold a fleet's data."""
    found = {name: info for name in streams.STREAMS if (info := await streams.describe(connection, name))}
    if any(map(streams.is_half_restored, found.values())):
        return found
    for name, info in found.items():
        held = info["state"]["messages"]
        if name == _CATALOGUE and await connection.get(name, last_by_subj=subjects.ACCORD):
            held -= 1  # whoever starts first writes it
        if held:
            raise UnusableError(f"it already holds a fleet's data, in {name}, and a restore replaces nothing")
    return found


async def _refuse_executors(connection: Connection) -> None:
    """They would neither rehearse the restored history nor know their place in its feed."""
    heard: set[str] = set()
    await Fleet(connection).hear_members(lambda member: heard.add(member.id))
    await asyncio.sleep(SILENCE_SECONDS)
    if heard:
        raise UnusableError("executors are running on it; stop them, restore, and then start them again")


async def _remove(connection: Connection, name: str) -> None:
    try:
        await connection.call_once(f"STREAM.DELETE.{name}", PATIENCE_SECONDS, {})
    except StoreError as error:  # asked even of one that cannot be seen: a cluster may still be restoring it
        if error.code != streams.NO_SUCH_STREAM:
            raise


async def _load(connection: Connection, parts: Iterable[Part], replicas: int, small_blocks: bool) -> Summary:
    upload = None
    for part in parts:
        if upload and isinstance(part, Chunk):
            await upload.send(part.data)
            continue
        if upload:
            await upload.finish()
        upload = None
        if isinstance(part, Snapshot):
            config = streams.closed_config if part.stream == _FEED else streams.config
            upload = await Upload.begin(connection, part, config(part.stream, replicas), small_blocks)
        elif isinstance(part, Row):
            stream = _DELIVERY if part.subject.startswith(deliveries.PREFIX) else _CATALOGUE
            await connection.append(streams.restored_as(stream, part.subject), part.data)
        elif isinstance(part, Summary):
            return part
    raise StoreError("the backup ends too soon")


async def _wait_for_replicas(connection: Connection, name: str, replicas: int) -> None:
    """A cluster restores a stream on one server, and calls the others current before they have copied it.

    A consumer lands on any of them, and counts what that one holds.
    """
    messages = (await connection.call(f"STREAM.INFO.{name}"))["state"]["messages"]
    probe = {"ack_policy": "none", "num_replicas": 1, "mem_storage": True, "inactive_threshold": 10**9}
    held: dict[str, int] = {}
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (complete := sum(count >= messages for count in held.values())) < replicas:
        if time.monotonic() > deadline:
            raise StoreError(f"only {complete} of {replicas} servers have copied {name}; check the others")
        with suppress(StoreError):
            info = await connection.call(f"CONSUMER.CREATE.{name}", stream_name=name, config=probe)
            server, count = info["cluster"]["leader"], info["num_pending"]
            if count > held.get(server, -1):
                held[server], deadline = count, time.monotonic() + PATIENCE_SECONDS
        await asyncio.sleep(_POLL_SECONDS)
