"""A graph as it stands at the end of a cycle, and what can be seen of one node in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final, NamedTuple

from baton.compiler import Compiled
from baton.compiler.evaluating import Evaluated, evaluate
from baton.graph import terms as t
from baton.graph import wiring, words
from baton.graph.bodies import Mode
from baton.graph.bulk import is_larger
from baton.graph.conversions import converter
from baton.graph.kinds import WAKE, ProducerKind, Rule, Use
from baton.graph.terms import Term
from baton.graph.times import LATEST
from baton.graph.types import JSON, NOTHING, Type, Value
from baton.nodes.output import Output
from baton.runtime import tables
from baton.runtime.instance import Instance
from baton.runtime.tracing import Trace
from baton.runtime.why.spelling import spelt

_FACT_BYTES: Final = 4096  # a larger value is given in brief, as text
_UNKNOWN: Final[Value] = {"ports": {}}


class Lead(NamedTuple):
    """A port that had a say."""

    node: "Seen"
    port: str = "value"


class Finding(NamedTuple):
    code: str
    text: str
    leads: Sequence[Lead] = ()
    facts: Mapping[str, Value] = {}  # JSON
    passes: bool = False  # it only hands on what its leads decided; the first of them holds the cause
    quiet: bool = False  # it says no more than the value, which its reader has shown
    gist: str = ""  # its part of a verdict, which then goes on to its first lead


@dataclass(eq=False)
class Scene:
    compiled: Compiled
    nodes: Mapping[str, Value]  # as saved
    now: int  # times are told as so long before or after this
    ran: int = 0  # the bits of the cycle that has just ended, if that is known
    earlier: Mapping[str, Value] = field(default_factory=dict)  # the nodes before it
    errors: Mapping[str, str] = field(default_factory=dict)  # in it, by node
    emitted: Mapping[str, bytes] = field(default_factory=dict)  # likewise, as JSON
    awaited: Collection[str] = ()  # the producers whose next tick brings their group nearer to a cycle
    holder: "Seen | None" = None  # for an instance inside a node
    key: Value = None  # of that instance
    _seen: dict[str, "Seen"] = field(default_factory=dict, init=False)

    def __getitem__(self, id: str) -> "Seen":
        if id not in self._seen:
            self._seen[id] = Seen(self, id)
        return self._seen[id]

    @cached_property
    def types(self) -> dict[tuple[str, str], Type]:
        planned = self.compiled.shape.plan.nodes
        return {(id, port): of for id, node in planned.items() for port, of in node.ports.items()}

    def upstream(self, ids: Collection[str]) -> list["Seen"]:
        """These nodes and all that they depend on, in the order of running."""
        found = wiring.reachable(ids, wiring.readers_of(self.compiled.shape.plan.readers))
        return [self[id] for id in self.compiled.shape.layout.ports if id in found]

    def read(self, id: str, port: str) -> Value:
        return self.nodes.get(id, _UNKNOWN)["ports"].get(port)

    def name(self, id: str) -> str:
        """Such as `hot[2]` for a slice of a node, and `each[web-1]/hot` inside a `map`."""
        if not (holder := self.holder) or not (region := holder.planned.region):
            return id
        own = holder.name if self.key is None else f"{holder.name}[{words.cut(str(self.key))}]"
        return own + id.removeprefix(holder.id) if region.lifted else f"{own}/{id}"


class Seen:
    def __init__(self, scene: Scene, id: str) -> None:
        self.scene, self.id, self.name = scene, id, scene.name(id)
        self.planned = scene.compiled.shape.plan.nodes[id]
        self.saved, self.earlier = scene.nodes.get(id, _UNKNOWN), scene.earlier.get(id, _UNKNOWN)
        self.ports: Mapping[str, Value] = self.saved["ports"]
        self.memory = self.saved.get("memory")
        self.ran = bool(self.planned.runs_on & scene.ran)
        self._values: dict[Term, Evaluated] = {}

    @cached_property
    def settings(self) -> Mapping[str, Value]:
        return self.scene.compiled.program.nodes[self.id].settings

    @cached_property
    def inputs(self) -> dict[str, Term]:
        if (holder := self.scene.holder) and (region := holder.planned.region):
            if self.id in region.inlets.values():
                return {}
            if region.lifted:
                return {name: t.Wire(inlet, "value", 0) for name, inlet in region.inlets.items()}
        given = self.scene.compiled.program.nodes[self.id].outline.inputs
        return {name: term for name, term in given if not name.startswith("_")}

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """As the kind declares them, without types."""
        shaping = dict(self.scene.compiled.program.nodes[self.id].outline.settings)
        return {
            rule.port: rule for rule in self.planned.kind.rules(Use(self.inputs, shaping, self.planned.wired))
        }

    @property
    def wake(self) -> int | None:
        return pending(self.ports.get(WAKE))

    @property
    def outermost(self) -> "Seen":
        """The node of the program that it is in, or else itself."""
        return self.scene.holder.outermost if self.scene.holder else self

    @property
    def emits(self) -> bool:
        return isinstance(self.planned.kind, Output)

    @property
    def is_alert(self) -> bool:
        return self.planned.kind.name == "alert"

    @property
    def produces(self) -> bool:
        return isinstance(self.planned.kind, ProducerKind)

    @property
    def public(self) -> list[str]:
        """The ports that it works out."""
        return [port for port in self.planned.ports if not port.startswith("_")]

    @cached_property
    def instances(self) -> list[Scene]:
        """Of its region. Which of their nodes ran is not kept, so all count as run if the instance did."""
        if not (region := self.planned.region) or not self.memory:
            return []
        inside, keyed = tables.inside(self.scene.compiled, self.id), region.mode is Mode.KEYS
        before = {
            each.get("key"): each["nodes"] for each in self.earlier.get("memory", {}).get("instances", ())
        }
        scenes = []
        for each in self.memory["instances"]:
            key, nodes = each.get("key"), each["nodes"]
            ran = self.ran and not (keyed and before.get(key) == nodes)
            scenes.append(
                Scene(inside, nodes, self.scene.now, -ran, before.get(key, {}), holder=self, key=key)
            )
        return scenes

    def label(self, port: str) -> str:
        return self.name if port in ("value", "") else f"{self.name}.{port}"

    def json(self, port: str) -> Value:
        return as_json(self.ports.get(port), self.planned.ports.get(port, NOTHING))

    def claim(self, port: str) -> str:
        value = self.json(port)
        return f"{self.label(port)} {'has no value' if value is None else f'is {words.shown(value)}'}"

    def evaluated(self, term: Term) -> Evaluated:
        scene = self.scene
        if isinstance(term, t.Wire):
            return Evaluated(
                scene.read(term.node, term.port), scene.types.get((term.node, term.port), NOTHING)
            )
        node = scene.compiled.program.nodes[self.id]
        if isinstance(term, t.Literal):
            return Evaluated(node.literals[term.index], term.of)
        if term not in self._values:
            self._values[term] = evaluate(term, node, scene.types, scene.read)
        return self._values[term]

    def take_as_known(self, term: Term, port: str) -> None:
        """The term is what that port shows."""
        self._values[term] = Evaluated(self.ports.get(port), self.planned.ports[port])

    def value(self, term: Term) -> Value:
        """As JSON."""
        return as_json(*self.evaluated(term)[:2])

    def spelt(self, term: Term) -> str:
        def leaf(part: Term) -> str:
            if isinstance(part, t.Wire):
                return self.scene[part.node].label(part.port)
            return words.shown(self.value(part), exact=True)

        return spelt(term, leaf)

    def told(self, term: Term) -> str:
        """Such as `price is 97`."""
        value = self.value(term)
        if not any(t.wires(term)):
            return f"it is given {words.shown(value)}"
        return f"{self.spelt(term)} {'has no value' if value is None else f'is {words.shown(value)}'}"

    def leads(self, *terms: Term) -> list[Lead]:
        read = dict.fromkeys((wire.node, wire.port) for term in terms for wire in t.wires(term))
        return [Lead(self.scene[id], port) for id, port in read]

    def arrives(self, term: Term) -> bool:
        return any(lead.node.ran for lead in self.leads(term))

    def lacking(self) -> Iterator[Term]:
        return (term for term in self.inputs.values() if self.evaluated(term).value is None)

    def at(self, time: int) -> str:
        return words.instant(time, self.scene.now)


def scene_after(trace: Trace) -> Scene:
    """At the end of a traced cycle, or where it paused."""
    moment, nodes = trace.moment, trace.instance.save()["nodes"]
    if trace.paused:  # the instance has gone back, and the producers hold the ticks again
        for id, node in tables.save_table(moment.compiled, trace.held).items():
            if state := nodes[id].get("producer"):
                node["producer"] = _as_shown(state, node["ports"])
            nodes[id] = node
    errors = {each.node: each.cause for each in trace.errors}
    emitted = {each.output: each.value for each in trace.emitted}
    awaited = set(trace.instance.awaited())
    return Scene(
        moment.compiled, nodes, moment.time, trace.ran, moment.before["nodes"], errors, emitted, awaited
    )


def _as_shown(state: Value, ports: Mapping[str, Value]) -> Value:
    last = ports.get("last", ports.get("value"))
    window = state["window"] if last is None else [last]
    return state | {
        "window": window,
        "time": ports.get("time"),
        "fresh": False,
        "stale": ports.get("stale", False),
    }


def scene_of(instance: Instance, now: int, latest: Trace | None) -> Scene:
    """As it stands. `latest` is its last cycle, unless it has been edited since."""
    nodes, awaited = instance.save()["nodes"], set(instance.awaited())
    last = scene_after(latest) if latest else Scene(instance.compiled, nodes, now)
    return replace(last, nodes=nodes, now=now, awaited=awaited)


def pending(time: int | None) -> int | None:
    """None for a timer that is not set."""
    return time if time is not None and time <= LATEST else None


def as_json(value: Value, of: Type) -> Value:
    convert = converter(of, JSON)
    return convert(value) if convert and value is not None else value


def fact(value: Value) -> Value:
    return words.shown(value) if is_larger(value, _FACT_BYTES) else value
