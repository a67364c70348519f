"""What an edit itself emits, so that every receiver of an open alert hears of it once, and of its end.

A notice is worked out by running the alert and the nodes after it, apart from the program. It belongs to
no cycle, and has the number of the latest; so a program counts its cycles alike whether it is cut or not.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from copy import deepcopy
from typing import Any, Final, NamedTuple

import msgspec

from baton.compiler import Compiled
from baton.compiler.stages import StageShape, with_later_stages
from baton.graph import limits
from baton.graph.kinds import WAKE
from baton.graph.plan import START
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime import alerts, tables
from baton.runtime.audiences import Audiences, Path, holders, holds, stranded, turnover
from baton.runtime.carriage import Carriage
from baton.runtime.fates import Comparison
from baton.runtime.graphs import Graph
from baton.runtime.unheard import unprimed

Nodes = dict[str, Value]

_MOST_HELD_BACK: Final = 1_000  # values that wait ahead of an all-clear
_FAR_OFF: Final = NEVER // 2


class Notice(NamedTuple):
    output: str
    value: str  # JSON
    key: str | None
    alert: str  # or the node that it is inside
    is_all_clear: bool  # or else the open level, for an output that is new to it


class Occasion(NamedTuple):
    time: int
    key: str | None = None


class Herald:
    """Of one edit, for any number of keys. It is false if the edit can have nothing to tell."""

    def __init__(self, old: Compiled, new: Compiled, comparison: Comparison, carriage: Carriage) -> None:
        self._old, self._carriage = old, carriage
        self._ended, self._left, self._joined = turnover(comparison)
        self._stranded = stranded(comparison) if _is_first(old) else {}
        self._was = {id: fate.was or id for id, fate in comparison.fates.items()}
        joined = (self._was[path[0]] for path in self._joined)
        self.watched = {*(path[0] for path in (*self._ended, *self._left)), *joined}  # in the old revision
        if self:
            self._before, self._after = with_later_stages(old), with_later_stages(new)

    def __bool__(self) -> bool:
        return bool(self.watched or self._stranded)

    @property
    def needs_open_alert(self) -> bool:
        """Otherwise an alert that is back at `ok` may have that still on its way."""
        return not self._stranded

    def __call__(self, nodes: Nodes, occasion: Occasion) -> tuple[Nodes, list[Notice]]:
        """Gives the old revision's nodes too, as those after an ended alert have then seen its all-clear."""
        if not self:
            return nodes, []
        told: list[Notice] = []
        if run := self._run(self._before, nodes, occasion, self._ended, alerts.end_alerts):
            told += run.tell(is_all_clear=True)
            nodes = nodes | {id: node for id, node in run.state().items() if _runs(self._old, id)}
        told += self._unstranded(nodes, occasion)
        if run := self._run(self._before, nodes, occasion, self._left, alerts.end_alerts):
            told += [*run.tell(is_all_clear=True), *run.release(is_all_clear=True)]
        if any(alerts.is_raised(nodes, (self._was[path[0]],)) for path in self._joined):
            carried = self._carriage.nodes(nodes, occasion.time)
            if run := self._run(self._after, carried, occasion, self._joined, alerts.repeat_alerts):
                told += [*run.tell(is_all_clear=False), *run.release(is_all_clear=False)]
        return nodes, told

    def _unstranded(self, nodes: Nodes, occasion: Occasion) -> Iterator[Notice]:
        """What waits for an output goes at once, unless an all-clear is about to follow the same way."""
        waiting: Audiences = {}
        for path, (ids, outputs) in self._stranded.items():
            if any(_due(nodes.get(id)) < NEVER for id in ids):
                ending = self._left.get(path, ()) if alerts.is_raised(nodes, path) else ()
                waiting[path] = outputs.difference(ending)
        if waiting:
            run = _Run(self._before, self._own(self._before, nodes), occasion, waiting)
            for path in waiting:
                is_over = not alerts.is_raised(nodes, path)
                yield from run.release_from(self._stranded[path].holders, path[0], is_all_clear=is_over)

    def _run(
        self,
        compiled: Compiled,
        nodes: Nodes,
        occasion: Occasion,
        audiences: Audiences,
        make_due: Callable[[Nodes, int, Path], bool],
    ) -> "_Run | None":
        if not (due := {path: each for path, each in audiences.items() if alerts.is_raised(nodes, path)}):
            return None
        nodes = self._own(compiled, nodes)
        if make_due is alerts.end_alerts and _has_later_stages(self._old):
            # Their state is in other lanes. Told the open level first, a `changed` there sees it fall.
            primer = _Run(compiled, _made_due(nodes, occasion, due, alerts.repeat_alerts), occasion, due)
            primer.tell(is_all_clear=False)
            nodes |= {id: node for id, node in primer.state().items() if not _runs(self._old, id)}
        return _Run(compiled, _made_due(nodes, occasion, due, make_due), occasion, due)

    def _own(self, compiled: Compiled, nodes: Nodes) -> Nodes:
        """A stage has only ports of the nodes that others ran."""
        was = self._was if compiled is self._after else {}
        return {id: nodes[id] for id in nodes if _runs(self._old, was.get(id, id)) or not _runs(compiled, id)}


