"""Finds the first place where two saved states of a program differ."""

from collections.abc import Iterable
from typing import Final, NamedTuple

import msgspec

from baton.graph.types import Value

ABSENT: Final = "absent"
_SHOWN_LENGTH: Final = 200
_PARTS: Final = {"ports": "port", "memory": "state", "producer": "state"}


class Contrast(NamedTuple):
    node: str
    part: str
    stored: str
    computed: str


def contrast(stored: Value, computed: Value, nodes: Iterable[str]) -> Contrast | None:
    """With `nodes` in the order of running, it names the cause and not what follows from it."""
    if msgspec.msgpack.encode(stored) == msgspec.msgpack.encode(computed):
        return None
    for node in nodes:
        if found := _first(stored["nodes"].get(node), computed["nodes"].get(node), ()):
            (kind, *path), *values = found if found[0] else (("state",), *found[1:])
            return Contrast(node, f"{_PARTS.get(kind, kind)} {'.'.join(path)}".strip(), *values)
    found = _first(stored, computed, ())
    return Contrast("", ".".join(found[0]), *found[1:]) if found else None


def _first(stored: Value, computed: Value, path: tuple[str, ...]) -> tuple[tuple[str, ...], str, str] | None:
    if type(stored) is type(computed) is dict:
        # Ports first, and those that users can wire before a node's own.
        keys = sorted(stored | computed, key=lambda key: (key != "ports", key.startswith("_")))
        pairs: Iterable[tuple[object, Value, Value]] = (
            (key, stored.get(key), computed.get(key)) for key in keys
        )
    elif type(stored) is type(computed) is list and len(stored) == len(computed):
        pairs = zip(range(len(stored)), stored, computed, strict=True)
    else:
        return None if repr(stored) == repr(computed) else (path, _json(stored), _json(computed))
    return next(filter(None, (_first(one, other, (*path, str(key))) for key, one, other in pairs)), None)


def _json(value: Value) -> str:
    return ABSENT if value is None else shown(msgspec.json.encode(value))


def shown(json: bytes) -> str:
    text = json.decode()
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…"
