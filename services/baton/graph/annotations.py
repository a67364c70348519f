"""Types as users write them, and the declarations of parameters and of patches' inputs."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from baton.graph import limits, types
from baton.graph.faults import Path, Place, fault, suggest
from baton.graph.types import ANY, JSON, NOTHING, SCALARS, Scalar, Spread, Struct, Type, Value

# A setting takes it as it is written, such as 5m. Anywhere else it is a number of seconds.
DURATION: Final = Scalar("duration")
BUILT_IN: Final[Mapping[str, Type]] = {**SCALARS, ANY.name: ANY, DURATION.name: DURATION}
_DECLARING: Final = ("type", "default", "doc")


class Declared(NamedTuple):
    path: Path
    of: Type = ANY
    required: bool = True
    default: Value = None
    doc: str = ""


class NamedTypes:
    """The key `types`. Each is read when it is first needed, so their order is free."""

    def __init__(self, written: Value, root: str = "types") -> None:
        if not isinstance(written, dict):
            raise fault(Place((root,)), "'types' is a map from names to types, such as point: {x: number}")
        self._written, self._root = written, root
        self._known: dict[str, Type] = dict(BUILT_IN)
        self._open: list[str] = []
        for name in written:
            if name in BUILT_IN:
                raise fault(Place((root, name), on_key=True), f"'{name}' is a type already")
            self.read(name, (root, name))

    def read(self, raw: Value, path: Path) -> Type:
        if len(path) + len(self._open) > limits.NESTING:
            raise fault(Place(path), f"this type is nested more than {limits.NESTING} deep")
        of: Type
        if isinstance(raw, str):
            return self._named(raw, path)
        if isinstance(raw, list) and len(raw) == 1:
            of = Spread(self.read(raw[0], (*path, 0)))
        elif isinstance(raw, dict) and raw:
            of = Struct(tuple((name, self.read(field, (*path, name))) for name, field in raw.items()))
        else:
            cause = "a type is a name such as number, [number] for a spread, or {x: number} for a struct"
            raise fault(Place(path), f"{cause}; write a default as {{type: number, default: 5}}")
        if DURATION in types.parts(of):
            raise fault(Place(path), "a spread or struct cannot hold a duration; use a number of seconds")
        if of.size > limits.TYPE_SIZE or of.nesting > limits.NESTING:
            cause = f"this type has more than {limits.TYPE_SIZE:,} fields, or {limits.NESTING} levels"
            raise fault(Place(path), cause)
        return of

    def _named(self, name: str, path: Path) -> Type:
        if name in self._open:
            raise fault(Place(path), f"the type '{name:.60}' cannot hold itself")
        if name not in self._known:
            if name not in self._written:
                advice = suggest(name, [*BUILT_IN, *self._written], or_list="the types are")
                raise fault(Place(path), f"there is no type '{name:.60}'{advice}")
            self._open.append(name)
            self._known[name] = self.read(self._written[name], (self._root, name))
            self._open.pop()
        return self._known[name]

    def declared(self, raw: Value, path: Path) -> Declared:
        """A type alone, or a map with a `type`, `default` and `doc`."""
        if raw is None:
            return Declared(path)
        if not isinstance(raw, dict) or raw.keys().isdisjoint(_DECLARING):
            return Declared(path, self.read(raw, path))
        for key in raw.keys() - _DECLARING:
            advice = suggest(key, _DECLARING) or "; for a struct with such fields, write {type: {...}}"
            raise fault(Place((*path, key), on_key=True), f"a declaration has no key '{key:.60}'{advice}")
        of = self.read(raw.get("type", ANY.name), (*path, "type"))
        return Declared(path, of, "default" not in raw, raw.get("default"), str(raw.get("doc", "")))


def fit(declared: Type, given: Type) -> Type | None:
    """The type that `given` widens to as a `declared`, in which `any` is whatever is given there."""
    if declared == ANY:
        return given
    if given == ANY:  # as signatures are compared
        return None
    if isinstance(declared, Spread):
        item = fit(declared.item, types.item_of(given))
        return item and Spread(item)
    if isinstance(declared, Struct):
        names = [name for name, _ in declared.fields]
        others = dict(given.fields) if isinstance(given, Struct) else dict.fromkeys(names, given)
        if not (isinstance(given, Struct) or given == NOTHING) or others.keys() != set(names):
            return None
        fields = [(name, wide) for name, of in declared.fields if (wide := fit(of, others[name]))]
        return Struct(tuple(fields)) if len(fields) == len(names) else None
    return declared if types.widens(given, declared) else None


def is_loose(declared: Type, given: Type) -> bool:
    """Whether it fits only as json, or as a spread of one."""
    if given == NOTHING:
        return False
    as_json = types.innermost(declared) == JSON != types.innermost(given)
    return as_json or types.depth(declared) > types.depth(given)


def narrowest(signatures: Mapping[int, Sequence[Type]]) -> list[int]:
    """Those that no other is narrower than."""

    def within(one: Sequence[Type], other: Sequence[Type]) -> bool:
        return all(fit(wide, narrow) for narrow, wide in zip(one, other, strict=True))

    return [
        number
        for number, own in signatures.items()
        if not any(within(other, own) and not within(own, other) for other in signatures.values())
    ]
