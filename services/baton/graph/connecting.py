"""Leads wires through the outputs of inlined patches, and tells a struct's field from a port."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from baton.graph.catching import with_errors_spelt_out
from baton.graph.connections import ports_of
from baton.graph.context import is_shipped
from baton.graph.faults import Fault, fault, suggest
from baton.graph.inlining import Inliner
from baton.graph.inputs import Namespace, Scope
from baton.graph.program import Node
from baton.graph.terms import ABSENT, Field, Term, Wire, rewritten, wires


def connected(node: Node, graph: Inliner) -> Node:
    """Its `reads` then have the uses on the way too. Raises ProgramError."""
    for other, port in node.reads:
        if not (port == "value" and other in graph.nodes) and not _is_direct(other, port, graph):
            return _led_through(node, graph)
    return node


def _led_through(node: Node, graph: Inliner) -> Node:
    scope = Scope(Namespace(()), node.places[0])
    scope.literals, scope.places, scope.reads = [*node.literals], [*node.places], dict.fromkeys(node.reads)

    def resolved(term: Term) -> Term:
        if not isinstance(term, Wire) or _is_direct(term.node, term.port, graph):
            return term
        if term.node in graph.nodes:
            outline = graph.nodes[term.node].outline
            assert outline.kind
            name, ports = outline.kind.name, ports_of(outline)
        elif term.node in graph.uses:
            _, patch, outputs = graph.uses[term.node]
            if term.port in outputs:
                scope.reads[term.node, term.port] = None
                if patch.is_shipped and not is_shipped(node):
                    graph.context.shipped_ports.append((patch.name, term.port, scope.places[term.at]))
                return rewritten(scope.bring(outputs[term.port], scope.places[term.at]), resolved)
            name, ports = patch.name, outputs.keys()
        else:
            return ABSENT  # until its overload is chosen
        owner = f"the {name} node '{term.node.rpartition('/')[2]}'"
        if "value" not in ports:
            advice = suggest(term.port, ports, or_list="it has") if ports else "; its patch has no outputs"
            raise fault(scope.places[term.at], f"{owner} has no port '{term.port:.200}'{advice}")
        whole = resolved(Wire(term.node, "value", term.at))
        return Field((whole,), term.port, term.at, owner=owner, ports=tuple(ports))

    inputs = tuple((name, rewritten(term, resolved)) for name, term in node.outline.inputs)
    outline = node.outline._replace(inputs=inputs)
    return replace(node, outline=outline, written=node.outline, places=scope.places, reads=tuple(scope.reads))


def _is_direct(id: str, port: str, graph: Inliner) -> bool:
    """Whether the planner can take the wire as it is, if only to refuse it."""
    if port.startswith("_"):
        return True
    if (node := graph.nodes.get(id)) is None:
        return id not in graph.uses and id not in graph.overloaded
    kind = node.outline.kind
    if port == "value" or kind is None or port in kind.outputs:
        return True
    return port in (ports := ports_of(node.outline)) or "value" not in ports or _is_keys(port)


def _is_keys(port: str) -> bool:
    """Any node has such ports if it turns out to keep state for each slice."""
    return port == "keys" or port.endswith("_keys")


def with_inner_errors(nodes: dict[str, Node]) -> dict[str, Node]:
    """A `catch` of a use is wired to the nodes inside it, so that no wire is left that names a use."""
    outlines = with_errors_spelt_out({id: node.outline for id, node in nodes.items()})
    return nodes | {
        id: replace(node, outline=outlines[id], written=node.written or node.outline)
        for id, node in nodes.items()
        if outlines[id] is not node.outline
    }


def offered(graph: Inliner) -> frozenset[str]:
    """The nodes behind patches' outputs. That no one reads one is no cause for a warning."""
    outputs = (output for ports in graph.uses.values() for output in ports.outputs.values())
    return frozenset(wire.node for output in outputs for wire in wires(output.term))


def unused(graph: Inliner, nodes: Collection[Node]) -> Iterator[Fault]:
    read = {id for node in nodes for id, _ in node.reads} | offered(graph)
    # A patch that holds an output node is of use even if no one reads its ports.
    sinks = [node.outline.id for node in nodes if node.outline.kind and not ports_of(node.outline)]
    read.update(id[:end] for id in sinks for end, char in enumerate(id) if char == "/")
    for id, ports in graph.uses.items():
        if ports.outputs and id not in read:
            yield Fault(
                ports.use.place, f"nothing uses the node '{id}'; wire it to an output node, or remove it"
            )
