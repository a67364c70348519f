"""Turns calls into nodes, and functions into patches."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from inspect import Parameter, Signature, signature
from typing import Any

from baton.graph.expressions import read_expression
from baton.graph.faults import listed, suggest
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
from baton.sdk.graphs.wires import Node, Wire, owner_of
from baton.sdk.graphs.writing import Made, Writer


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
        ports = {} if result is None else result if isinstance(result, Mapping) else {"value": result}
        self.outputs = {port: f"${body._as_node(wire)._formula.text}" for port, wire in ports.items()}
        declared = {each.name: "duration" if _is_duration(each) else "any" for each in inputs}
        self.written = {
            "inputs": declared if "duration" in declared.values() else names,
            "nodes": body._written_nodes(),
            "outputs": self.outputs,
        }
        self.may_catch: bool = any(each.may_catch for each in body._patches.values()) or any(
            (name := made.written["type"]) == "catch" or not (name in body._patches or kind_named(name))
            for made in body._nodes.values()
        )

    def __call__(self, *given: object, **named: object) -> Node:
        owner = owner_of([given, named])
        if not isinstance(owner, Builder):
            raise misuse(f"no input here is a wire of a graph; write g.node({self.name}, ...)")
        return owner.node(self, *given, **named)


def patch(function: Callable[..., Any]) -> Patch:
    """Make a patch of a function that takes a builder, and then a wire for each input."""
    return Patch(function)


class Builder(Writer):
    """A program or a patch, as it is being built."""

    def __init__(self) -> None:
        super().__init__()
        self._patches: dict[str, Patch] = {}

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
        # What an output emits goes by its id, and an alert that began afresh would lose its all-clear.
        if id is None and (type == "alert" or (ports is not None and not ports)):
            id = type
        steady = bool(id) and self._outlives_inputs(type, kind)
        inputs = {python_name(each.name): each for each in kind.inputs} if kind else {}
        settings = {python_name(each.name): each for each in kind.settings} if kind else {}
        written: dict[str, Value] = {"type": type}
        operators: tuple[tuple[int, Origin], ...] = ()
        for key, value in keys.items():
            if value is None and not (key in inputs and inputs[key].required):
                continue
            name, reader = (inputs[key].name, inputs[key].read) if key in inputs else (key, None)
            if key in settings:
                value = self._adopt(value) if isinstance(value, Patch) else value
                written[settings[key].name] = self._setting(value, key)
            elif isinstance(value, timedelta) and (isinstance(kind, Shipped) or key not in inputs):
                written[name] = written_setting(value, key)  # a patch may take it as a setting
            elif reader is read_expression:
                written[name], operators, _ = self._expression(value)._formula
            elif reader is read_template:
                written[name] = self._template(value)
            else:
                written[name] = self._input(value, (id, name) if id else (), steady)
        if id is None and isinstance(subject := written.get("subject"), str) and not inputs:
            id = ids.by_subject(subject, written.get("field"))
            id = id if self._is_free(id, written, kind) else None
        return Node(self, self._keep(id, kind, Made(written, caller(), operators)), type, ports)

    def _outlives_inputs(self, type: str, kind: Kind | None) -> bool:
        """Whether it may have state, and would do the same with a node in between. `catch` would not."""
        if kind:
            has_state = isinstance(kind, Shipped) or kind.body or (kind.stateful and bool(kind.outputs))
            return has_state and type != "catch"
        return type in self._patches and not self._patches[type].may_catch

    def _adopt(self, patch: Patch) -> str:
        for each in (*patch.body._patches.values(), patch):
            if self._patches.setdefault(each.name, each).written != each.written:
                raise misuse(f"two different patches are named '{each.name}'; rename one")
        return patch.name


def _is_duration(input: Parameter) -> bool:
    return input.annotation in (timedelta, "timedelta") or isinstance(input.default, timedelta)


def _declared_name(declared: object) -> str:
    kind = getattr(declared, "node_kind", declared)
    if not (isinstance(kind, type) and issubclass(kind, Kind)):
        raise misuse(f"{declared!r} is not declared as a node or a patch")
    if type(LIBRARY.kinds.get(kind.name)) is not kind:
        raise misuse(f"another declaration has taken the name '{kind.name}'")
    return kind.name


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
        by_name = [f"{each.name}=" for each in parameters.values() if each.kind is Parameter.KEYWORD_ONLY]
        advice = f"; give {listed(by_name, 'or', 4)} by name" if "too many" in str(error) else ""
        raise misuse(f"{name}(): {error}{advice}") from None
    more = bound.arguments.pop(takes_more[0], {}) if takes_more else {}
    return {**bound.arguments, **more}
