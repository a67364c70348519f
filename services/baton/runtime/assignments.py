"""Reads a value that a user gives a port, in the port's type."""

import reprlib

from baton.compiler import Compiled
from baton.graph import limits
from baton.graph.faults import printable, suggest
from baton.graph.types import NOTHING, TEXT, Spread, Struct, Type, Value
from baton.graph.values import UnreadableError, a, read_value
from baton.runtime import messages


def read_assignment(compiled: Compiled, node: str, port: str, encoded: str) -> Value:
    """`encoded` is JSON, and null is absent. Raises UnreadableError."""
    nodes, name = compiled.shape.plan.nodes, printable(f"{node:.{limits.NAME_LENGTH}}")
    if node not in nodes:
        owner = next((id for id in compiled.shape.bodies if node.startswith(f"{id}/")), None)
        if owner:
            raise UnreadableError(f"'{name}' is inside '{owner}', and only that node's ports can be set")
        raise UnreadableError(f"there is no node '{name}'{suggest(node, nodes, or_list='the nodes are')}")
    ports = [each for each in compiled.shape.layout.ports[node] if not each.startswith("_")]
    if port not in ports:
        advice = suggest(port, ports, or_list="it has") if ports else "; set a node that it reads"
        raise UnreadableError(printable(f"'{name}' has no port '{port:.60}' in its table{advice}"))
    of = nodes[node].ports[port]
    try:
        raw = messages.decode(encoded.encode())
        if of == TEXT and type(raw) in (int, float):
            raw = encoded.strip()  # as it was written: 1.10 is not 1.1
        return None if raw is None else _read(raw, of)
    except UnreadableError as error:
        raise UnreadableError(printable(f"{name}.{port} is {a(of)}, and {error}")) from None


def _read(raw: Value, of: Type) -> Value:
    if isinstance(of, Spread):
        return [_read(each, of.item) for each in (raw if isinstance(raw, list) else [raw])]
    if isinstance(of, Struct):
        fields = dict(of.fields)
        if isinstance(raw, dict) and raw.keys() <= fields.keys():
            return {name: None if raw.get(name) is None else _read(raw[name], of) for name, of in of.fields}
    elif raw is not None and of != NOTHING:
        return read_value(raw, of)
    raise UnreadableError(f"{reprlib.repr(raw)} is not {a(of)}")
