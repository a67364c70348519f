"""A program, read from plain data: its keys, its nodes and their settings."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Final, NamedTuple, TypeVar

import msgpack

from baton.graph import limits, settings
from baton.graph.bodies import Body
from baton.graph.each import Each, read_each
from baton.graph.faults import Fault, Path, Place, ProgramError, fault, nearest, suggest
from baton.graph.inputs import Scope
from baton.graph.kinds import Kind, Setting, SettingError, Settings
from baton.graph.storable import require_room, wide_ints
from baton.graph.terms import Term
from baton.graph.types import Value

NAME: Final = re.compile(r"[a-z][a-z0-9-]*")
_ID: Final = re.compile(r"[a-z][a-z0-9_]*")
_STAGE: Final = re.compile(r"[a-z][a-z0-9_-]*")
_T = TypeVar("_T")
_SHARED_BYTES: Final = 256  # the largest node that is read once for all programs that have it
_SHARED_AMONG: Final = 100  # and the most nodes beside it


def _name(raw: Value) -> str:
    if not isinstance(raw, str) or not NAME.fullmatch(raw) or len(raw) > limits.NAME_LENGTH:
        raise ValueError(_naming_rule("a name", raw if isinstance(raw, str) else "", "-", NAME))
    return raw


def _naming_rule(what: str, given: str, joiner: str, pattern: re.Pattern[str]) -> str:
    rule = (
        f"{what} is up to {limits.NAME_LENGTH} small letters, digits and {joiner}, and starts with a letter"
    )
    mended = re.sub(r"[^a-z0-9]+", joiner, given.lower())[: limits.NAME_LENGTH]
    return f"{rule}; did you mean '{mended}'?" if pattern.fullmatch(mended) else rule


def _stage(raw: Value) -> str:
    if not isinstance(raw, str) or not _STAGE.fullmatch(raw) or len(raw) > limits.NAME_LENGTH:
        raise ValueError(_naming_rule("a stage's name", raw if isinstance(raw, str) else "", "_", _STAGE))
    return raw


# Each is a field of Program too.
PROGRAM_KEYS: Final = (
    Setting("name", "What the fleet knows it by.", _name, required=True),
    Setting("trigger", "When a group of producers cycles.", settings.one_of("all", "any")),
    Setting("clock", "Where a tick's time comes from.", settings.one_of("wall", "data"), "wall"),
    Setting("on_error", "What a node's error does.", settings.one_of("skip", "pause"), "skip"),
    Setting("each", "The field or column for each value of which the graph runs.", read_each),
)
STAGE: Final = Setting("stage", "The stage of a pipeline that the node is in.", _stage)


class Outline(NamedTuple):
    """A node without its literals. Programs whose nodes have equal outlines have one *shape*."""

    id: str
    kind: Kind | None  # None for a node too broken to check against
    inputs: tuple[tuple[str, Term], ...] = ()
    settings: tuple[tuple[str, Value], ...] = ()  # those that shape
    input_places: tuple[int, ...] = ()
    functions: Any = None  # the patches that its operators and functions may stand for
    body: Body | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """Programs share equal nodes, so nothing in one may be changed."""

    outline: Outline
    settings: Settings
    literals: list[Value]
    places: list[Place]
    stage: str | None = None
    body: Mapping[str, "Node"] = field(default_factory=dict)  # the nodes of its outline's body

    @property
    def terms(self) -> int:
        return len(self.literals) + len(self.places) - 1

    def same_as(self, other: "Node") -> bool:
        """Whether an edit from one to the other keeps the node's state."""
        return (self.outline, self.settings, self.literals) == (other.outline, other.settings, other.literals)


@dataclass(frozen=True, slots=True)
class Program:
    name: str
    trigger: str | None
    clock: str
    on_error: str
    each: Each | None
    nodes: Mapping[str, Node]  # by id, sorted
    definition: Value

    @property
    def stages(self) -> dict[str, str]:
        """The stage of each node that names one."""
        return {id: node.stage for id, node in self.nodes.items() if node.stage}


