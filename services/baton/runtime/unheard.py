"""Receivers that an edit or a removal would leave without the end of an open alert."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from baton.compiler import Compiled
from baton.graph.faults import listed
from baton.graph.stages import cut_of
from baton.graph.types import Value
from baton.nodes.memory import Changed
from baton.nodes.output import Output
from baton.runtime.alerts import is_raised
from baton.runtime.audiences import Path, addresses, alerts_in, audience, carried_alerts
from baton.runtime.fates import Comparison
from baton.runtime.graphs import Graph

_KEYS_NAMED: Final = 5


class Unheard(NamedTuple):
    alert: Path  # in the old revision
    receiver: str
    why: str


def unprimed(comparison: Comparison) -> dict[Path, set[str]]:
    """For each carried alert, by its new path, the new nodes after it that hush their first value."""
    new = comparison.new
    cold = {id for id in new.plan.nodes if isinstance(new.kind(id), Changed) and _hushes(comparison, id)}
    paths = (path for _, path in carried_alerts(comparison)) if cold else ()
    return {path: ids for path in paths if (ids := cold & new.downstream(path[:1]))}


def _hushes(comparison: Comparison, id: str) -> bool:
    """Whether it is, or has in its patch, a `changed` with `first: false` that starts afresh."""
    if inner := comparison.inner.get(id):
        return any(_hushes(inner, each) for each in inner.new.plan.nodes)
    return not comparison.fates[id].is_carried and any(
        isinstance(kind, Changed) and not settings["first"] for kind, settings in comparison.new.within(id)
    )


def after_edit(before: Compiled, after: Compiled) -> Iterator[Unheard]:
    """Both are uncut. Alerts that are not carried are here only if their all-clear goes astray."""
    comparison = Comparison.of(before, after)
    old, new, successors = comparison.old, comparison.new, dict(carried_alerts(comparison))
    hushing = {id for id in new.plan.nodes if _hushes(comparison, id)}
    stages = cut_of(after.program, new.plan).of if hushing else {}
    outputs = (id for id in old.nodes.keys() & new.nodes.keys() if isinstance(new.kind(id), Output))
    moved = {id for id in outputs if addresses(old, [id]) - addresses(new, [id])}
    for path in alerts_in(old) if moved or hushing else ():
        had, successor = audience(old, path), successors.get(path)
        has = audience(new, successor) if successor else had & new.nodes.keys()
        for id in sorted(had & moved):
            if addresses(old, [id]) - addresses(new, has):
                why = "a node that keeps its id delivers only as it now is; a new id would hand the alert on"
                yield Unheard(path, f"the old address of '{id}'", why)
        if not successor:
            continue
        for id in new.in_order(hushing & new.downstream(successor[:1])):
            if new.nodes[id].body or stages.get(id) != stages.get(successor[0]):
                why = f"in '{id}', `first: false` hushes the all-clear if that is the first level to come"
                yield from (Unheard(path, f"'{each}'", why) for each in sorted(has & new.downstream([id])))


def after_removal(compiled: Compiled) -> Iterator[Unheard]:
    graph = Graph.of(compiled)
    for path in alerts_in(graph):
        if outputs := audience(graph, path):
            yield Unheard(path, listed(map(repr, sorted(outputs))), "a removed program sends no all-clear")


def left_open(
    risks: Iterable[Unheard], states: Iterable[tuple[str | None, Mapping[str, Value]]]
) -> list[str]:
    """In words, those whose alert is open in the saved nodes of some key."""
    keys: dict[Unheard, list[str | None]] = {each: [] for each in risks}
    for key, nodes in states:
        for risk, found in keys.items():
            if is_raised(nodes, risk.alert):
                found.append(key)
    return [described(risk, "stays open" + _of(found)) for risk, found in keys.items() if found]


def described(risk: Unheard, fate: str) -> str:
    return f"the alert '{'/'.join(risk.alert)}' {fate} at {risk.receiver}: {risk.why}"


def _of(keys: list[str | None]) -> str:
    named = [repr(key) for key in keys if key is not None]
    return f" for the key{'s' * (len(named) > 1)} {listed(named, most=_KEYS_NAMED)}" if named else ""
