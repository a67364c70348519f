"""Reads and changes the fleet's bounds on its feed and outputs."""

from typing import Final

from msgspec.structs import asdict, replace

from baton.gateway.refusals import invalid
from baton.store import Store
from baton.v1 import baton_pb2 as pb

_RANGES: Final = {"seconds": (3, 100 * 365 * 24 * 60 * 60), "bytes": (2**20, 2**60)}


async def read(store: Store) -> pb.Retention:
    return pb.Retention(**asdict((await store.accord.read()).retention))


async def change(store: Store, request: pb.SetRetentionRequest) -> pb.Retention:
    given = {field.name: value for field, value in request.ListFields()}
    for name, value in given.items():
        least, most = _RANGES[name.rpartition("_")[2]]
        if not least <= value <= most:
            raise invalid(f"{name} is {value:,}; it must be from {least:,} to {most:,}")
    accord = await store.accord.change(lambda old: replace(old, retention=replace(old.retention, **given)))
    return pb.Retention(**asdict(accord.retention))
