"""Makes a definition stand alone: it gets the patches and types that it uses, from any file."""

import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Final

from baton.graph.annotations import NamedTypes
from baton.graph.expressions import read_expression, without_texts
from baton.graph.faults import Fault, Path, Place, ProgramError, nearest, printable
from baton.graph.files import Document, read_documents
from baton.graph.patches import OPERATORS, OWN, SHIPPED, read_patches
from baton.graph.reading import Reader
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches

_TYPES: Final = "types"
_CALL: Final = re.compile(
    rf"(\w++)[\s)]*+\(|({'|'.join(map(re.escape, sorted(OPERATORS, key=len, reverse=True)))})|\w+"
)
_GUESSES: Final = 10
_STEPS_SHOWN: Final = 4


@dataclass(eq=False)
class Unit:
    """A program or a library, with the libraries that it imports."""

    file: str
    data: dict[str, Value]
    imports: Sequence["Unit"] = ()
    content: bytes = b""
    digest: str = ""  # of a library and all that it imports

    @cached_property
    def document(self) -> Document:
        """A library from the cache has no positions until a fault needs them."""
        return next(read_documents(self.content, self.file))

    @cached_property
    def closure(self) -> list["Unit"]:
        """Itself, and each library that it leads to once, even if that is in two files."""
        imported = {each.digest or id(each): each for unit in self.imports for each in unit.closure}
        return [self, *imported.values()]

    def section(self, key: str) -> dict[str, Value]:
        return found if isinstance(found := self.data.get(key), dict) else {}

    def definers(self, key: str, name: str) -> list["Unit"]:
        return [unit for unit in self.closure if name in unit.section(key)]


@dataclass
class Linked:
    unit: Unit
    definition: dict[str, Value]
    faults: list[Fault] = field(default_factory=list)
    origins: dict[Path, tuple[Unit, Path]] = field(default_factory=dict)  # where its parts are written

    def locate(self, place: Place) -> tuple[str, int, int]:
        unit, path = self.unit, place.path
        for length in (3, 2):
            if place.path[:length] in self.origins:
                unit, start = self.origins[place.path[:length]]
                path = (*start, *place.path[length:])
                break
        return unit.file, *unit.document.locate(place._replace(path=path))

    def describe(self, fault: Fault, label: str = "") -> str:
        """It starts where a patch is used, and goes on to where that is defined."""
        inner = fault.place.inner
        steps = inner if len(inner) <= _STEPS_SHOWN else (inner[0], *inner[1 - _STEPS_SHOWN :])
        way = "".join(dict.fromkeys(f"; {self._step(place)}" for place in steps))
        return f"{self._position(fault.place)}: {label}{printable(fault.cause + way)}"

    def _position(self, place: Place) -> str:
        return ":".join(map(str, self.locate(place)))

    def _step(self, place: Place) -> str:
        root, name, *rest = place.path
        part = next((each for each in rest if isinstance(each, str)), None)
        if root == SHIPPED:
            return f"in the built-in patch '{name}'"
        what = "defined" if part is None else "declared" if part == "inputs" else f"in the patch '{name}'"
        return f"{what} at {self._position(place)}"

    def describe_all(self, faults: Iterable[Fault], label: str = "") -> list[str]:
        ordered = sorted(faults, key=lambda fault: self.locate(fault.place))
        return list(dict.fromkeys(self.describe(fault, label) for fault in ordered))


def link(unit: Unit, roots: Iterable[str] | None = None) -> Linked:
    """With the patches that its nodes lead to; or that the patches named by `roots` do."""
    definition = {key: value for key, value in unit.data.items() if key not in ("import", "instances")}
    linked = Linked(unit, definition)
    if not all(isinstance(definition.get(key, {}), dict) for key in (OWN, _TYPES)):
        return linked  # for the reader to refuse
    if len(unit.closure) == 1 and OWN not in definition:
        return linked
    patches = _gathered_patches(linked, _used_by(definition) if roots is None else dict.fromkeys(roots, True))
    declarations = [
        (each.get("inputs"), each.get("outputs")) for raw in patches.values() for each in _overloads(raw)
    ]
    named = _gathered_types(linked, [declarations, definition.get("params"), list(unit.section(_TYPES))])
    for key, found in ((OWN, patches), (_TYPES, named)):
        definition.pop(key, None)
        if found:
            definition[key] = found
    linked.faults += _hidings(linked)
    return linked


