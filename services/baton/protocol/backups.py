"""What a backup is made of, and how its catalogue is brought into line with its feed."""

from typing import Any

import msgspec

from baton.protocol.catalogue import Command, Listing
from baton.protocol.directory import Directory


class Snapshot(msgspec.Struct, frozen=True, tag=True):
    """The chunks that follow are JetStream's own snapshot of this stream."""

    stream: str
    state: dict[str, Any]


class Chunk(msgspec.Struct, frozen=True, tag=True):
    data: bytes


class Row(msgspec.Struct, frozen=True, tag=True):
    """A message of the catalogue or of `BATON_DELIVERY`. It replaces any earlier one on its subject."""

    subject: str
    data: bytes


class Summary(msgspec.Struct, frozen=True, tag=True):
    """The last part."""

    programs: int
    feed_messages: int
    taken_at: int  # every tick and change that was stored before then is in the backup


Part = Snapshot | Chunk | Row | Summary


def rolled_forward(listing: Listing | None, command: Command, lane: int) -> Listing | None:
    """The listing that sent a command, from the one before it. None if the command changes nothing."""
    if listing.number >= command.number if listing else command.action != "submit":
        return None
    action, definition = command.action, command.definition
    if listing and action not in ("submit", "remove"):
        definition = listing.definition
    paused = action == "pause" or (action == "submit" and listing is not None and listing.paused)
    identity = command.team, command.name, next(iter(command.stages.values()), lane), command.uid
    is_sent = not command.stage  # the first stage's command is sent last
    rolled = Listing(
        *identity, command.number, action, command.revision, definition, paused, is_sent, command.stages
    )
    if listing and action not in ("submit", "remove"):
        return msgspec.structs.replace(rolled, origin=listing.origin, weights=listing.weights)
    return rolled


def opened_by(directory: Directory, position: int) -> Directory:
    """A lane that opened after the feed's end would pass over its first commands."""
    lanes = {
        lane: msgspec.structs.replace(entry, opened_at=min(entry.opened_at, position))
        for lane, entry in directory.lanes.items()
    }
    return msgspec.structs.replace(directory, lanes=lanes)
