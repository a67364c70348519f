"""Tells a value that has just arrived from one that is still there as a node runs for another reason."""

from baton.graph.terms import Term, when, wires


class Ran(Term, frozen=True):
    """Whether any of these nodes runs in this cycle. With none, whether it is a start."""

    nodes: tuple[str, ...]


class Woken(Ran, frozen=True):
    """Whether the node's own timer fires in this cycle, which comes after all ticks of its instant."""

    nodes: tuple[str, ...] = ()


def ran(term: Term) -> Term:
    return Ran(tuple(dict.fromkeys(wire.node for wire in wires(term))))


def arrived(term: Term) -> Term:
    """The term's value if a node that it reads runs in this cycle, and otherwise absent."""
    return when(ran(term), term)
