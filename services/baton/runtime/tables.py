"""Moves a program's values between its compiled table and plain data keyed by node id."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final
from weakref import WeakKeyDictionary

from baton.compiler import Compiled
from baton.compiler.shapes import Shape
from baton.graph.conversions import converter
from baton.graph.kinds import WAKE, MemoryKind, NumericKind
from baton.graph.plan import START
from baton.graph.types import JSON, NUMBER, Value
from baton.runtime.regions import DRIVERS
from baton.runtime.regions.wiring import Wiring

# In a saved node: it has kept its instances through a change, so its ports are out of date.
EDITED: Final = "edited"
_WIRINGS: Final[WeakKeyDictionary[Shape, Wiring]] = WeakKeyDictionary()


def build_table(compiled: Compiled, saved: Mapping[str, Value]) -> Any:
    """A table with the program's literals, and the ports, slices and memories of the nodes in `saved`."""
    layout, nodes = compiled.shape.layout, compiled.program.nodes
    table = compiled.shape.table()
    for attribute, (id, index, of) in layout.literals.items():
        literal = nodes[id].literals[index]
        setattr(table, attribute, float(literal) if of == NUMBER else literal)
    for attribute, (id, setting) in layout.settings.items():
        setattr(table, attribute, nodes[id].settings[setting])
    for id, ports in layout.ports.items():
        if id in saved:
            values = saved[id]["ports"]
            for port, attribute in ports.items():
                setattr(table, attribute, values.get(port))
        else:
            for attribute in ports.values():
                setattr(table, attribute, None)
    for id in layout.slices:
        load_slices(compiled, table, id, saved[id]["memory"] if id in saved else None)
    if layout.initial or layout.memories:
        _load_objects(compiled, table, saved)
    return table


def _load_objects(compiled: Compiled, table: Any, saved: Mapping[str, Value]) -> None:
    layout = compiled.shape.layout
    for attribute, value in layout.initial.items():
        setattr(table, attribute, value)
    for id in layout.memories:
        _load_memory(compiled, table, id, saved[id]["memory"] if id in saved else None)
    if edited := [id for id in compiled.shape.bodies if id in saved and EDITED in saved[id]]:
        compiled.shape.rest(table, START, [0])
        for id in edited:
            if wake := layout.ports[id].get(WAKE):
                setattr(table, wake, getattr(table, layout.memories[id]).ports[WAKE])


def _load_memory(compiled: Compiled, table: Any, id: str, saved: Value) -> None:
    layout, node = compiled.shape.layout, compiled.shape.plan.nodes[id]
    settings = compiled.program.nodes[id].settings
    if node.region:
        memory = DRIVERS[node.region.mode](node, settings, BodyTables(compiled, id), saved)
    else:
        assert isinstance(node.kind, MemoryKind)
        memory = node.kind.allocate(settings, node.wired, saved)
    setattr(table, layout.memories[id], memory)


def load_slices(compiled: Compiled, table: Any, id: str, saved: Value) -> None:
    node = compiled.shape.plan.nodes[id]
    assert isinstance(node.kind, NumericKind)
    floats, ints = node.kind.allocate(compiled.program.nodes[id].settings, node.wired, saved)
    for_floats, for_ints = compiled.shape.layout.slices[id]
    setattr(table, for_floats, floats)
    setattr(table, for_ints, ints)


def save_slices(compiled: Compiled, table: Any, id: str) -> Value:
    kind = compiled.shape.plan.nodes[id].kind
    assert isinstance(kind, NumericKind)
    floats, ints = compiled.shape.layout.slices[id]
    return kind.save(getattr(table, floats), getattr(table, ints))


def make_room(compiled: Compiled, table: Any, id: str) -> None:
    load_slices(compiled, table, id, save_slices(compiled, table, id))


def save_table(compiled: Compiled, table: Any) -> dict[str, Value]:
    layout, saved = compiled.shape.layout, _with_ports(compiled.shape, table)
    for id in layout.slices:
        saved[id]["memory"] = save_slices(compiled, table, id)
    for id, attribute in layout.memories.items():
        kind, memory = compiled.shape.plan.nodes[id].kind, getattr(table, attribute)
        saved[id]["memory"] = kind.save(memory) if isinstance(kind, MemoryKind) else memory.save()
    return saved


def view_table(compiled: Compiled, table: Any) -> dict[str, dict[str, Value]]:
    """The execution table as users see it: JSON values, in the order of running, without absent ports."""
    shape = compiled.shape
    view: dict[str, dict[str, Value]] = {}
    for id, node in _with_ports(shape, table).items():
        if id in shape.bodies:
            inner = getattr(table, shape.layout.memories[id]).view()
            view |= {f"{id}/{each}": values for each, values in inner.items()}
        view[id] = {}
        for port, value in node["ports"].items():
            if not port.startswith("_"):
                convert = converter(shape.plan.nodes[id].ports[port], JSON)
                view[id][port] = convert(value) if convert else value
    return view


def _with_ports(shape: Shape, table: Any) -> dict[str, Value]:
    """Each node, with its `ports` that are present. Those inside a chain have values only meanwhile."""
    layout, nodes = shape.layout, {}
    if layout.elided:
        shape.reveal(table, START, [0])
    for id, ports in layout.ports.items():
        present = {}
        for port, attribute in ports.items():  # a comprehension would cost a call for each node
            if (value := getattr(table, attribute)) is not None:
                present[port] = value
        nodes[id] = {"ports": present}
    for attribute in layout.elided:
        setattr(table, attribute, None)
    return nodes


def inside(compiled: Compiled, id: str) -> Compiled:
    """The graph that a node drives, as a program of its own."""
    node = compiled.program.nodes[id]
    return Compiled(replace(compiled.program, nodes=node.body or {id: node}), compiled.shape.bodies[id])


class BodyTables:
    """Makes and reads the tables of a region's instances."""

    def __init__(self, outer: Compiled, id: str) -> None:
        self._compiled = compiled = inside(outer, id)
        self.shape = shape = compiled.shape
        if shape not in _WIRINGS:
            _WIRINGS[shape] = Wiring(outer.shape.plan.nodes[id], shape)
        self.wiring = _WIRINGS[shape]
        self.grows = [
            (each, ints, crowded)
            for each, (_, ints) in shape.layout.slices.items()
            if isinstance(kind := shape.plan.nodes[each].kind, NumericKind)
            and (crowded := kind.crowded(compiled.program.nodes[each].settings))
        ]

    def build(self, saved: Mapping[str, Value]) -> Any:
        return build_table(self._compiled, saved)

    def save(self, table: Any) -> dict[str, Value]:
        return save_table(self._compiled, table)

    def view(self, table: Any) -> dict[str, dict[str, Value]]:
        return view_table(self._compiled, table)

    def make_room(self, table: Any) -> None:
        for id, ints, crowded in self.grows:
            if crowded(getattr(table, ints)):
                make_room(self._compiled, table, id)
