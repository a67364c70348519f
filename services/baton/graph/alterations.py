"""Says how one definition differs from another, as they are written. It compiles neither."""

import json
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

import msgspec

from baton.graph.faults import listed
from baton.graph.types import Value

_NAMED: Final = 3  # of each sort, in a summary
_VALUE_WIDTH: Final = 24


class Alterations(NamedTuple):
    added: list[str]
    removed: list[str]
    changed: list[str]
    keys: list[str]  # of the program, beside its nodes


def alterations(old: Value, new: Value) -> Alterations:
    before, after = old["nodes"], new["nodes"]
    return Alterations(
        [id for id in after if id not in before],
        [id for id in before if id not in after],
        [id for id in _differing(before, after) if id in before and id in after],
        [key for key in _differing(old, new) if key != "nodes"],
    )


def in_words(found: Alterations, old: Value, new: Value) -> str:
    """Such as `added slow; changed fast.n (20 to 30)`."""
    changed = list(_changes(found, old, new))
    if len(changed) > _NAMED:
        changed = [*found.changed, *found.keys]
    sorts = {"added": found.added, "removed": found.removed, "changed": changed}
    return "; ".join(f"{verb} {listed(names, most=_NAMED)}" for verb, names in sorts.items() if names)


def _changes(found: Alterations, old: Value, new: Value) -> Iterator[str]:
    for id in found.changed:
        before, after = old["nodes"][id], new["nodes"][id]
        yield from (f"{id}.{key}{_values(before, after, key)}" for key in _differing(before, after))
    for key in found.keys:
        before, after = (_parameters(each) if key == "params" else {} for each in (old, new))
        named = [f"{name}{_values(before, after, name)}" for name in _differing(before, after)]
        yield from named or [f"{key}{_values(old, new, key)}"]


def _parameters(definition: Value) -> dict[str, Value]:
    """The values of those that have one."""
    declared = (definition.get("params") or {}).items()
    return {name: each["default"] for name, each in declared if isinstance(each, dict) and "default" in each}


def _values(before: Value, after: Value, key: str) -> str:
    values = [each.get(key, "unset") for each in (before, after)]
    texts = [each if isinstance(each, str) and each else json.dumps(each) for each in values]
    is_brief = max(map(len, texts)) <= _VALUE_WIDTH and not any(isinstance(each, dict) for each in values)
    return " ({} to {})".format(*texts) if is_brief else ""


def _differing(before: Mapping[str, Value], after: Mapping[str, Value]) -> list[str]:
    return [
        key
        for key in {**after, **before}
        if key not in before or key not in after or not are_same(before[key], after[key])
    ]


def are_same(one: object, other: object) -> bool:
    """Python's own `==` takes 1, 1.0 and true for the same."""
    return msgspec.json.encode(one, order="sorted") == msgspec.json.encode(other, order="sorted")