def _gathered_patches(linked: Linked, wanted: Mapping[str, bool]) -> dict[str, Value]:
    found, seen, left = {}, set[str](), list(wanted)
    unknown = (name for name, as_node in wanted.items() if _is_unknown(name, as_node, linked.unit))
    for name in islice(unknown, _GUESSES):
        if near := nearest(name, (each for unit in linked.unit.closure for each in unit.section(OWN))):
            left.append(near)  # so that the fault can suggest it
    while left:
        if (name := left.pop()) in seen:
            continue
        seen.add(name)
        if not (units := linked.unit.definers(OWN, name)):
            left += [
                each for patch in shipped_patches().get(name, ()) for each in _used_by({"nodes": patch.nodes})
            ]
            continue
        linked.origins[OWN, name] = units[0], (OWN, name)
        found[name] = units[0].data[OWN][name]
        if len(units) > 1:  # their overloads add up
            found[name] = []
            for unit in units:
                raw = unit.data[OWN][name]
                for index, each in enumerate(raw if isinstance(raw, list) else [raw]):
                    path = (OWN, name, index) if isinstance(raw, list) else (OWN, name)
                    linked.origins[OWN, name, len(found[name])] = unit, path
                    found[name].append(each)
        left += [each for raw in _overloads(found[name]) for each in _used_by(raw)]
    return dict(sorted(found.items()))


def _is_unknown(name: str, as_node: bool, unit: Unit) -> bool:
    if name in shipped_patches() or unit.definers(OWN, name):
        return False
    if as_node:
        return name not in LIBRARY.kinds
    return name.isidentifier() and not keyword.iskeyword(name) and f"{name}()" not in LIBRARY.operators


def _gathered_types(linked: Linked, mentions: Value) -> dict[str, Value]:
    found, left = {}, list(_texts(mentions))
    while left:
        if (name := left.pop()) in found or not (units := linked.unit.definers(_TYPES, name)):
            continue
        linked.origins[_TYPES, name] = units[0], (_TYPES, name)
        found[name] = units[0].data[_TYPES][name]
        left += _texts(found[name])
        for other in units[1:]:
            if other.data[_TYPES][name] != found[name]:
                line, column = other.document.locate(Place((_TYPES, name), on_key=True))
                cause = f"the type '{name:.60}' is defined in another way at {other.file}:{line}:{column}"
                linked.faults.append(Fault(Place((_TYPES, name), on_key=True), cause))
    return dict(sorted(found.items()))


def _hidings(linked: Linked) -> Iterator[Fault]:
    """A patch must not replace something built in for a library that knows nothing of that patch."""
    patches = linked.definition.get(OWN, {})
    for unit in linked.unit.closure[1:]:
        own = (each for name in patches for each in _overloads(unit.section(OWN).get(name)))
        for name, as_node in {name: how for raw in own for name, how in _used_by(raw).items()}.items():
            if name in patches and not unit.definers(OWN, name) and (as_node or not _extends(linked, name)):
                cause = f"this patch would replace the '{name}' that {unit.file} uses; rename it"
                yield Fault(Place((OWN, name), on_key=True), cause)


def _extends(linked: Linked, name: str) -> bool:
    """Whether it only supplies a function for structs."""
    try:
        named = NamedTypes(linked.definition.get(_TYPES, {}))
    except ProgramError:
        return True  # that is the fault to tell
    overloads = read_patches({name: linked.definition[OWN][name]}, named, Reader([]))[name]
    return all(patch.takes_struct for patch in overloads)


def _overloads(raw: Value) -> list[dict[str, Value]]:
    return [each for each in (raw if isinstance(raw, list) else [raw]) if isinstance(each, dict)]


def _used_by(graph: Mapping[str, Value]) -> dict[str, bool]:
    """The names that could be patches, and whether each is used as a node. Types are not known yet."""
    nodes = graph.get("nodes")
    called, placed = [], []
    for raw in nodes.values() if isinstance(nodes, dict) else ():
        if isinstance(raw, dict) and isinstance(name := raw.get("type"), str):
            placed.append(name)
            if kind := LIBRARY.kinds.get(name):
                placed += [str(raw.get("patch"))] if kind.body else []
                called += [getattr(kind, "operator", "")]
                texts = (str(raw.get(port.name)) for port in kind.inputs if port.read is read_expression)
                texts = (without_texts(text) if "'" in text or '"' in text else text for text in texts)
                called += [call[1] or call[2] or "" for text in texts for call in _CALL.finditer(text)]
    return dict.fromkeys(filter(None, called), False) | dict.fromkeys(placed, True)


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
