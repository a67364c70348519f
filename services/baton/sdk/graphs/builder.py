"""Collects nodes, and writes the Python values at their inputs in the language's own forms."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from inspect import Parameter, Signature, signature
from typing import Any, Final, NamedTuple

from baton.graph.constants import substituted
from baton.graph.expressions import read_expression
from baton.graph.faults import Path, suggest
from baton.graph.kinds import Kind
from baton.graph.templates import read_template
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.sdk.graphs import ids
from baton.sdk.graphs.origins import Origin, caller, misuse
from baton.sdk.graphs.signatures import (
    ID,
    Shipped,
    doc_of,
    has_fixed_ports,
    kind_named,
    python_name,
    signature_of,
    type_names,
    written_setting,
)
from baton.sdk.graphs.wires import CLOSE, OPEN, Node, Wire, join, owner_of, plain, require_own

_MARK: Final = re.compile(f"({OPEN}[^{OPEN}]*{CLOSE})")
_MENTION: Final = re.compile(r"\$\{?[a-z]")


class Made(NamedTuple):
    written: dict[str, Value]
    origin: Origin
    operators: tuple[tuple[int, Origin], ...] = ()  # of an expr node, by their places in its text


class Param(Wire):
    """A parameter of the program. Unlike other wires, it can be a setting."""

    __slots__ = ()


class Patch:
    """A reusable graph. Its function returns a wire, or a dict of them by port."""

    def __init__(self, function: Callable[..., Any]) -> None:
        from baton.sdk.graphs.calls import Calls

        self.name, self.__doc__, self.origin = function.__name__, function.__doc__, caller()
        _, *inputs = signature(function).parameters.values()
        if ID.name in (names := [each.name for each in inputs]):
            raise misuse(f"the patch '{self.name}' cannot have an input named 'id'")
        self.signature = Signature([*inputs, ID])
        self.defaults = {each.name: each.default for each in inputs if each.default is not each.empty}
        self.body = body = Calls()
        result = function(body, **{name: body._reserve(name) for name in names})
        if result is None:
            raise misuse(f"the patch '{self.name}' must return a wire, or a dict of them")
        ports = result if isinstance(result, Mapping) else {"value": result}
        self.outputs = {port: f"${body._as_node(wire)._formula.text}" for port, wire in ports.items()}
        declared = {each.name: "duration" if _is_duration(each) else "any" for each in inputs}
        self.written = {
            "inputs": declared if "duration" in declared.values() else names,
            "nodes": body._written_nodes(),
            "outputs": self.outputs,
        }

    def __call__(self, *given: object, **named: object) -> Node:
        owner = owner_of([given, named])
        if not isinstance(owner, Builder):
            raise misuse(f"no input here is a wire of a graph; write g.node({self.name}, ...)")
        return owner.node(self, *given, **named)


def patch(function: Callable[..., Any]) -> Patch:
    """Make a patch of a function that takes a builder, and then a wire for each input."""
    return Patch(function)


class Builder:
    """The nodes of a program or a patch."""

    def __init__(self) -> None:
        self._nodes: dict[str, Made] = {}
        self._patches: dict[str, Patch] = {}
        self._reserved: set[str] = set()  # inputs and parameters, which are read like nodes
        self._marks: dict[str, tuple[Wire, str]] = {}
        self._stage: str | None = None

    def node(self, type: str | Patch | Callable[..., Any], /, *given: object, **named: object) -> Node:
        """Add a node of any type: a name, a patch, or the function of a custom node."""
        if isinstance(type, Patch):
            keys = _bound(type.name, type.signature, given, named)
            return self._add(self._adopt(type), None, type.defaults | keys, type.outputs)
        name = type if isinstance(type, str) else _declared_name(type)
        if (kind := kind_named(name)) is None:
            if given:
                raise misuse(f"'{name}' is no installed node type{suggest(name, type_names())}")
            return self._add(name, None, dict(named), None)  # an imported patch, or else a fault of the check
        keys = _bound(name, signature_of(kind), given, named)
        if kind.body and isinstance(body := keys.get("patch"), Patch):
            keys = body.defaults | keys
        return self._add(name, kind, keys, kind.outputs if has_fixed_ports(kind) else None)

    def wire(self, id: str) -> Node:
        """The node with this id, which may be added later. That is how a `delay` closes a loop."""
        if not ids.is_id(id):
            raise misuse(f"{id!r} is not an id, which has small letters, digits and _")
        return Node(self, id, "later", None)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Put the nodes that are added in this block in a stage of the pipeline."""
        outer, self._stage = self._stage, name
        try:
            yield
        finally:
            self._stage = outer

    def _call_of(self, name: str) -> Callable[..., Node]:
        if name.startswith("_"):
            raise AttributeError(name)
        if (kind := kind_named(name.removesuffix("_"))) is None:
            raise AttributeError(f"there is no node type '{name}'{suggest(name, type_names())}")

        def add(*given: object, **named: object) -> Node:
            return self.node(kind.name, *given, **named)

        add.__name__, add.__doc__ = name, doc_of(kind)
        add.__signature__ = signature_of(kind)  # type: ignore[attr-defined]
        return add

    def _add(
        self, type: str, kind: Kind | None, keys: dict[str, Any], ports: Mapping[str, str] | None
    ) -> Node:
        id = keys.pop(ID.name, None)
        if id is not None and not isinstance(id, str):
            raise misuse(f"an id is a text, not {id!r}")
        if id is None and ports is not None and not ports:  # what it emits goes by its id
            id = type
        inputs = {python_name(each.name): each for each in kind.inputs} if kind else {}
        settings = {python_name(each.name): each for each in kind.settings} if kind else {}
        written: dict[str, Value] = {"type": type}
        operators: tuple[tuple[int, Origin], ...] = ()
        for key, value in keys.items():
            if value is None and not (key in inputs and inputs[key].required):
                continue
            name, reader = (inputs[key].name, inputs[key].read) if key in inputs else (key, None)
            if key in settings:
                written[settings[key].name] = self._setting(value, key)
            elif isinstance(value, timedelta) and (isinstance(kind, Shipped) or key not in inputs):
                written[name] = written_setting(value, key)  # a patch may take it as a setting
            elif reader is read_expression:
                written[name], operators, _ = self._expression(value)._formula
            elif reader is read_template:
                written[name] = self._template(value)
            else:
                written[name] = self._input(value, (id, name) if id else ())
        if id is None and isinstance(subject := written.get("subject"), str) and not inputs:
            id = ids.by_subject(subject, written.get("field"))
            id = id if self._is_free(id, written, kind) else None
        return Node(self, self._keep(id, kind, Made(written, caller(), operators)), type, ports)

    def _keep(self, id: str | None, kind: Kind | None, made: Made) -> str:
        id = ids.by_content(made.written, kind) if id is None else id
        if not self._is_free(id, made.written, kind):
            other = self._nodes[id].origin if id in self._nodes else None
            holder = f"the node at {other.file}:{other.line}" if other else "an input or a parameter"
            raise misuse(f"the id '{id}' is taken by {holder}; give this node an id= of its own")
        if self._stage:
            made.written["stage"] = self._stage
        self._nodes.setdefault(id, made)
        return id

    def _is_free(self, id: str, written: dict[str, Value], kind: Kind | None) -> bool:
        """Or held by an equal node, which then serves for both."""
        if id not in self._nodes:
            return id not in self._reserved
        return ids.by_content(self._nodes[id].written, kind) == ids.by_content(written, kind)

    def _reserve(self, name: str) -> Node:
        if name in self._nodes or name in self._reserved:
            raise misuse(f"the name '{name}' is taken")
        self._reserved.add(name)
        return Node(self, name, "input", None)

    def _adopt(self, patch: Patch) -> str:
        for each in (*patch.body._patches.values(), patch):
            if self._patches.setdefault(each.name, each).written != each.written:
                raise misuse(f"two different patches are named '{each.name}'; rename one")
        return patch.name

    def _written_nodes(self) -> dict[str, Value]:
        nodes = {id: made.written for id, made in self._nodes.items()}
        return nodes if self._reserved else {id: _unescaped(written) for id, written in nodes.items()}

    def _input(self, given: object, within: Path) -> Value:
        """`within` names the nodes that this needs after a named node, which so outlives their edits."""
        value = plain(given)
        if isinstance(value, list):
            return [self._input(item, within and (*within, index)) for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {_field(key): self._input(item, within and (*within, key)) for key, item in value.items()}
        if isinstance(value, str) and OPEN not in value:
            if value.startswith("$"):
                return f"${value}"
            if not _MENTION.search(value):
                return value
        if isinstance(value, Wire | str):
            return f"${self._as_node(value, '_'.join(map(str, within)))._formula.text}"
        if isinstance(value, timedelta):
            return value.total_seconds()
        if value is None or isinstance(value, int | float):
            return value
        raise misuse(f"an input takes a wire, number, bool, text, list or dict, not a {type(value).__name__}")

    def _as_node(self, value: object, id: str = "") -> Wire:
        """A port that has this value."""
        origin, operators = caller(), tuple[tuple[int, Origin], ...]()
        if isinstance(value, str) and OPEN in value:
            written = {"type": "text", "text": self._template(value)}
        elif isinstance(value, Wire | str):
            wire = value if isinstance(value, Wire) else join(("", ""), [value])
            require_own(wire, self)
            if not wire._formula.depth:
                return wire
            written, operators = {"type": "expr", "expr": wire._formula.text}, wire._formula.origins
            origin = operators[0][1]
        else:
            written = {"type": "constant", "value": self._input(value, ())}
        named = id if ids.is_id(id) and self._is_free(id, written, None) else None
        return Node(self, self._keep(named, None, Made(written, origin, operators)), written["type"], None)

    def _mark(self, wire: Wire, spec: str) -> str:
        """What stands for a wire in an f-string. So all else in the string is known to be plain text."""
        mark = f"{OPEN}{{{wire._formula.text}{spec and ':'}{spec}}}{CLOSE}"
        self._marks[mark] = wire, spec
        return mark

    def _pieces(self, text: str) -> tuple[list[str], list[tuple[Wire, str]]]:
        """The plain parts of an f-string, and the wire and format between each two."""
        parts = _MARK.split(text)
        if OPEN in "".join(parts[::2]) or not self._marks.keys() >= set(parts[1::2]):
            raise misuse("this text has a wire of another graph in it, or one that was cut or changed")
        return parts[::2], [self._marks[mark] for mark in parts[1::2]]

    def _expression(self, value: object) -> Wire:
        if isinstance(value, str):
            words, fields = self._pieces(value)
            return join(words, [wire for wire, _ in fields], owner=self)
        return join(("", ""), [value], enclosed=True, owner=self)

    def _template(self, value: object) -> str:
        if not isinstance(value, Wire | str):
            raise misuse(f"this takes a text or an f-string, not a {type(value).__name__}")
        words, fields = self._pieces(value if isinstance(value, str) else self._mark(value, ""))
        parts = [self._words(words[0])]
        for (wire, spec), after in zip(fields, words[1:], strict=True):
            parts += [f"{{{self._as_node(wire)._formula.text}{spec and ':'}{spec}}}", self._words(after)]
        return "".join(parts)

    def _words(self, text: str) -> str:
        if "$" in text and (text.startswith("$") or text.endswith("$") or _MENTION.search(text)):
            return f"{{{self._as_node(text)._formula.text}}}"  # or it could be taken for a name
        return text.replace("{", "{{").replace("}", "}}")

    def _setting(self, given: object, key: str) -> Value:
        value = plain(given)
        if isinstance(value, Patch):
            return self._adopt(value)
        if isinstance(value, list):
            return [self._setting(item, key) for item in value]
        if isinstance(value, dict):
            return {_field(name): self._setting(item, key) for name, item in value.items()}
        if isinstance(value, Wire):
            return f"${self._parameter(value, key)}"
        if isinstance(value, str):
            words, fields = self._pieces(value)
            names = [f"${{{self._parameter(wire, key)}}}" for wire, _ in fields]
            words = [re.sub(r"\$(?=[a-z{])", "$$", word) for word in words]
            return "".join(word + name for word, name in zip(words, [*names, ""], strict=True))
        return written_setting(value, key)

    def _parameter(self, wire: Wire, key: str) -> str:
        require_own(wire, self)
        if wire._formula.text not in self._reserved:
            raise misuse(f"'{key}' is a setting, which takes a value or a parameter, and not a wire")
        return wire._formula.text


def _unescaped(written: dict[str, Value]) -> dict[str, Value]:
    """Where there is no parameter or input, the language takes a `$` in a setting as it is."""
    kind = LIBRARY.kinds.get(written["type"]) if "$$" in str(written) else None
    names = {each.name for each in kind.settings} if kind else set()
    return {key: substituted(value, {}, key) if key in names else value for key, value in written.items()}


def _is_duration(input: Parameter) -> bool:
    return input.annotation in (timedelta, "timedelta") or isinstance(input.default, timedelta)


def _declared_name(declared: object) -> str:
    kind = getattr(declared, "node_kind", declared)
    if not (isinstance(kind, type) and issubclass(kind, Kind)):
        raise misuse(f"{declared!r} is not declared as a node or a patch")
    if type(LIBRARY.kinds.get(kind.name)) is not kind:
        raise misuse(f"another declaration has taken the name '{kind.name}'")
    return kind.name


def _field(name: object) -> str:
    if not isinstance(name, str) or OPEN in name:
        raise misuse(f"a field is named by a plain text, not by {name!r}")
    return str(name)


def _bound(
    name: str,
    declared: Signature,
    given: tuple[object, ...],
    named: dict[str, object],
) -> dict[str, Any]:
    parameters = declared.parameters
    takes_more = [each.name for each in parameters.values() if each.kind is Parameter.VAR_KEYWORD]
    for key in () if takes_more else named:
        if key not in parameters:
            raise misuse(f"{name}() has no '{key}'{suggest(key, parameters, or_list='it takes')}")
    try:
        bound = declared.bind(*given, **named)
    except TypeError as error:
        raise misuse(f"{name}(): {error}") from None
    more = bound.arguments.pop(takes_more[0], {}) if takes_more else {}
    return {**bound.arguments, **more}
