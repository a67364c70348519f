"""Finds the cycle that a request names, and gives its table as a message."""

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid, not_found
from baton.graph.times import EARLIEST, LATEST
from baton.graph.types import Value
from baton.history.errors import NoSuchCycleError
from baton.history.past import Past
from baton.runtime.moments import Moment
from baton.store import Store
from baton.v1 import history_pb2 as pb


async def past_of(store: Store, listings: Listings, name: str, uid: str = "") -> Past:
    listing = await listings.require(name)
    if uid and uid != listing.uid:
        raise not_found(f"the program '{name}' has been removed, and created again since")
    return await Past.open(store, listing)


def micros(stamp: Timestamp) -> int:
    if not EARLIEST <= (time := stamp.seconds * 10**6 + stamp.nanos // 1000) <= LATEST:
        raise invalid("a time lies between the years 1 and 9999")
    return time


def key_of(choice: pb.CycleChoice) -> str | None:
    return choice.key if choice.HasField("key") else None


def step_of(choice: pb.CycleChoice) -> int | str | None:
    """A number, or a node's id."""
    return getattr(choice, field) if (field := choice.WhichOneof("step")) else None


async def moment_of(past: Past, choice: pb.CycleChoice) -> Moment:
    key = key_of(choice)
    match choice.WhichOneof("which"):
        case "cycle":
            return await past.moment(cycle=choice.cycle, key=key)
        case "at":
            return await past.moment(at=micros(choice.at), key=key)
        case "after":
            number = choice.after + 1 if key is None else await past.first(cycle=choice.after + 1, key=key)
            if number is None:
                raise NoSuchCycleError(f"that key has had no cycle since {choice.after:,}")
            return await past.moment(cycle=number)
    return await past.moment(key=key)


def table_message(past: Past, moment: Moment, nodes: dict[str, dict[str, Value]]) -> pb.Table:
    """The caller sets `step`, `step_node` and `paused_by`."""
    table = pb.Table(
        cycle=moment.number,
        nodes_json=msgspec.json.encode(nodes).decode(),
        program=past.listing.name,
        uid=past.listing.uid,
        revision=moment.revision,
        key=moment.key,
        steps=len(moment.compiled.shape.layout.ports),
        silent=moment.silent,
        doubts=moment.doubts,
    )
    table.time.FromMicroseconds(moment.time)
    return table
