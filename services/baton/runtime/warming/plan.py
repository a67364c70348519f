"""Which nodes of a new revision warm up, which start cold, and what history that takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from baton.compiler import Compiled
from baton.graph import wiring
from baton.graph.bodies import INLET
from baton.graph.kinds import ProducerKind
from baton.graph.plan import Plan
from baton.graph.stages import cut_of
from baton.nodes.alert import Alert
from baton.nodes.during import During
from baton.nodes.producers import Feed
from baton.runtime.fates import Circumstances, Comparison
from baton.runtime.graphs import Graph
from baton.runtime.warming.needs import Need, need_of, pace_of

_NOTHING: Final = Graph({}, Plan({}, {}, (), ()))


class Want(NamedTuple):
    """Of the messages that these feeds read."""

    feeds: frozenset[str]
    need: Need


class GraphPlan:
    """For one graph: the program's, or one inside a node.

    `unlike` are its inlets and producers that may give other values in a replay than they gave live, and
    `barred` says why its inlets cannot be replayed at all.
    """

    def __init__(self, comparison: Comparison, unlike: Iterable[str] = (), barred: str = "") -> None:
        self.graph = graph = comparison.new
        self.fates, nodes = comparison.fates, graph.plan.nodes
        self.reads = wiring.readers_of(graph.plan.readers)
        self.warm: dict[str, GraphPlan | None] = {}  # with the plan for the graph inside, if there is one
        self.cold: dict[str, str] = {}  # why, by id as in the execution table
        inlets = _inlets(graph)
        edited = [id for id, fate in self.fates.items() if fate.outcome != "kept" and id not in inlets]
        # In a replay, these compute what they never did live.
        self._unlike = graph.downstream([*edited, *unlike])
        self._barred = self._bars(dict.fromkeys(inlets, barred) if barred else {})
        self._own: dict[str, Need] = {}
        fed = graph.downstream([*inlets, *(id for id in nodes if isinstance(graph.kind(id), ProducerKind))])
        for id in nodes:
            if id in fed and id not in inlets and self.fates[id].has_state:
                self._plan(id, comparison)
        self.depths = self._depths()
        self.stale = [id for id in graph.downstream(self.warm) if not self.fates[id].has_state]

    def _bars(self, inlets: dict[str, str]) -> dict[str, str]:
        """Why a node cannot warm up, if that is because of one that it reads."""
        starts = {id: why for id in sorted(self._unlike) if (why := _bar(self.graph, id))}
        bars: dict[str, str] = {}
        queue = list((inlets | starts).items())
        for id, why in queue:
            for reader in self.graph.plan.readers[id]:
                if reader not in bars:
                    bars[reader] = why
                    queue.append((reader, why))
        return bars

    def _plan(self, id: str, comparison: Comparison) -> None:
        graph, fate = self.graph, self.fates[id]
        need, region = _need(graph, id), graph.plan.nodes[id].region
        why = need if isinstance(need, str) else self._barred.get(id, "")
        inner = None
        if region:
            compared = comparison.inner.get(id) or Comparison(_NOTHING, graph.inside(id), Circumstances())
            inner = GraphPlan(compared, _inlets(compared.new) if id in self._unlike else (), why)
            if not region.lifted:
                self.cold |= {f"{id}/{each}": reason for each, reason in inner.cold.items()}
        if not (why or isinstance(need, str)) and (id in self._unlike or isinstance(graph.kind(id), Feed)):
            self._own[id] = inner.deepest.or_else(need) if inner else need
        if why and fate.lacks_past:
            self.cold[id] = why
        elif not why and (fate.lacks_past or (inner and inner.warm)):
            self.warm[id] = inner

    def _depths(self) -> dict[str, Need]:
        """What each node needs of the producers, through all the nodes between."""
        graph, nodes = self.graph, self.graph.plan.nodes
        depths, paces = dict.fromkeys(nodes, Need()), dict.fromkeys(nodes, 0)

        def deepens(id: str) -> bool:
            before, deepest, pace = (depths[id], paces[id]), Need(), 0
            for other in self.reads[id]:
                deepest, pace = deepest.or_else(depths[other]), max(pace, paces[other])
            own = self._own.get(id, Need())
            depths[id] = deepest.after(own).after(Need(0, own.values * pace))
            paces[id] = (id in graph.nodes and pace_of(graph.kind(id), graph.nodes[id].settings)) or pace
            return (depths[id], paces[id]) != before

        wiring.settle(graph.plan.readers, deepens)  # it ends, as no node of a loop has a need of its own
        return depths

    @property
    def deepest(self) -> Need:
        depths = self.depths.values()
        return Need(*(max((each[part] for each in depths), default=0) for part in (0, 1)))

    def names(self) -> Iterator[str]:
        """Of the nodes that warm up, as in the execution table."""
        for id, inner in self.warm.items():
            if self.fates[id].lacks_past:
                yield id
            if inner and self.graph.nodes[id].body:
                yield from (f"{id}/{each}" for each in inner.names())


def _inlets(graph: Graph) -> list[str]:
    return [id for id in graph.plan.nodes if graph.kind(id) is INLET]


def _need(graph: Graph, id: str) -> Need | str:
    kind, node = graph.kind(id), graph.plan.nodes[id]
    if node.region and node.region.mode.carries:
        return Need()
    if kind.name == "delay" and id in graph.downstream(graph.plan.readers[id]):
        return "it is in a loop, which remembers for ever"
    return need_of(kind, graph.nodes[id].settings, node.wired)


def _bar(graph: Graph, id: str) -> str:
    """Why the readers of a node cannot warm up, if the edit changes what that node computes."""
    node = graph.plan.nodes[id]
    if graph.kind(id) is INLET or not ((node.stateful and graph.plan.readers[id]) or node.region):
        return ""
    if isinstance(graph.kind(id), Alert):
        return f"it must see what the alert '{id}' really announces"
    if node.stateful and isinstance(_need(graph, id), str):
        return f"it reads the {graph.kind(id).name} '{id}', which cannot be run from the past"
    inside = graph.inside(id) if graph.nodes[id].body else _NOTHING
    for each, inner in inside.plan.nodes.items():
        is_endless = (
            inner.stateful and inside.kind(each) is not INLET and isinstance(_need(inside, each), str)
        )
        if is_endless or _bar(inside, each) or isinstance(inside.kind(each), Alert):
            return f"it reads '{id}', whose '{each}' cannot be run from the past"
    return ""


@dataclass
class WarmUpPlan:
    compiled: Compiled
    warm: list[str] = field(default_factory=list)  # by id as in the execution table
    cold: dict[str, str] = field(default_factory=dict)  # likewise, with the reason
    top: GraphPlan | None = None  # if any node warms up

    def wants(self) -> dict[str, Want]:
        """For each node of the program's own graph that warms up, or holds one that does."""
        assert self.top
        nodes, found = self.compiled.shape.plan.nodes, {}
        feeds = {feed.node: nodes[feed.node].bit for feed in self.compiled.feeds}
        groups = {id: group for group in self.compiled.shape.plan.groups for id in group}
        for id in self.top.warm:
            read = frozenset(feed for feed, bit in feeds.items() if bit & nodes[id].runs_on)
            if id in feeds and not (self.top.depths[id].values or self.compiled.program.each):
                read = frozenset(feeds.keys() & groups[id])  # so that a cycle takes its last tick
            found[id] = Want(read, self.top.depths[id].or_else(Need(1)))
        return found

    def is_chained(self, id: str) -> bool:
        """Whether it reads another node that has to fill first."""
        assert self.top
        upstream = (self.top.depths[other] for other in self.top.reads[id])
        return any(each != Need() for each in upstream) or self.top.warm[id] is not None

    def producers(self) -> set[str]:
        """Those that decide when the nodes that warm up run."""
        assert self.top
        program, upstream = self.compiled.program, wiring.reachable(self.top.warm, self.top.reads)
        is_joined = program.each or program.clock == "data"  # any message may begin a key, or move the clock
        groups = self.compiled.shape.plan.groups
        return {id for group in groups if is_joined or not upstream.isdisjoint(group) for id in group}

    @property
    def runs_on_timers(self) -> bool:
        """It has a past even with no message in the feed."""
        assert self.top
        producers = wiring.reachable(self.top.warm, self.top.reads) & self.producers()
        return any(not isinstance(self.top.graph.kind(id), Feed) for id in producers)

    @property
    def follows_from_one_feed(self) -> bool:
        """Its latest ticks are all that matters, so a replay needs no state to start from."""
        program, (first, *others) = self.compiled.program, self.producers()
        settings = program.nodes[first].settings
        is_plain = type(program.nodes[first].outline.kind) is Feed and not settings["start"]
        return is_plain and program.clock == "wall" and not (others or program.each or self.anchors())

    def anchors(self) -> set[str]:
        """The kept nodes, other than feeds, whose real past state matters, with all that they read."""
        top = self.top
        assert top
        upstream = wiring.reachable(top.warm, top.reads) | self.producers()
        kept = (id for id in upstream if top.fates[id].is_carried and not top.fates[id].lacks_past)
        kinds = ((id, top.graph.kind(id)) for id in kept if top.fates[id].has_state)
        return wiring.reachable([id for id, kind in kinds if not isinstance(kind, Feed | During)], top.reads)

    def all_cold(self, why: str) -> "WarmUpPlan":
        return WarmUpPlan(self.compiled, cold=self.cold | dict.fromkeys(self.warm, why))


