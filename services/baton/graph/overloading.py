"""Chooses among the overloads of a patch, by the types that reach each use.

Those depend on the choices upstream, and around a loop on the choice itself. So types are worked out as far
as they go, the uses that they reach are inlined, and so on. If a type then widens so that another overload is
the better one, the graph is read again with that choice.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from typing import Final

from baton.graph import types
from baton.graph.annotations import DURATION, fit, is_loose, narrowest
from baton.graph.context import TooLargeError
from baton.graph.faults import Fault, ProgramError, listed
from baton.graph.inference import MismatchError, Typer
from baton.graph.inlining import Inliner, PatchUse
from baton.graph.patches import Patch
from baton.graph.planner import port_types
from baton.graph.program import Node, Outline
from baton.graph.terms import wires
from baton.graph.types import NOTHING, NUMBER, TEXT, TIME, Type
from baton.graph.values import a

_TERMS_TYPED: Final = 1_000_000


class Chooser:
    def __init__(
        self, graph: Inliner, finished: Callable[[Node], Node], choices: Mapping[str, Patch]
    ) -> None:
        """`finished` connects a node as the graph stands. `choices` are those of the reading before."""
        self._graph, self._finished, self._choices = graph, finished, choices
        self._types: dict[tuple[str, str], Type] = {}
        self._given: dict[str, dict[str, Type]] = {}  # of each overloaded use's arguments
        self._readers: dict[str, dict[str, None]] = defaultdict(dict)
        self._queue: deque[str] = deque()
        self._queued: set[str] = set()
        self._seen: set[str] = set()
        self._mismatched: set[str] = set()
        self._work = 0

    def choose(self) -> dict[str, Patch]:
        """Inline what can be. Gives the choices that turned out wrong, put right; else it notes faults."""
        graph, waiting, known = self._graph, set[str](), 0
        while True:
            for id in list(graph.overloaded)[known:] if len(graph.overloaded) > known else ():
                waiting.add(id)
                self._enqueue(id)
            known = len(graph.overloaded)
            ready = {id: patch for id in self._settle() & waiting if (patch := self._certain(id))}
            ready = ready or {id: best[0] for id in waiting if (best := self._best(id))}
            if not ready:
                break
            for id in sorted(ready):
                graph.inline(graph.overloaded[id], ready[id])
                waiting.remove(id)
                for reader in self._readers[id]:
                    self._enqueue(reader)
            graph.read()
        bests = {id: self._best(id) for id in graph.overloaded}
        wrong = {id: best[0] for id, best in bests.items() if best and graph.uses[id].patch not in best}
        if not wrong:
            self._conclude(bests)
        return wrong

    def _enqueue(self, id: str) -> None:
        self._seen.add(id)
        if id not in self._queued:
            self._queued.add(id)
            self._queue.append(id)

    def _settle(self) -> set[str]:
        """Gives what it has looked at."""
        visited = set()
        while self._queue:
            self._queued.remove(id := self._queue.popleft())
            visited.add(id)
            try:
                self._visit(id)
                self._mismatched.discard(id)
            except (MismatchError, ProgramError):  # the plan will tell
                self._mismatched.add(id)
        return visited

    def _visit(self, id: str) -> None:
        graph, library = self._graph, self._graph.context.library
        if use := graph.overloaded.get(id):
            given = self._given[id] = dict.fromkeys(use.arguments, NOTHING)
            for name, argument in use.arguments.items():
                reads = tuple((wire.node, wire.port) for wire in wires(argument.term))
                outline = Outline(id, None, ((name, argument.term),))
                node = self._upstream(id, Node(outline, {}, [], list(argument.places), reads=reads))
                given[name] = Typer(id, self._types, library.operators).typed(node.outline.inputs[0][1])[1]
        elif id in graph.nodes and graph.nodes[id].outline.kind:
            node = self._upstream(id, graph.nodes[id])
            for port, of in port_types(node.outline, self._types, library).items():
                known = self._types.get((id, port), NOTHING)
                if (wide := types.join(known, of) or known) != known:
                    self._types[id, port] = wide
                    for reader in (id, *self._readers[id]):
                        self._enqueue(reader)

    def _upstream(self, id: str, node: Node) -> Node:
        self._work += 1 + node.terms
        if self._work > _TERMS_TYPED:
            raise TooLargeError(
                node.places[0], "choosing among overloads takes too long here; split this node"
            )
        node = self._finished(node)
        for other, _ in node.reads:
            self._readers[other][id] = None
            if other not in self._seen:
                self._enqueue(other)
        return node

    def _certain(self, id: str) -> Patch | None:
        if id in self._choices:
            return self._choices[id]
        best = self._best(id)
        is_known = not any(types.holds(of, NOTHING) for of in self._given[id].values())
        return best[0] if best and is_known else None

    def _best(self, id: str) -> list[Patch]:
        use, given = self._graph.overloaded[id], self._given[id]
        signatures = {}
        for number, patch in enumerate(use.candidates):
            wanted = [_wanted(patch, name, use, of) for name, of in given.items()]
            if all(map(fit, wanted, given.values())):
                signatures[number] = wanted
        close = {n: each for n, each in signatures.items() if not any(map(is_loose, each, given.values()))}
        return [use.candidates[number] for number in narrowest(close or signatures)]

    def _conclude(self, bests: Mapping[str, list[Patch]]) -> None:
        graph, faults = self._graph, self._graph.context.faults
        has_other_faults = bool(faults or self._mismatched)
        for id, best in bests.items():
            use = graph.overloaded[id]
            given = (
                listed(f"{a(of)} as '{name}'" for name, of in self._given[id].items())
                if use.arguments
                else "no inputs"
            )
            name = use.candidates[0].name
            if id not in graph.uses:
                offered = listed((patch.signature for patch in use.candidates), "or", most=5)
                faults.append(Fault(use.place, f"'{name}' cannot take {given}; it takes {offered}"))
                graph.nodes[id] = Node(Outline(id, None), {}, [], [use.place])
            elif len(best) > 1 and not has_other_faults:
                rivals = listed((patch.signature for patch in best), most=5)
                faults.append(Fault(use.place, f"for {given}, '{name}' could be each of {rivals}"))


def _wanted(patch: Patch, name: str, use: PatchUse, given: Type) -> Type:
    """A duration or a time may be written out as a text."""
    of = patch.inputs[name].of
    if of in (DURATION, TIME) and given == TEXT and use.arguments[name].is_constant:
        return TEXT
    return NUMBER if of == DURATION else of
