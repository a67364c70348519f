"""Tells a keyed `map` which of its inputs came with the key at hand.

A feed keeps its last value when a message lacks its field, and that value may be another key's. So such a
map gets further inputs, made of the feeds' `ticked` and `time`. Being wires, they also cross stages.
"""

import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, reduce
from typing import Final

from baton.graph import wiring
from baton.graph.arrivals import Ran
from baton.graph.bodies import INLET, KEY, LACKING, own_input
from baton.graph.faults import fault
from baton.graph.kinds import ProducerKind
from baton.graph.program import Node
from baton.graph.terms import ABSENT, Apply, Choice, Fixed, Logic, Term, Wire, first, rewritten, when, wires
from baton.graph.types import TEXT

Nodes = Mapping[str, Node]
Sources = Mapping[str, Iterable[Hashable]]  # for each feed, or input of a patch: where its messages come from

_MOST_TESTED: Final = 20_000
_KEPT: Final = ("value", "last", "time")  # the ports that outlast a message
_CONDITIONS: Final = ("when", "case")


def with_fields_tested(nodes: dict[str, Node]) -> dict[str, Node]:
    if not any(map(_holds_keys, nodes.values())):
        return nodes
    sources = {
        id: [kind.source(node.settings)]
        for id, node in nodes.items()
        if isinstance(kind := node.outline.kind, ProducerKind)
        and "subject" in node.settings
        and not node.settings["passive"]  # a setting is meant to last
    }
    return _Graph(nodes, sources, _Budget()).tested()


def _holds_keys(node: Node) -> bool:
    return bool(node.body) and (node.settings.get("keyed") or any(map(_holds_keys, node.body.values())))


def _keeps_state(node: Node) -> bool:
    if node.body:
        return node.settings.get("keyed") or any(map(_keeps_state, node.body.values()))
    return bool(node.outline.kind and node.outline.kind.stateful)


def _inputs(node: Node) -> list[Term]:
    """Those of the same cycle. A node with state mixes messages on purpose."""
    return [] if _keeps_state(node) else [term for _, term in node.outline.inputs]


def _values(node: Node) -> list[Term]:
    """The inputs that its value is made of, and not only chosen by."""
    inputs = () if _holds_keys(node) else node.outline.inputs
    return [_unconditional(term) for name, term in inputs if name not in _CONDITIONS]


def _unconditional(term: Term) -> Term:
    return rewritten(term, lambda part: first(*part.items[1:]) if isinstance(part, Choice) else part)


class _Budget:
    left = _MOST_TESTED


