"""Bounds what lists and maps build: thirty nodes of the form `[$a, $a]` would make a billion values."""

from collections.abc import Mapping

from baton.graph.terms import SpreadOf, StructOf, Term, Wire
from baton.graph.types import JSON, Scalar, Type


def count_values(term: Term, counts: Mapping[str, int], ports: Mapping[tuple[str, str], Type]) -> int:
    """About how many single values a term holds, given the same for other nodes. A window counts as one."""
    if isinstance(term, Wire):
        of = ports.get((term.node, term.port))
        return 1 if isinstance(of, Scalar) and of != JSON else counts.get(term.node, 1)
    parts = [count_values(item, counts, ports) for item in getattr(term, "items", ())]
    return sum(parts) if isinstance(term, SpreadOf | StructOf) else max(parts, default=1)