def plan_warm_up(old: Compiled | None, new: Compiled) -> WarmUpPlan:
    """Both are whole programs. With no `old`, it is a new program."""
    comparison = Comparison.of(old, new) if old else Comparison(_NOTHING, Graph.of(new), Circumstances())
    if not _lacks_past(comparison):
        return WarmUpPlan(new)
    before, after = _joined(old) if old else {}, _joined(new)
    top = GraphPlan(comparison, [id for id in new.shape.plan.nodes if before.get(id) != after.get(id)])
    plan = WarmUpPlan(new, list(top.names()), top.cold, top if top.warm else None)
    if comparison.around.reclocked:
        return plan.all_cold("the program's clock changed")
    cut = cut_of(new.program, new.shape.plan)
    if len(cut.names) > 1 and new.program.each:
        return plan.all_cold("the program has both keys and stages")
    was = cut_of(old.program, old.shape.plan).of if old else {}
    if any(top.fates[id].is_carried and was.get(id, 0) != cut.of.get(id, 0) for id in top.warm):
        return plan.all_cold("the edit moves a node that lacks a past to another stage")
    return plan


def _joined(compiled: Compiled) -> dict[str, set[str]]:
    """For each producer whose ticks wait for those of others: which."""
    nodes, found = compiled.program.nodes, dict[str, set[str]]()
    for group in compiled.shape.plan.groups if compiled.program.trigger == "all" else ():
        if len(active := {id for id in group if not nodes[id].settings["passive"]}) > 1:
            found |= dict.fromkeys(group, active)
    return found


def _lacks_past(comparison: Comparison) -> bool:
    fates = comparison.fates.values()
    return any(fate.lacks_past for fate in fates) or any(map(_lacks_past, comparison.inner.values()))
