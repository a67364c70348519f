"""Moves a program's values between its compiled table and plain data keyed by node id."""

from typing import Any

from baton.compiler import Compiled
from baton.graph.conversions import converter
from baton.graph.kinds import MemoryKind, NumericKind
from baton.graph.types import JSON, NUMBER, Value


def build_table(compiled: Compiled, saved: dict[str, Value]) -> Any:
    """A table with the program's literals, and the ports and slices of the nodes in `saved`."""
    layout, nodes = compiled.shape.layout, compiled.program.nodes
    table = compiled.shape.table()
    for attribute, (id, index, of) in layout.literals.items():
        literal = nodes[id].literals[index]
        setattr(table, attribute, float(literal) if of == NUMBER else literal)
    for attribute, (id, setting) in layout.settings.items():
        setattr(table, attribute, nodes[id].settings[setting])
    for id, ports in layout.ports.items():
        values = saved[id]["ports"] if id in saved else {}
        for port, attribute in ports.items():
            setattr(table, attribute, values.get(port))
    for id in layout.slices:
        load_slices(compiled, table, id, saved[id]["memory"] if id in saved else None)
    for id, attribute in layout.memories.items():
        node = compiled.shape.plan.nodes[id]
        assert isinstance(node.kind, MemoryKind)
        memory = saved[id]["memory"] if id in saved else None
        setattr(table, attribute, node.kind.allocate(nodes[id].settings, node.wired, memory))
    return table


def load_slices(compiled: Compiled, table: Any, id: str, saved: Value) -> None:
    node = compiled.shape.plan.nodes[id]
    assert isinstance(node.kind, NumericKind)
    slices = node.kind.allocate(compiled.program.nodes[id].settings, node.wired, saved)
    for attribute, buffer in zip(compiled.shape.layout.slices[id], slices, strict=True):
        setattr(table, attribute, buffer)


def save_slices(compiled: Compiled, table: Any, id: str) -> Value:
    kind = compiled.shape.plan.nodes[id].kind
    assert isinstance(kind, NumericKind)
    floats, ints = compiled.shape.layout.slices[id]
    return kind.save(getattr(table, floats), getattr(table, ints))


def save_table(compiled: Compiled, table: Any) -> dict[str, Value]:
    layout = compiled.shape.layout
    saved: dict[str, Value] = {id: {"ports": _present(table, ports)} for id, ports in layout.ports.items()}
    for id in layout.slices:
        saved[id]["memory"] = save_slices(compiled, table, id)
    for id, attribute in layout.memories.items():
        kind = compiled.shape.plan.nodes[id].kind
        assert isinstance(kind, MemoryKind)
        saved[id]["memory"] = kind.save(getattr(table, attribute))
    return saved


def view_table(compiled: Compiled, table: Any) -> dict[str, dict[str, Value]]:
    """The execution table as users see it: JSON values, in the order of running, without absent ports."""
    view: dict[str, dict[str, Value]] = {}
    for id, ports in compiled.shape.layout.ports.items():
        view[id] = {}
        for port, value in _present(table, ports).items():
            if not port.startswith("_"):
                convert = converter(compiled.shape.plan.nodes[id].ports[port], JSON)
                view[id][port] = convert(value) if convert else value
    return view


def _present(table: Any, ports: dict[str, str]) -> dict[str, Value]:
    return {
        port: value for port, attribute in ports.items() if (value := getattr(table, attribute)) is not None
    }
