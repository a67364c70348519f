"""Reads the keys of one node, or of a program, and gathers every fault."""

import re
from collections.abc import Callable, Collection, Mapping
from functools import cache, lru_cache
from typing import Any, Final, TypeVar

import msgspec

from baton.graph import limits, numerals
from baton.graph.constants import REFERENCE, Argument, Written, is_left_out, substituted, without_blanks
from baton.graph.faults import Fault, Path, Place, ProgramError, fault, nearest, suggest
from baton.graph.inputs import Namespace, Scope, read_input
from baton.graph.kinds import Kind, Setting, SettingError
from baton.graph.program import ID, STAGE, Node, Outline, naming_rule
from baton.graph.terms import Wire
from baton.graph.types import Value

_T = TypeVar("_T")
_SHARED_BYTES: Final = 256  # the largest node that is read once for all programs that have it
_SHARED_AMONG: Final = 100  # and the most nodes beside it
_PARAMETER: Final = Argument(Wire("", "", 0))  # a node that reads this differs from program to program
_NO_NAMES: Final = Namespace(())


class Reader:
    def __init__(self, faults: list[Fault], space: Namespace = _NO_NAMES) -> None:
        self.faults, self.space = faults, space
        self.misspelt: set[Path] = set()  # the keys that unknown ones seem to mean

    @property
    def is_full(self) -> bool:
        return len(self.faults) > limits.FAULTS

    def note(self, place: Place, cause: str) -> None:
        self.faults.append(Fault(self.space.placed(place), cause))

    def attempt(self, read: Callable[..., _T], *arguments: Any) -> _T | None:
        try:
            return read(*arguments)
        except ProgramError as error:
            self.note_all(error)
            return None

    def note_all(self, error: ProgramError) -> None:
        for each in error.faults:
            self.note(*each)

    def refuse_unknown(self, raw: dict[str, Value], path: Path, known: list[str], owner: str) -> None:
        for key in raw:
            if key in known or self.is_full:
                continue
            place, cause = Place((*path, key), on_key=True), f"{owner} has no key '{key:.60}'"
            if near := nearest(key, known):
                self.misspelt.add((*path, near))
            elif raw[key] is None and path:  # the text before it is cut short, so reading on would mislead
                raise fault(place, f"{cause}; between {{ and }}, a text with a comma needs quotes")
            self.note(place, cause + suggest(key, known, or_list="its keys are"))

    def written(self, raw: dict[str, Value]) -> dict[str, Value]:
        """Without the keys that are given an argument with no value."""
        arguments = self.space.arguments
        return (
            {key: item for key, item in raw.items() if not is_left_out(item, arguments)} if arguments else raw
        )

    def settings(
        self,
        raw: dict[str, Value],
        path: Path,
        declared: Collection[Setting],
        owner: str,
        with_blanks: Collection[str] = (),
    ) -> dict[str, Value]:
        found, arguments = {}, self.space.arguments
        for name, _, read, default, required, _ in declared:
            found[name] = default
            if name in raw and not (arguments and is_left_out(raw[name], arguments)):
                value = raw[name]
                try:
                    if arguments or (name == "subject" and "${" in str(value)):
                        value = substituted(value, arguments, name, blanks=name in with_blanks)
                    found[name] = read(value)
                except ValueError as error:
                    self.note(Place((*path, name)), _bad_setting(name, raw[name], value, error))
            elif required:
                self.missing(path, owner, name)
        return found

    def missing(self, path: Path, owner: str, key: str) -> None:
        if (*path, key) not in self.misspelt:
            self.note(Place(path, on_key=True), f"{owner} needs '{key}'")

    def check_id(self, id: str, path: Path, what: str = "an id") -> None:
        if not ID.fullmatch(id) or len(id) > limits.NAME_LENGTH:
            self.note(Place(path, on_key=True), naming_rule(what, id, "_", ID))

    def argument(self, raw: Value, path: Path) -> Argument | None:
        """What is written at an input or output of a patch."""
        place = Place(path)
        scope = Scope(self.space, self.space.placed(place))
        if not (term := self.attempt(read_input, raw, place, scope)):
            return None
        argument = Argument(term, scope.literals, scope.places)
        if scope.reads and not self._names_only_constants(raw):  # in a body, those come by wires too
            return argument
        try:
            value = substituted(raw, self.space.arguments, path[-1])
            template = substituted(raw, self.space.arguments, path[-1], blanks=True)
        except ValueError:
            if scope.reads or not isinstance(raw, str):
                return argument
            value = scope.literals[0] if scope.literals else None  # its $ names nothing
            template = without_blanks(value)
        if isinstance(raw, str) and raw.startswith("$$"):
            value = template = raw[1:]
        return argument._replace(
            is_constant=True, value=value, template=template, written=Written(raw, self.space.arguments)
        )

    def _names_only_constants(self, raw: Value) -> bool:
        arguments = self.space.arguments
        return all(
            name in arguments and arguments[name].is_constant for name, _ in REFERENCE.findall(str(raw))
        )

    def broken(self, id: str) -> Node:
        """A node too broken to check against."""
        place = self.space.placed(Place((*self.space.path, id), on_key=True))
        return Node(Outline(self.space.prefix + id, None), {}, [], [place])

    def node(self, id: str, raw: Value, kind: Kind, passed: Mapping[str, Argument | None] = {}) -> Node:
        """`passed` are further inputs, which the caller has read. None is for one that it needs no more."""
        space = self.space
        path, before = (*space.path, id), len(self.faults)
        scope = Scope(space, space.placed(Place(path, None, True)))
        self.check_id(id, path)
        owner = owner_of(kind.name, id)
        if not raw.keys() <= _keys(kind).keys():
            self.refuse_unknown(raw, path, [*_keys(kind), *passed, STAGE.name], owner)
        stage = self.settings(raw, path, [STAGE], owner)[STAGE.name] if STAGE.name in raw else None
        values: dict[str, Value] = {}
        shaping: tuple[tuple[str, Value], ...] = ()
        if kind.settings:
            values = self.settings(raw, path, kind.settings, owner, getattr(kind, "with_blanks", ()))
        inputs, places, given = [], [], self.written(raw) if space.arguments else raw
        for name, _, _, required, _, read in kind.inputs:
            if name in (raw if required else given):
                try:
                    inputs.append((name, read(raw[name], place := Place((*path, name)), scope)))
                    places.append(scope.at(place))
                except ProgramError as error:
                    self.note_all(error)
            elif required:
                self.missing(path, owner, name)
        for name, argument in passed.items():
            if argument:
                inputs.append((name, scope.bring(argument, Place(path))))
                places.append(scope.at(Place((*path, name))))
        if len(self.faults) == before:
            try:
                kind.settle(values, given)
            except SettingError as error:
                self.note(
                    Place((*path, error.key)) if error.key else Place(path, on_key=True), f"{owner}: {error}"
                )
        if values:
            shaping = tuple([(each.name, values[each.name]) for each in kind.settings if each.shapes])
        sound = kind if len(self.faults) == before else None
        outline = Outline(space.prefix + id, sound, tuple(inputs), shaping, tuple(places))
        if operator := getattr(kind, "operator", None):
            scope.calls[operator, len(inputs)] = None
        return Node(
            outline,
            values,
            scope.literals,
            scope.places,
            stage,
            reads=tuple(scope.reads),
            calls=tuple(scope.calls),
            numerals=scope.numerals,
        )

    def shared_node(self, id: str, raw: Value, kind: Kind) -> Node | None:
        """Programs from one template differ in few nodes, and a failover reads hundreds of them at once."""
        space = self.space
        if len(space.ids) > _SHARED_AMONG or len(space.path) > 1:
            return None
        text = raw.get("expr")
        if isinstance(text, str) and len(text) < _SHARED_BYTES and (blank := numerals.blanked(text)) != text:
            node = self._shared(id, raw | {"expr": blank}, kind)
            return node and numerals.filled(node, text)
        return self._shared(id, raw, kind)

    def _shared(self, id: str, raw: Value, kind: Kind) -> Node | None:
        try:
            packed = msgspec.msgpack.encode(raw)
        except (OverflowError, TypeError):  # reading it tells what is wrong
            return None
        if len(packed) > _SHARED_BYTES:
            return None
        return _sound_node(kind, id, packed, frozenset(self.space.ids), tuple(self.space.arguments))