def read_program(definition: Value, kinds: Mapping[str, Kind]) -> tuple[Program, list[Fault]]:
    """The program as far as it can be read, so that the checks that follow find the remaining faults."""
    if not isinstance(definition, dict):
        raise fault(Place(), "a program is a map with a name and nodes; put --- between programs")
    require_room(definition)  # before the work of reading it
    reader = _Reader(kinds)
    reader.refuse_unknown(definition, (), [*(key.name for key in PROGRAM_KEYS), "nodes"], "a program")
    keys = reader.settings(definition, (), PROGRAM_KEYS, "the program")
    if "trigger" in definition or ("trigger",) in reader.misspelt:
        keys["trigger"] = keys["trigger"] or "any"  # a bad one is a fault already; it is not missing too
    nodes: dict[str, Node] = {}
    if "nodes" in definition or ("nodes",) not in reader.misspelt:
        nodes = reader.attempt(reader.nodes, definition.get("nodes")) or {}
    blamed = {each.place.path for each in reader.faults}
    reader.faults += [each for each in wide_ints(definition) if each.place.path not in blamed]
    reader.attempt(require_room, definition, [node.settings for node in nodes.values()])
    return Program(**keys, nodes=nodes, definition=definition), reader.faults


class _Reader:
    def __init__(self, kinds: Mapping[str, Kind]) -> None:
        self._kinds = kinds
        self.faults: list[Fault] = []
        self.misspelt: set[Path] = set()  # the keys that unknown ones seem to mean

    def attempt(self, read: Callable[..., _T], *arguments: Any) -> _T | None:
        try:
            return read(*arguments)
        except ProgramError as error:
            self.faults += error.faults
            return None

    def refuse_unknown(self, raw: dict[str, Value], path: Path, known: list[str], owner: str) -> None:
        for key in raw:
            if key in known or len(self.faults) > limits.FAULTS:
                continue
            place, cause = Place((*path, key), on_key=True), f"{owner} has no key '{key:.60}'"
            if near := nearest(key, known):
                self.misspelt.add((*path, near))
            elif raw[key] is None and path:  # the text before it is cut short, so reading on would mislead
                raise fault(place, f"{cause}; between {{ and }}, a text with a comma needs quotes")
            self.faults.append(Fault(place, cause + suggest(key, known, or_list="its keys are")))

    def settings(
        self, raw: dict[str, Value], path: Path, declared: Collection[Setting], owner: str
    ) -> dict[str, Value]:
        found = {}
        for setting in declared:
            name = setting.name
            found[name] = setting.default
            if name in raw:
                try:
                    found[name] = setting.read(raw[name])
                except ValueError as error:
                    self.faults.append(Fault(Place((*path, name)), _bad_setting(name, raw[name], error)))
            elif setting.required:
                self._missing(path, owner, name)
        return found

    def _missing(self, path: Path, owner: str, key: str) -> None:
        if (*path, key) not in self.misspelt:
            self.faults.append(Fault(Place(path, on_key=True), f"{owner} needs '{key}'"))

    def nodes(self, raw: Value) -> dict[str, Node]:
        if not isinstance(raw, dict) or not raw:
            cause = "a program needs nodes: a map from ids to nodes, such as x: {type: feed, subject: x}"
            raise fault(Place(("nodes",)), cause)
        if len(raw) > limits.NODES:
            raise fault(Place(("nodes",), on_key=True), f"a program has at most {limits.NODES:,} nodes")
        nodes, terms, ids = {}, 0, frozenset(raw)
        for id in sorted(raw):
            nodes[id] = node = self._shared_node(id, raw[id], ids) or self.node(id, raw[id], ids)
            terms += node.terms
            for count, most, owner in (
                (node.terms, limits.NODE_TERMS, "a node"),
                (terms, limits.PROGRAM_TERMS, "a program"),
            ):
                if count > most:
                    raise fault(node.places[0], f"{owner} has at most {most:,} literals, wires and operators")
        return nodes

    def _shared_node(self, id: str, raw: Value, ids: frozenset[str]) -> Node | None:
        """Programs from one template differ in few nodes, and a failover reads hundreds of them at once."""
        name = raw.get("type") if isinstance(raw, dict) and len(ids) <= _SHARED_AMONG else None
        if not (isinstance(name, str) and name in self._kinds):
            return None
        packed = msgpack.packb(raw, default=lambda _: None)  # an int that is too wide has its own fault
        return _sound_node(self._kinds[name], id, packed, ids) if len(packed) <= _SHARED_BYTES else None

    def node(self, id: str, raw: Value, ids: frozenset[str]) -> Node:
        scope = Scope(id, ids)
        node = self.attempt(self._node, id, raw, scope) if len(self.faults) <= limits.FAULTS else None
        return node or Node(Outline(id, None), {}, scope.literals, scope.places)

    def _node(self, id: str, raw: Value, scope: Scope) -> Node:
        path, before = ("nodes", id), len(self.faults)
        if not _ID.fullmatch(id) or len(id) > limits.NAME_LENGTH:
            self.faults.append(Fault(scope.places[0], _naming_rule("an id", id, "_", _ID)))
        kind = self._kind(id, raw)
        owner = f"the {kind.name} node '{id:.{limits.NAME_LENGTH}}'"
        known = ["type", *(each.name for each in kind.inputs), *(each.name for each in kind.settings)]
        self.refuse_unknown(raw, path, [*known, STAGE.name], owner)
        stage = self.settings(raw, path, [STAGE], owner)[STAGE.name]
        values = self.settings(raw, path, kind.settings, owner)
        inputs, places = [], []
        for port in kind.inputs:
            if port.name not in raw:
                if port.required:
                    self._missing(path, owner, port.name)
            elif term := self.attempt(port.read, raw[port.name], Place((*path, port.name)), scope):
                inputs.append((port.name, term))
                places.append(scope.at(Place((*path, port.name))))
        if len(self.faults) == before:
            try:
                kind.settle(values, raw)
            except SettingError as error:
                place = Place((*path, error.key)) if error.key else scope.places[0]
                self.faults.append(Fault(place, f"{owner}: {error}"))
        shaping = tuple((each.name, values[each.name]) for each in kind.settings if each.shapes)
        outline = Outline(
            id, kind if len(self.faults) == before else None, tuple(inputs), shaping, tuple(places)
        )
        return Node(outline, values, scope.literals, scope.places, stage)

    def _kind(self, id: str, raw: Value) -> Kind:
        if not isinstance(raw, dict) or "type" not in raw:
            cause = f"the node '{id:.{limits.NAME_LENGTH}}' needs a type, as in {{type: constant, value: 1}}"
            raise fault(Place(("nodes", id), on_key=True), cause)
        name = raw["type"]
        if not isinstance(name, str) or name not in self._kinds:
            cause = (
                f"there is no node type '{name!s:.60}'{suggest(name, self._kinds, or_list='the types are')}"
            )
            raise fault(Place(("nodes", id, "type")), cause)
        return self._kinds[name]


@lru_cache(maxsize=1024)
def _sound_node(kind: Kind, id: str, packed: bytes, ids: frozenset[str]) -> Node | None:
    reader = _Reader({kind.name: kind})
    node = reader.node(id, msgpack.unpackb(packed, strict_map_key=False), ids)
    return None if reader.faults else node


def _bad_setting(name: str, raw: Value, error: ValueError) -> str:
    if raw is None:
        written = "empty"
    elif isinstance(raw, list | dict):
        written = "a list" if isinstance(raw, list) else "a map"
    elif isinstance(raw, str):
        written = "a wire" if raw.startswith("$") else f"'{raw:.60}'"
    else:
        written = str(raw).lower()[:60]
    return f"'{name}' cannot be {written}: {error}"
