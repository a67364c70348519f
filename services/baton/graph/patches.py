"""Patches as they are defined: their ports, and their nodes still as plain data."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import msgpack

from baton.graph import types
from baton.graph.annotations import DURATION, Declared, NamedTypes
from baton.graph.faults import Path, Place, fault, listed
from baton.graph.program import ID, STAGE, naming_rule
from baton.graph.reading import Reader
from baton.graph.types import ANY, Struct, Type, Value

OWN: Final = "patches"
SHIPPED: Final = "shipped"  # what the paths of the patches that come with Baton start with
OVERLOADS: Final = 100
OPERATORS: Final = (*"+-*/%&|^~<>", "//", "**", "<<", ">>", "<=", ">=", "==", "!=")
_KEYS: Final = ["inputs", "nodes", "outputs", "doc", "example"]
_OUTLET_KEYS: Final = frozenset(("from", "type", "doc"))


class Outlet(NamedTuple):
    path: Path  # of `written`
    written: Value
    of: Type = ANY
    doc: str = ""


@dataclass(frozen=True, eq=False)
class Patch:
    name: str
    path: Path
    inputs: Mapping[str, Declared]
    nodes: Mapping[str, Value]
    outputs: Mapping[str, Outlet]
    doc: str = ""
    example: str = ""

    @property
    def is_shipped(self) -> bool:
        return self.path[0] == SHIPPED

    @property
    def takes_struct(self) -> bool:
        return any(isinstance(types.innermost(each.of), Struct) for each in self.inputs.values())

    @cached_property
    def packed(self) -> bytes:
        parts = [self.nodes, [each.written for each in self.outputs.values()], list(self.inputs)]
        return bytes(msgpack.packb([*parts, [each.default for each in self.inputs.values()]], default=str))

    @property
    def signature(self) -> str:
        return f"({', '.join(f'{name}: {each.of}' for name, each in self.inputs.items())})"


Patches = Mapping[str, tuple[Patch, ...]]  # each name's overloads; none if they are broken


def signatures(patches: Iterable[Patch], last: str = "or") -> str:
    return listed((patch.signature for patch in patches), last, most=5)


def read_patches(written: Value, named: NamedTypes, reader: Reader, root: str = OWN) -> Patches:
    if not isinstance(written, dict):
        reader.note(Place((root,)), "'patches' is a map from names to patches")
        return {}
    found = {}
    for name, raw in written.items():
        before = len(reader.faults)
        overloads = None if reader.is_full else reader.attempt(_overloads, name, raw, root, named, reader)
        found[name] = overloads if overloads and len(reader.faults) == before else ()
    return found


def _overloads(name: str, raw: Value, root: str, named: NamedTypes, reader: Reader) -> tuple[Patch, ...]:
    path = (root, name)
    if name not in OPERATORS and not ID.fullmatch(name):
        rule = naming_rule("a patch's name", name, "_", ID)
        operators = f"; or it is one of {' '.join(OPERATORS)}"
        raise fault(Place(path, on_key=True), rule if re.search(r"\w", name) else rule + operators)
    if not isinstance(raw, list):
        return (_patch(name, raw, path, named, reader),)
    if not 0 < len(raw) <= OVERLOADS:
        raise fault(Place(path, on_key=True), f"a patch has from 1 to {OVERLOADS} overloads")
    overloads = tuple(_patch(name, each, (*path, index), named, reader) for index, each in enumerate(raw))
    seen: dict[object, Patch] = {}
    for patch in overloads:
        by_name = {port: _unordered(each.of) for port, each in patch.inputs.items()}
        for signature in (tuple(by_name.values()), frozenset(by_name.items())):
            if (other := seen.setdefault(signature, patch)) is not patch:
                cause = (
                    f"'{name}' is defined twice for the same types, as {other.signature} and "
                    f"{patch.signature}; overloads must differ in their inputs' types, not only in names"
                )
                raise fault(Place(patch.path, inner=(Place(other.path),)), cause)
    return overloads


def _unordered(of: Type) -> object:
    if isinstance(of, Struct):
        return frozenset((name, _unordered(field)) for name, field in of.fields)
    return tuple(map(_unordered, types.parts(of))) or of


def _patch(name: str, raw: Value, path: Path, named: NamedTypes, reader: Reader) -> Patch:
    if not isinstance(raw, dict):
        raise fault(Place(path), "a patch is a map with inputs, nodes and outputs")
    reader.refuse_unknown(raw, path, _KEYS, f"the patch '{name}'")
    nodes, outputs = raw.get("nodes", {}), raw.get("outputs", {})
    if not isinstance(nodes, dict):
        raise fault(Place((*path, "nodes")), "a patch's nodes are a map from ids to nodes")
    if not isinstance(outputs, dict):
        raise fault(Place((*path, "outputs")), "a patch's outputs are a map, such as {value: $mix}")
    if not (nodes or outputs or (*path, "nodes") in reader.misspelt):
        raise fault(Place(path, on_key=True), f"the patch '{name}' needs nodes or outputs")
    inputs = _inputs(raw.get("inputs", []), (*path, "inputs"), named, reader)
    for id in inputs.keys() & nodes.keys():
        reader.note(Place((*path, "nodes", id), on_key=True), f"'{id}' is both an input and a node here")
    outlets = {port: _outlet(each, (*path, "outputs", port), named, reader) for port, each in outputs.items()}
    patch = Patch(name, path, inputs, nodes, outlets, str(raw.get("doc", "")), str(raw.get("example", "")))
    if name in OPERATORS:
        counts = (1,) if name == "~" else (1, 2) if name in "+-" else (2,)
        if len(inputs) not in counts or len(outlets) != 1 or not patch.takes_struct:
            cause = f"{listed(map(str, counts), 'or')} input(s), of which one is declared as a struct"
            raise fault(Place(path, on_key=True), f"the operator '{name}' needs one output, and {cause}")
    return patch


def _inputs(raw: Value, path: Path, named: NamedTypes, reader: Reader) -> dict[str, Declared]:
    if isinstance(raw, dict):
        found = {name: named.declared(each, (*path, name)) for name, each in raw.items()}
    elif isinstance(raw, list) and all(isinstance(name, str) for name in raw):
        found = {}
        for index, name in enumerate(raw):
            if found.setdefault(name, declared := Declared((*path, index))) is not declared:
                raise fault(Place(declared.path), f"the input '{name:.60}' is repeated")
    else:
        raise fault(Place(path), "a patch's inputs are a list of names, or a map from names to types")
    for name, declared in found.items():
        reader.check_id(name, declared.path, "an input's name")
        if name in ("type", STAGE.name):
            reader.note(
                Place(declared.path, on_key=True), f"every node has the key '{name}'; rename this input"
            )
    return found


def _outlet(raw: Value, path: Path, named: NamedTypes, reader: Reader) -> Outlet:
    reader.check_id(str(path[-1]), path, "an output's name")
    if not (isinstance(raw, dict) and "from" in raw and raw.keys() <= _OUTLET_KEYS):
        return Outlet(path, raw)
    of = named.read(raw.get("type", ANY.name), (*path, "type"))
    if of == DURATION:
        raise fault(Place((*path, "type")), "an output cannot be a duration; give a number of seconds")
    return Outlet((*path, "from"), raw["from"], of, str(raw.get("doc", "")))