class _Graph:
    """A set of fields is a mask, with a bit for each in the order of `sources`."""

    def __init__(self, nodes: Nodes, sources: Sources, budget: _Budget) -> None:
        self._nodes, self._sources, self._budget = nodes, sources, budget
        self._ids = list(sources)
        self._asked: set[str] = set()  # the fields of which some keyed map asks whether they came
        self._bits = {id: 1 << number for number, id in enumerate(sources)}
        self._read, self._minded = self._tracer(_inputs, _KEPT), self._tracer(_inputs, ("ticked",))
        self._made_now = self._tracer(lambda node: [] if _keeps_state(node) else _values(node), _KEPT)
        self._made_ever = self._tracer(_values, _KEPT)

    def _tracer(self, terms_of: Callable[[Node], list[Term]], ports: Iterable[str]) -> Callable[[Term], int]:
        """What gives the fields whose `ports` lead to a term."""

        def direct(found: Iterable[Wire]) -> int:
            return _union(self._bits.get(wire.node, 0) for wire in found if wire.port in ports)

        read = {
            id: [wire for term in terms_of(node) for wire in wires(term)] for id, node in self._nodes.items()
        }
        reads = {id: {wire.node for wire in found if wire.node in read} for id, found in read.items()}
        behind = wiring.spread_bits({id: direct(read[id]) for id in read}, wiring.readers_of(reads))
        return lambda term: direct(wires(term)) | _union(behind.get(wire.node, 0) for wire in wires(term))

    @cached_property
    def _by_source(self) -> dict[Hashable, int]:
        masks: dict[Hashable, int] = {}
        for id, sources in self._sources.items():
            for source in sources:
                masks[source] = masks.get(source, 0) | self._bits[id]
        return masks

    def tested(self) -> dict[str, Node]:
        return {id: self._tested(node) if _holds_keys(node) else node for id, node in self._nodes.items()}

    def _tested(self, node: Node) -> Node:
        outline, body, given = node.outline, node.body, dict(node.outline.inputs)
        if outline.body and any(map(_holds_keys, body.values())):
            sources = {
                id: self._sources_of(self._fields(given[name]), node)
                for name, id in outline.body.inputs
                if name in given
            }
            inner = _Graph(body, sources, self._budget)
            body = inner.tested()
            for name, id in outline.body.inputs:
                if id in inner._asked:
                    self._require_one_field(node, given, name)
            outlines = tuple(each.outline for each in body.values())
            outline = outline._replace(body=outline.body._replace(outlines=outlines))
        if KEY in given and node.settings.get("keyed"):
            tests = tuple(self._tests(node, given))
            places = (*outline.input_places, *(0 for _ in tests))
            outline = outline._replace(inputs=(*outline.inputs, *tests), input_places=places)
        return replace(node, outline=outline, body=body, written=node.written or node.outline)

    def _require_one_field(self, node: Node, given: dict[str, Term], name: str) -> None:
        """A map inside can only tell that the input ran, and not that each of its fields came."""
        fields = self._fields(given[name])
        self._asked.update(self._named(fields, node))
        is_keyed = KEY in given and node.settings.get("keyed")
        tested_here = self._key_sources(given[KEY], node) if is_keyed else []
        for source in self._sources_of(fields, node):
            if source not in tested_here and (fields & self._by_source[source]).bit_count() > 1:
                raise fault(
                    node.places[node.outline.input_places[list(given).index(name)]],
                    f"'{name}' is made of several fields of one message, so a keyed map inside could give "
                    "a key another's value when one is missing; pass each field as an input of its own",
                )

    def _key_sources(self, key: Term, node: Node) -> list[Hashable]:
        return self._sources_of(self._made_ever(_unconditional(key)), node)

    def _fields(self, term: Term) -> int:
        """Where a field's `ticked` is read too, the program says itself what to do without it."""
        return self._read(term) & ~self._minded(term)

    def _tests(self, node: Node, given: dict[str, Term]) -> Iterator[tuple[str, Term]]:
        key = given.pop(KEY)
        of_key = self._made_now(_unconditional(key)) & ~self._minded(key)
        fields = {name: self._fields(term) for name, term in given.items()}
        own: dict[str, list[Term]] = {name: [] for name in given}
        lacking = []
        for source in self._key_sources(key, node):
            message = self._by_source[source]
            keys = self._named(of_key & message, node)
            for name, mask in fields.items():
                own[name] += [self._came(id, keys) for id in self._named(mask & message, node)]
            if keys and len(members := self._named(_union([of_key, *fields.values()]) & message, node)) > 1:
                missed = [when(self._came(id, keys), ABSENT, Fixed(id, TEXT)) for id in keys]
                lacking.append(when(_logic("or", [self._came(id, []) for id in members]), first(*missed)))
        yield from ((own_input(name), _logic("and", tests)) for name, tests in own.items() if tests)
        if lacking:
            yield LACKING, first(*lacking)

    def _came(self, id: str, keys: list[str]) -> Term:
        """Under `trigger: all`, a tick may have waited since an earlier message than the key's."""
        if self._nodes[id].outline.kind is INLET:
            self._asked.add(id)
            return Ran((id,))
        times = [Apply("==", (Wire(id, "time", 0), Wire(key, "time", 0))) for key in keys[:1] if key != id]
        return _logic("and", [Wire(id, "ticked", 0), *times])

    def _sources_of(self, fields: int, node: Node) -> list[Hashable]:
        return list(dict.fromkeys(each for id in self._named(fields, node) for each in self._sources[id]))

    def _named(self, fields: int, node: Node) -> list[str]:
        self._budget.left -= fields.bit_count()
        if self._budget.left < 0:
            cause = "the inputs of the program's keyed map nodes are made of too many feeds"
            raise fault(node.places[0], f"{cause}; work them out inside the patches")
        ids = []
        while fields:
            ids.append(self._ids[number := fields.bit_length() - 1])
            fields ^= 1 << number
        return ids


def _union(masks: Iterable[int]) -> int:
    return reduce(operator.or_, masks, 0)


def _logic(word: str, items: list[Term]) -> Term:
    return Logic(word, tuple(items)) if len(items) > 1 else items[0]
