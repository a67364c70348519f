"""The wires along which a node's errors reach a `catch` node."""

from collections.abc import Iterator, Mapping

from baton.graph.faults import Place, fault
from baton.graph.inputs import Scope, read_input
from baton.graph.kinds import ERROR, ProducerKind
from baton.graph.program import Outline
from baton.graph.terms import SpreadOf, Term, Wire
from baton.graph.types import Value


def read_caught(raw: Value, place: Place, scope: Scope) -> Term:
    """A node, or a list of them."""
    term = read_input(raw, place, scope)
    items = term.items if isinstance(term, SpreadOf) else (term,)
    nodes = [item for item in items if isinstance(item, Wire) and item.port == "value"]
    if not nodes or len(nodes) < len(items):
        raise fault(place, "this must be a node, such as $ratio, or a list of nodes; leave out any port")
    return SpreadOf(tuple(Wire(wire.node, ERROR, wire.at) for wire in nodes))


def with_errors_spelt_out(outlines: dict[str, Outline]) -> dict[str, Outline]:
    """The errors of a patch's use are those of the nodes inside it."""

    def spelt_out(term: Term) -> Term:
        assert isinstance(term, SpreadOf)
        inside = (each for wire in term.items if isinstance(wire, Wire) for each in _inside(wire, outlines))
        return SpreadOf(tuple(inside))

    return outlines | {
        id: outline._replace(inputs=tuple((name, spelt_out(term)) for name, term in outline.inputs))
        for id, outline in outlines.items()
        if outline.kind and outline.kind.inputs and outline.kind.inputs[0].read is read_caught
    }


def _inside(wire: Wire, outlines: Mapping[str, Outline]) -> Iterator[Wire]:
    inner = [id for id in outlines if id.startswith(f"{wire.node}/") and _computes(outlines[id])]
    return (Wire(id, ERROR, wire.at) for id in inner or [wire.node])


def _computes(outline: Outline) -> bool:
    kind = outline.kind
    return bool(kind and not isinstance(kind, ProducerKind) and kind.ports(dict(outline.settings)))
