"""What starts cycles: the meaning of a mask's bits."""

from collections.abc import Callable, Iterator, Sequence
from typing import Final, Literal, NamedTuple

from baton.graph.faults import listed
from baton.graph.kinds import ProducerKind
from baton.graph.plan import START, Plan
from baton.graph.types import Value

_MOST_NAMED: Final = 4
_WORDS: Final = {
    "start": "the start",
    "tick": "a tick of {}",
    "stale": "{} going stale",
    "timer": "the timer of {}",
}


class Cause(NamedTuple):
    kind: Literal["start", "tick", "stale", "timer"]
    node: str = ""

    def __str__(self) -> str:
        return _WORDS[self.kind].format(self.node)


def starters(plan: Plan) -> dict[int, Cause]:
    """By bit."""
    return {
        node.bit: Cause("tick" if isinstance(node.kind, ProducerKind) else "timer", id)
        for id, node in plan.nodes.items()
        if node.bit
    }


def causes_of(plan: Plan, ran: int, read: Callable[[str, str], Value]) -> Iterator[Cause]:
    """Of a cycle with the bits `ran`. `read` gives a node's port at its end."""
    if ran & START:
        yield Cause("start")
    for bit, cause in starters(plan).items():
        if bit & ran:
            is_stale = cause.kind == "tick" and read(cause.node, "stale")
            yield Cause("stale", cause.node) if is_stale else cause


def joined(causes: Sequence[Cause], last: str) -> str:
    return listed(map(str, causes), last, _MOST_NAMED)


def runs_only(mask: int, every: dict[int, Cause]) -> str:
    """Why a node that runs in the cycles of `mask` was skipped."""
    causes = [cause for bit, cause in every.items() if bit & mask]
    return f"it runs only on {joined(causes, 'or')}" if causes else "it runs only at its start"