class Priming(Carriage):
    """Shows an open level to each new `changed` that would take the all-clear for its silent first value."""

    def __init__(self, new: Compiled, comparison: Comparison) -> None:
        super().__init__(comparison)
        self._compiled, self._unprimed = new, unprimed(comparison)

    def nodes(self, saved: Nodes, now: int) -> Nodes:
        nodes = super().nodes(saved, now)
        for path, ids in self._unprimed.items():
            if _runs(self._compiled, path[0]) and alerts.is_raised(nodes, path):
                due: Audiences = {path: frozenset()}
                repeating = _made_due(nodes, Occasion(now), due, alerts.repeat_alerts)
                run = _Run(with_later_stages(self._compiled), repeating, Occasion(now), due)
                run.tell(is_all_clear=False)
                list(run.release(is_all_clear=False))
                primed = run.state()
                nodes |= {id: primed[id] for id in ids if _runs(self._compiled, id)}
        return nodes


def _stop_other_timers(graph: Graph, id: str, node: Value) -> int:
    """So that running a map ahead only lets out what waits in it. Gives the time of the first such value."""
    if not holds(graph, id):
        node["ports"].pop(WAKE, None)
    elif graph.nodes[id].body:
        inner, dues = graph.inside(id), [NEVER]
        for each in alerts.instances(node):
            each["seen"] = _FAR_OFF
            dues += [_stop_other_timers(inner, *part) for part in each["nodes"].items()]
        node["ports"][WAKE] = min(dues)
    return _due(node)


def _made_due(
    nodes: Nodes, occasion: Occasion, paths: Collection[Path], make_due: Callable[[Nodes, int, Path], bool]
) -> Nodes:
    nodes = nodes | {id: deepcopy(nodes[id]) for id in {path[0] for path in paths}}
    for path in paths:
        make_due(nodes, occasion.time, path)
    return nodes


def _due(node: Value) -> int:
    return (node and node["ports"].get(WAKE)) or NEVER


def _is_first(compiled: Compiled) -> bool:
    """No other stage has timers."""
    return not (isinstance(compiled.shape, StageShape) and compiled.shape.index)


def _has_later_stages(compiled: Compiled) -> bool:
    return isinstance(compiled.shape, StageShape) and compiled.shape.pushes


def _runs(compiled: Compiled, id: str) -> bool:
    return not isinstance(compiled.shape, StageShape) or compiled.shape.runs(id)


class _Run:
    """A table of its own, in which some alerts are due. It is also the log, and notes no error."""

    def __init__(self, compiled: Compiled, nodes: Nodes, occasion: Occasion, due: Audiences) -> None:
        self._compiled, self._occasion, self._graph = compiled, occasion, Graph.of(compiled)
        self._table = tables.build_table(compiled, nodes)
        self._due = _by_node(due)
        self._ran = START
        self._emitted: list[tuple[str, bytes]] = []

    def tell(self, *, is_all_clear: bool) -> list[Notice]:
        """One alert at a time, as several may share an output."""
        return [
            self._notice(output, value, alert, is_all_clear)
            for alert, outputs in self._due.items()
            for output, value in self._wake(alert, self._occasion.time, outputs)
        ]

    def state(self) -> Nodes:
        saved = tables.save_table(self._compiled, self._table)
        return {id: saved[id] for id in self._graph.downstream(self._due)}

    def release(self, *, is_all_clear: bool) -> Iterator[Notice]:
        """What a node such as `throttle` holds back from these outputs will have no later chance."""
        for alert in self._due:
            yield from self.release_from([alert], alert, is_all_clear=is_all_clear)

    def release_from(self, ids: Collection[str], alert: str, *, is_all_clear: bool) -> Iterator[Notice]:
        for id in holders(self._graph, ids):
            if not (timer := self._compiled.shape.layout.ports[id].get(WAKE)):
                continue  # it is an earlier stage's
            if self._graph.nodes[id].body:
                saved = tables.save_table(self._compiled, self._table)
                _stop_other_timers(self._graph, id, saved[id])
                self._table = tables.build_table(self._compiled, saved)
            for _ in range(_MOST_HELD_BACK):
                if (due := getattr(self._table, timer) or NEVER) >= _FAR_OFF:
                    break
                for output, value in self._wake(id, due, self._due[alert]):
                    yield self._notice(output, value, alert, is_all_clear)

    def _wake(self, id: str, now: int, outputs: Collection[str]) -> list[tuple[str, bytes]]:
        shape, self._emitted = self._compiled.shape, []
        shape.rest(self._table, self._ran, [0])
        self._ran = shape.plan.nodes[id].bit
        shape.cycle(self._table, self._ran, now, [0], self)
        return [each for each in self._emitted if each[0] in outputs]

    def _notice(self, output: str, value: bytes, alert: str, is_all_clear: bool) -> Notice:
        return Notice(output, value.decode(), self._occasion.key, alert, is_all_clear)

    def emit(self, node: str, value: Value) -> None:
        if len(encoded := msgspec.json.encode(value)) <= limits.OUTPUT_BYTES:
            self._emitted.append((node, encoded))

    def miss(self, node: str) -> None:
        pass

    def fail(self, node: str, code: Any) -> None:
        pass


def _by_node(audiences: Audiences) -> Mapping[str, set[str]]:
    outputs = defaultdict[str, set[str]](set)
    for path, audience in audiences.items():
        outputs[path[0]] |= audience
    return outputs
