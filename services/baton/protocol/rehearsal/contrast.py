"""Finds the first place where two saved states of a program differ."""

from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import Final, NamedTuple

import msgspec

from baton.graph.types import Value
from baton.runtime.keys.pages import SavedKey, read_page, unpack_state

ABSENT: Final = "absent"
_SHOWN_LENGTH: Final = 200
_PARTS: Final = {"ports": "port", "memory": "state", "producer": "state"}


class Contrast(NamedTuple):
    node: str
    part: str
    stored: str
    computed: str
    key: str | None = None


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


def contrast_keys(stored: Value, computed: Value, nodes: Collection[str]) -> Iterator[Contrast | None]:
    """The same for a program with `each`, in short steps. Pages that were written alike are not opened."""
    their_pages, our_pages = stored["keys"]["pages"], computed["keys"]["pages"]
    alike = set(their_pages) & set(our_pages)
    theirs, ours = (
        (key for page in pages if page not in alike for key in read_page(page))
        for pages in (their_pages, our_pages)
    )
    for one, other in zip_longest(theirs, ours):
        if not one or not other or one.name != other.name:
            first = min(filter(None, (one, other)))
            states = ("running", ABSENT) if one is first else (ABSENT, "running")
            yield Contrast("", "status", *states, first.name)
        elif one != other and (found := contrast(_unpacked(one), _unpacked(other), nodes)):
            yield found._replace(key=one.name)
        yield None
    yield contrast(_but_pages(stored), _but_pages(computed), ())


def _but_pages(state: Value) -> Value:
    return state | {"keys": state["keys"] | {"pages": []}}


def _unpacked(key: SavedKey) -> Value:
    return unpack_state(key.state) | key._asdict() | {"state": None, "stale": list(key.stale)}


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
