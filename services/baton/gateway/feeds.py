"""Stores messages on a feed subject, and tells who reads it."""

from collections.abc import Sequence
from typing import Final

from baton.compiler import compile_program
from baton.gateway.limits import MESSAGE_BYTES
from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid
from baton.gateway.tasks import off_loop
from baton.graph import limits, settings, wildcards
from baton.graph.faults import printable
from baton.graph.types import TEXT, Value
from baton.protocol import subjects
from baton.protocol.catalogue import Listing
from baton.protocol.entries import Entry
from baton.store import Store
from baton.store.errors import StoreError
from baton.v1 import baton_pb2 as pb

_IN_FLIGHT: Final = 500


async def push(store: Store, team: str, subject: str, messages: Sequence[bytes], key_field: str = "") -> None:
    _check(subject, wildcards.read_pattern if key_field else settings.subject)
    for number, message in enumerate(messages, 1):
        if len(message) > MESSAGE_BYTES:
            raise invalid(f"message {number:,} has {len(message):,} bytes; the limit is {MESSAGE_BYTES:,}")
    names = await off_loop(lambda: _filled(subject, messages, key_field)) if key_field else None
    for start in range(0, len(messages), _IN_FLIGHT):
        batch = slice(start, start + _IN_FLIGHT)
        to = [subjects.feed(team, name) for name in names[batch]] if names else subjects.feed(team, subject)
        try:
            await store.feed.publish(to, messages[batch])
        except StoreError as error:
            raise StoreError(f"{error}; some of the messages may have been stored") from None


def _filled(pattern: str, messages: Sequence[bytes], field: str) -> list[str]:
    names = []
    for number, message in enumerate(messages, 1):
        entry = Entry(0, 0, "", message)
        try:
            names.append(
                wildcards.fill(pattern, entry.read((field, TEXT.name)) if entry.has_fields() else None)
            )
        except ValueError as error:
            raise invalid(f"message {number:,}: {error}") from None
    return names


async def readers(listings: Listings, subject: str) -> list[pb.Reader]:
    _check(subject, wildcards.read_pattern)
    everything = await listings.all()
    return await off_loop(lambda: [reader for each in everything if (reader := _reader(each, subject))])


def _reader(listing: Listing, subject: str) -> pb.Reader | None:
    if not _may_read(listing.definition, subject):
        return None
    compiled = compile_program(listing.definition)
    program = compiled.program
    if not (feeds := [feed for feed in compiled.feeds if wildcards.matches(feed.subject, subject)]):
        return None
    reader = pb.Reader(name=listing.name, clock=program.clock)
    for feed in feeds:
        reader.feeds.add(node=feed.node, field=feed.field, of=feed.of.name)
        own = program.nodes[feed.node].settings
        in_subject = own.get("key_word") and not wildcards.is_pattern(subject)
        if program.each and not (own.get("shared") or in_subject):
            reader.key_field = program.each.field
    return reader


def _may_read(definition: Value, subject: str) -> bool:
    """It spares compiling most programs."""
    if "params" in definition or "patches" in definition:
        return True
    written = (node.get("subject") for node in definition["nodes"].values())
    return any(each is not None and wildcards.matches(str(each), subject) for each in written)


def _check(subject: str, read: settings.Reader) -> None:
    try:
        read(subject)
    except ValueError as error:
        raise invalid(f"'{printable(subject[: limits.NAME_LENGTH])}' is no subject: {error}") from None
