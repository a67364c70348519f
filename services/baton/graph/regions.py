"""Types the nodes that drive a graph of their own: those with a body, and stateful ones given a spread."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple, NoReturn

from baton.graph import limits, types
from baton.graph.arrivals import ran
from baton.graph.bodies import (
    INDEX,
    INLET,
    KEY,
    ROUNDS,
    WHILE,
    Body,
    BodyKind,
    Drive,
    Gathered,
    Mode,
    keys_port,
)
from baton.graph.faults import listed
from baton.graph.inference import MismatchError, Typed, widen
from baton.graph.inputs import read_input
from baton.graph.kinds import ERROR, WAKE, Kind, MemoryKind, Rule
from baton.graph.plan import Finding, Plan, Region, ShapeError
from baton.graph.program import Outline
from baton.graph.terms import Emit, Wire
from baton.graph.types import BOOL, INT, JSON, NOTHING, TEXT, Scalar, Spread, Type
from baton.graph.values import a

# Takes a body's outlines, the types of its inlets, and the ports that are read from outside.
PlanBody = Callable[[Sequence[Outline], Mapping[str, Type], Collection[tuple[str, str]]], Plan]


class TypedRegion(NamedTuple):
    region: Region
    drive: Rule
    ports: Mapping[str, Type]  # each is `Gathered`


def body_ports(kind: BodyKind, body: Body) -> list[str]:
    names = [name for name, _ in body.outputs]
    if kind.mode is Mode.LOOP:
        return [*(name for name in names if name != WHILE), ROUNDS]
    return names if kind.mode.carries else [*names, *map(keys_port, names)]


def can_lift(outline: Outline, rules: Sequence[Rule]) -> bool:
    """Whether the node keeps state for each slice when it is given a spread for a single value."""
    kind, names = outline.kind, dict(outline.inputs)
    if kind is None or kind.body or not (kind.stateful or isinstance(kind, MemoryKind)):
        return False
    given = [port for port in kind.inputs if port.name in names]
    plain = all(port.read is read_input and not port.late for port in given)
    emits = any(isinstance(rule.term, Emit) for rule in rules)
    return plain and not emits and any(port.of for port in given)


@cache
def lifted_kind(kind: Kind) -> Kind:
    """The kind as its program sees it once it is lifted: the slices and memories are in the region."""
    shown = {"name": kind.name, "stateful": True, "keeps": staticmethod(kind.keeps)}
    lifted: Kind = type(
        f"Lifted{type(kind).__name__}", (Kind,), shown | {"wakes": staticmethod(kind.wakes)}
    )()
    return lifted


def type_lifted(
    outline: Outline, inputs: Mapping[str, Typed], wired: Collection[str], plan_body: PlanBody
) -> TypedRegion:
    assert outline.kind
    id, declared = outline.id, {port.name: port.of for port in outline.kind.inputs}
    sliced = {name for name, (_, of) in inputs.items() if _is_sliced(of, declared[name])}
    inlets = {name: f"{id}/{name}" for name in inputs}
    wires = tuple((name, Wire(inlets[name], "value", 0)) for name in inputs)
    outlines = [*(Outline(inlet, INLET) for inlet in inlets.values()), outline._replace(inputs=wires)]
    ports = outline.kind.ports(dict(outline.settings))
    read = [(id, port) for port in ports if port in wired or keys_port(port) in wired]
    plan = plan_body(outlines, _inlet_types(inlets, inputs, sliced), read)
    outputs = {port: (id, port) for port in plan.nodes[id].ports if not port.startswith("_")}
    keys = {port: keys_port(port) for port in outputs if keys_port(port) in wired}
    region = Region(Mode.SLICES, plan, True, tuple(inputs), inlets, frozenset(sliced), outputs, keys)
    return _gathering(region, inputs, wired, INT, expires=False)


def _is_sliced(of: Type, wanted: Type | None) -> bool:
    return isinstance(of, Spread) and not (wanted and types.widens(of, wanted))


def _inlet_types(
    inlets: Mapping[str, str], inputs: Mapping[str, Typed], sliced: Collection[str]
) -> dict[str, Type]:
    given = {name: types.item_of(of) if name in sliced else of for name, (_, of) in inputs.items()}
    return {id: given.get(name, INT) for name, id in inlets.items()}  # what is not given is the index


def _gathering(
    region: Region, inputs: Mapping[str, Typed], wired: Collection[str], key: Type, *, expires: bool
) -> TypedRegion:
    inner = region.plan.nodes
    ports: dict[str, Type] = {
        port: NOTHING if NOTHING in (of := inner[id].ports[name], key) else Spread(of)
        for port, (id, name) in region.outputs.items()
    }
    ports |= dict.fromkeys(region.keys.values(), NOTHING if key == NOTHING else Spread(key))
    if expires or any(WAKE in node.ports for node in inner.values()):
        ports[WAKE] = INT
    return _driven(region, inputs, wired, ports)


def _driven(
    region: Region, inputs: Mapping[str, Typed], wired: Collection[str], ports: dict[str, Type]
) -> TypedRegion:
    items = tuple(term for term, _ in inputs.values())
    drive = Rule("_drive", Drive(items, tuple(map(ran, items))), resting=Drive(items), pulse=True)
    return TypedRegion(region, drive, ports | ({ERROR: TEXT} if ERROR in wired else {}))


def gathered_rule(port: str, of: Type, wide: Type) -> Rule:
    term = widen(Gathered(port), of, wide)
    return Rule(port, term) if port in (WAKE, ERROR) else Rule(port, term, resting=term, pulse=True)


class BodyTyper:
    """Types one node with a body."""

    def __init__(
        self, outline: Outline, inputs: Mapping[str, Typed], wired: Collection[str], plan_body: PlanBody
    ) -> None:
        assert isinstance(outline.kind, BodyKind)
        assert outline.body
        self._outline, self._kind, self._body = outline, outline.kind, outline.body
        self._inputs, self._wired, self._plan_body = dict(inputs), wired, plan_body
        self._inlets = dict(self._body.inputs)
        self._outputs = {name: (id, "value") for name, id in self._body.outputs}
        self._mode = Mode.KEYS if self._kind.mode is Mode.SLICES and KEY in inputs else self._kind.mode

    def typed(self) -> TypedRegion:
        ports = body_ports(self._kind, self._body)
        if twice := sorted({port for port in ports if ports.count(port) > 1}):
            self._refuse(f"cannot have an output '{twice[0]}', as the node has a port of that name")
        supplied = () if self._mode is Mode.KEYS else (INDEX,)
        if missing := [name for name in self._inlets if name not in self._inputs and name not in supplied]:
            self._refuse(f"has the input '{missing[0]}', which the node does not give")
        return self._carrying() if self._mode.carries else self._mapping()

    def _refuse(self, cause: str, input: str | None = None) -> NoReturn:
        at = self._outline.input_places[list(self._inputs).index(input)] if input else 0
        owner = f"the patch '{self._body.patch}' of the {self._kind.name} node '{self._outline.id}'"
        raise MismatchError(at, f"{owner} {cause}")

    def _planned(self, inlets: Mapping[str, Type]) -> Plan:
        try:
            return self._plan_body(self._body.outlines, inlets, self._outputs.values())
        except ShapeError as error:
            raise ShapeError(list(from_within(self._outline.id, error.findings)), []) from None

    def _region(self, plan: Plan, sliced: Collection[str], keys: Mapping[str, str]) -> Region:
        names = tuple(self._inputs)
        return Region(self._mode, plan, False, names, self._inlets, frozenset(sliced), self._outputs, keys)

    def _spreads(self) -> set[str]:
        return {name for name, (_, of) in self._inputs.items() if isinstance(of, Spread)}

    def _mapping(self) -> TypedRegion:
        sliced, key, keyed = self._spreads(), self._key_type(), self._mode is Mode.KEYS
        if keyed and KEY not in sliced:
            sliced = set()
        plan = self._planned(_inlet_types(self._inlets, self._inputs, sliced))
        keys = {port: keys_port(port) for port in self._outputs if keyed or keys_port(port) in self._wired}
        expires = bool(dict(self._outline.settings).get("expire"))
        return _gathering(self._region(plan, sliced, keys), self._inputs, self._wired, key, expires=expires)

    def _key_type(self) -> Type:
        key = types.item_of(self._inputs[KEY][1]) if self._mode is Mode.KEYS else INT
        if not isinstance(key, Scalar) or key == JSON:
            cause = f"cannot run for each {key}; a key is text, an int, a number, a bool or a time"
            self._refuse(cause, KEY)
        return key

    def _carrying(self) -> TypedRegion:
        carried = self._carried()
        sliced = self._spreads() - set(carried) if self._mode is Mode.REDUCE else set()
        inlets = _inlet_types(self._inlets, self._inputs, sliced)
        while True:  # it ends, as types only widen and are limited in size
            plan = self._planned(inlets)
            wider = {self._inlets[name]: self._joined(name, inlets, plan) for name in carried}
            if wider.items() <= inlets.items():
                break
            inlets |= wider
        self._check_rounds(plan)
        ports = {name: inlets[self._inlets[name]] for name in carried}
        for name, wide in ports.items():
            self._inputs[name] = widen(*self._inputs[name], wide), wide
        ports |= {ROUNDS: INT} if self._mode is Mode.LOOP else {}
        return _driven(self._region(plan, sliced, {}), self._inputs, self._wired, ports)

    def _carried(self) -> list[str]:
        tests = self._mode is Mode.LOOP
        if tests and WHILE not in self._outputs:
            self._refuse(f"needs an output '{WHILE}': the condition for another round")
        carried = [name for name in self._outputs if not (tests and name == WHILE)]
        given = [name for name in self._inputs if name in self._inlets]
        if strays := [name for name in carried if name not in given]:
            advice = f"; it is given {listed(given)}" if given else ""
            self._refuse(
                f"has the output '{strays[0]}' but is given no input of that name, "
                f"which the output would replace in the next round{advice}"
            )
        return carried

    def _joined(self, name: str, inlets: Mapping[str, Type], plan: Plan) -> Type:
        taken, given = inlets[self._inlets[name]], plan.nodes[self._outputs[name][0]].ports["value"]
        joined = types.join(taken, given)
        if joined is None or joined.nesting > limits.NESTING:
            self._refuse(f"takes '{name}' as {a(taken)}, but gives it back as {a(given)}", name)
        return joined

    def _check_rounds(self, plan: Plan) -> None:
        if self._mode is Mode.LOOP:
            of = plan.nodes[self._outputs[WHILE][0]].ports["value"]
            if not types.widens(of, BOOL):
                self._refuse(f"gives {a(of)} as '{WHILE}', which must be a bool")
        if stateful := next((node for node in plan.nodes.values() if node.stateful), None):
            cause = (
                f"the {stateful.kind.name} node '{stateful.id}' keeps state, so it runs once in a cycle and "
                f"cannot be inside the {self._kind.name} node '{self._outline.id}'; put it outside, or carry "
                "a value from round to round in an output"
            )
            raise ShapeError([Finding(self._outline.id, 0, cause, within=(stateful.id,))], [])


def from_within(id: str, findings: Sequence[Finding]) -> Iterator[Finding]:
    return (each._replace(node=id, within=(each.node, *each.within)) for each in findings)