@lru_cache(maxsize=1024)
def _sound_node(
    kind: Kind, id: str, packed: bytes, ids: frozenset[str], params: tuple[str, ...]
) -> Node | None:
    reader = Reader([], Namespace(ids, dict.fromkeys(params, _PARAMETER), strict=True))
    node = reader.attempt(reader.node, id, msgspec.msgpack.decode(packed), kind)
    return None if reader.faults or not node or ("", "") in node.reads else node


@cache
def _keys(kind: Kind) -> dict[str, None]:
    return dict.fromkeys(
        ("type", *(each.name for each in kind.inputs), *(each.name for each in kind.settings))
    )


def owner_of(type: str, id: str) -> str:
    """A node, as a fault names it."""
    return f"the {type} node '{id[: limits.NAME_LENGTH]}'"


def _bad_setting(name: str, raw: Value, value: Value, error: ValueError) -> str:
    if name == "each" and isinstance(value, dict):  # a map is right, but not this one
        return f"'each' is wrong: {error}"
    if value is None:
        written = "empty"
    elif isinstance(value, list | dict):
        written = "a list" if isinstance(value, list) else "a map"
    elif isinstance(value, str):
        shown = re.sub(r"^([^/]*//).*@", r"\1...@", value)  # a URL may have a password
        written = "a wire" if re.fullmatch(r"\$[\w.]*", value) and value is raw else f"'{shown:.60}'"
    else:
        written = str(value).lower()[:60]
    advice = "; ${name:slug} makes such a name of any text" if name == "name" and value != raw else ""
    return f"'{name}' cannot be {written}: {error}{advice}"
