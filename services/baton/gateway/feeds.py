"""Stores messages on a feed subject, and tells who reads it."""

from collections.abc import Sequence
from typing import Final

import msgspec

from baton.compiler import compile_program
from baton.gateway.limits import MESSAGE_BYTES
from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid
from baton.gateway.tasks import off_loop
from baton.graph import limits, settings
from baton.graph.faults import printable
from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.store import Store
from baton.store.errors import StoreError
from baton.v1 import baton_pb2 as pb

_IN_FLIGHT: Final = 500


async def push(store: Store, team: str, subject: str, messages: Sequence[bytes]) -> None:
    _check(subject)
    for number, message in enumerate(messages, 1):
        if len(message) > MESSAGE_BYTES:
            raise invalid(f"message {number:,} has {len(message):,} bytes; the limit is {MESSAGE_BYTES:,}")
    for start in range(0, len(messages), _IN_FLIGHT):
        try:
            await store.feed.publish(subjects.feed(team, subject), messages[start : start + _IN_FLIGHT])
        except StoreError as error:
            raise StoreError(f"{error}; some of the messages may have been stored") from None


async def readers(listings: Listings, subject: str) -> list[pb.Reader]:
    _check(subject)
    everything = await listings.all()
    return await off_loop(lambda: [reader for each in everything if (reader := _reader(each, subject))])


def _reader(listing: Listing, subject: str) -> pb.Reader | None:
    # Searching the text spares compiling most programs.
    if msgspec.json.encode(subject)[1:-1] not in msgspec.json.encode(listing.definition):
        return None
    compiled = compile_program(listing.definition)
    feeds = [
        pb.Feed(node=feed.node, field=feed.field, of=feed.of.name)
        for feed in compiled.feeds
        if feed.subject == subject
    ]
    return pb.Reader(name=listing.name, clock=compiled.program.clock, feeds=feeds) if feeds else None


def _check(subject: str) -> None:
    try:
        settings.subject(subject)
    except ValueError as error:
        raise invalid(f"'{printable(subject[: limits.NAME_LENGTH])}' is no subject: {error}") from None
