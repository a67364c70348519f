"""Where a kind's own words are declared. A kind that has none is explained from its rules."""

from collections.abc import Callable, Iterable
from typing import Final, TypeVar

from baton.runtime.why.deciding import derived, failed
from baton.runtime.why.scenes import Finding, Seen, pending

Explainer = Callable[[Seen, str], Finding | None]  # None leaves it to the rules
Timers = Callable[[Seen], Iterable[tuple[int | None, str]]]  # when, and what then happens
_F = TypeVar("_F", Explainer, Timers)

# In place of a kind's name.
PRODUCER: Final = "any producer"
OUTPUT: Final = "any output"
REGION: Final = "any node with a graph inside"

EXPLAINERS: Final[dict[str, Explainer]] = {}
_TIMERS: Final[dict[str, Timers]] = {}


def _declaring(table: dict[str, _F], kinds: Iterable[str]) -> Callable[[_F], _F]:
    def declare(function: _F) -> _F:
        table.update(dict.fromkeys(kinds, function))
        return function

    return declare


def explains(*kinds: str) -> Callable[[Explainer], Explainer]:
    return _declaring(EXPLAINERS, kinds)


def times(*kinds: str) -> Callable[[Timers], Timers]:
    return _declaring(_TIMERS, kinds)


def wakes(kind: str, what: str) -> None:
    """For a kind with one timer."""
    _TIMERS[kind] = lambda node: [(node.wake, what)]


def _family(node: Seen) -> str:
    if node.planned.region:
        return REGION
    return PRODUCER if node.produces else OUTPUT if node.emits else node.planned.kind.name


def explain(node: Seen, port: str) -> Finding:
    if cause := node.scene.errors.get(node.id):
        return failed(node, cause)
    if node.id not in node.scene.nodes:
        return Finding("not_started", f"{node.name} has not started")
    own = EXPLAINERS.get(_family(node))
    return (own and own(node, port)) or derived(node, port)


def timers_of(node: Seen) -> list[tuple[int, str]]:
    """Its own, without those of the nodes inside it."""
    if node.id not in node.scene.nodes:
        return []
    declared = _TIMERS.get(_family(node))
    found = declared(node) if declared else [(node.wake, "runs again")]
    return [(due, what) for time, what in found if (due := pending(time)) is not None]
