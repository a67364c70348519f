"""The wires along which a node's errors reach a `catch` node."""

from collections.abc import Mapping
from itertools import accumulate, islice
from typing import Final

from baton.graph.faults import Place, fault
from baton.graph.inputs import Scope, read_input
from baton.graph.kinds import ERROR, Kind, ProducerKind
from baton.graph.plan import Finding, ShapeError
from baton.graph.program import Outline
from baton.graph.terms import SpreadOf, Term, Wire, wires
from baton.graph.types import Value

_MOST_CAUGHT: Final = 20_000


def read_caught(raw: Value, place: Place, scope: Scope) -> Term:
    """A node, or a list of them."""
    term = read_input(raw, place, scope)
    items = term.items if isinstance(term, SpreadOf) else (term,)
    nodes = [item for item in items if isinstance(item, Wire) and item.port == "value"]
    if not nodes or len(nodes) < len(items):
        raise fault(place, "this must be a node, such as $ratio, or a list of nodes; leave out any port")
    return SpreadOf(tuple(Wire(wire.node, ERROR, wire.at) for wire in nodes))


def with_errors_spelt_out(outlines: dict[str, Outline]) -> dict[str, Outline]:
    """The errors of a patch's use are those of the nodes inside it. It stops just past the limit."""
    catching = _catching(outlines)
    inside = _inside_uses(outlines) if catching else {}
    spelt_out, room = {}, _MOST_CAUGHT + 1
    for outline in catching:
        ((name, term),) = outline.inputs
        every = (
            Wire(id, ERROR, wire.at) for wire in wires(term) for id in inside.get(wire.node, [wire.node])
        )
        room -= len(caught := tuple(islice(every, room)))
        spelt_out[outline.id] = outline._replace(inputs=((name, SpreadOf(caught)),))
    return outlines | spelt_out


def require_few(outlines: Mapping[str, Outline]) -> None:
    count = 0
    for outline in _catching(outlines):
        if (count := count + sum(1 for _ in wires(outline.inputs[0][1]))) > _MOST_CAUGHT:
            cause = f"a program's catch nodes watch at most {_MOST_CAUGHT:,} nodes, with those inside patches"
            raise ShapeError([Finding(outline.id, 0, cause)], [])


def _catching(outlines: Mapping[str, Outline]) -> list[Outline]:
    return [each for each in outlines.values() if each.kind and _catches(each.kind)]


def _catches(kind: Kind) -> bool:
    return bool(kind.inputs) and kind.inputs[0].read is read_caught


def _inside_uses(outlines: Mapping[str, Outline]) -> dict[str, list[str]]:
    """For each use of a patch, the nodes inside it that compute something."""
    inside: dict[str, list[str]] = {}
    for id, outline in outlines.items():
        if (kind := outline.kind) and kind.outputs and not isinstance(kind, ProducerKind):
            for use in accumulate(id.split("/")[:-1], "{}/{}".format):
                inside.setdefault(use, []).append(id)
    return inside
