"""An envelope as bytes: the number of its format, and then msgpack.

A stage seals it in the format of the command that gave it its revision, which every release of the fleet
can read. So checkpoints and parcels carry envelopes as they are, and all copies of a stage agree on them.
"""

from typing import Final, get_args

import msgspec
from msgspec.structs import replace

from baton.graph.types import Value
from baton.protocol.codec import FormatError
from baton.protocol.migrations import converter, newest
from baton.protocol.node_states import MigrationError, Stranded, convert_nodes
from baton.runtime.envelopes import Edit, Envelope

_BY_TAG: Final = {each.__struct_config__.tag: each for each in get_args(Envelope)}
_pack: Final = msgspec.msgpack.Encoder().encode
_unpack: Final = msgspec.msgpack.Decoder().decode
_read: Final = msgspec.msgpack.Decoder(Envelope).decode


def seal(envelope: Envelope, format: int) -> bytes:
    packed = _pack(envelope)
    if down := converter(type(envelope), format, "down"):
        packed = _pack(down(_unpack(packed)))
    return format.to_bytes() + packed


def unseal(sealed: bytes) -> tuple[Envelope, int]:
    """With the format that it came in, which the nodes that an edit moves are still in."""
    format, packed = sealed[0], sealed[1:]
    if format > newest():
        raise FormatError(f"an envelope has format {format}; this release reads up to {newest()}")
    if format == newest() or not any(converter(of, format, "up") for of in _BY_TAG.values()):
        envelope: Envelope = _read(packed)
        return envelope, format
    fields = _unpack(packed)
    up = converter(of := _BY_TAG[fields[0]], format, "up")
    return msgspec.convert(up(fields) if up else fields, of), format


def converted(edit: Edit, definition: Value, origin: int, target: int) -> Edit:
    """With the nodes that it moves in another format. `definition` is the one that it brings.

    A node that cannot be brought up raises here, so that its stage halts before it has taken the edit.
    """

    def convert(nodes: dict[str, Value]) -> Value:
        nodes = dict(nodes)
        convert_nodes({"definition": definition, "state": {"nodes": nodes}}, origin, target, newest())
        for node in nodes.values():
            if isinstance(node, Stranded) and target == newest():
                raise MigrationError(node["because"])
        return nodes

    return replace(edit, moved=[(key, convert(nodes)) for key, nodes in edit.moved])
