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
from baton.graph.bodies import KEY, Mode
from baton.graph.context import TooLargeError
from baton.graph.faults import Fault, ProgramError, listed
from baton.graph.inference import MismatchError, Typer
from baton.graph.inlining import Choice, Inliner, PatchUse
from baton.graph.patches import Patch, signatures
from baton.graph.planner import port_types
from baton.graph.program import Node, Outline
from baton.graph.terms import wires
from baton.graph.types import ANY, NOTHING, NUMBER, TEXT, TIME, Spread, Type
from baton.graph.values import a

_TERMS_TYPED: Final = 1_000_000


class Chooser:
    def __init__(
        self, graph: Inliner, finished: Callable[[Node], Node], choices: Mapping[str, Choice]
    ) -> None:
        """`finished` connects a node as the graph stands. `choices` are those of the reading before."""
        self._graph, self._finished, self._choices = graph, finished, choices
        self._types: dict[tuple[str, str], Type] = {
            (id, "value"): of for id, of in (graph.inlets or {}).items()
        }
        self._given: dict[str, dict[str, Type]] = {}  # of each overloaded use's arguments
        self._readers: dict[str, dict[str, None]] = defaultdict(dict)
        self._queue: deque[str] = deque()
        self._queued: set[str] = set()
        self._seen: set[str] = set()
        self._mismatched: set[str] = set()
        self._work = 0

    def choose(self) -> dict[str, Choice]:
        """Inline what can be. Gives the choices that turned out wrong, put right; else it notes faults."""
        graph, waiting, known = self._graph, set[str](), 0
        while True:
            for id in list(graph.overloaded)[known:] if len(graph.overloaded) > known else ():
                waiting.add(id)
                self._enqueue(id)
            known = len(graph.overloaded)
            ready = {id: choice for id in self._settle() & waiting if (choice := self._certain(id))}
            ready = ready or {id: best[0] for id in waiting if (best := self._best(id))}
            if not ready:
                break
            for id in sorted(ready):
                graph.settle(graph.overloaded[id], ready[id])
                waiting.remove(id)
                for reader in (id, *self._readers[id]):
                    self._enqueue(reader)
            graph.read()
        bests = {id: self._best(id) for id in graph.overloaded}
        wrong = {id: best[0] for id, best in bests.items() if best and graph.chosen[id] not in best}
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
        if source := graph.carried.get(id):
            self._follow(id, source)
            self._widen(id, "value", self._types.get((source, "value"), NOTHING))
        elif id in graph.nodes and graph.nodes[id].outline.kind:
            node = self._upstream(id, graph.nodes[id])
            for port, of in port_types(node.outline, self._types, library).items():
                self._widen(id, port, of)

    def _widen(self, id: str, port: str, of: Type) -> None:
        known = self._types.get((id, port), NOTHING)
        if (wide := types.join(known, of) or known) != known:
            self._types[id, port] = wide
            for reader in (id, *self._readers[id]):
                self._enqueue(reader)

    def _follow(self, id: str, upstream: str) -> None:
        self._readers[upstream][id] = None
        if upstream not in self._seen:
            self._enqueue(upstream)

    def _upstream(self, id: str, node: Node) -> Node:
        self._work += 1 + node.terms
        if self._work > _TERMS_TYPED:
            raise TooLargeError(
                node.places[0], "choosing among overloads takes too long here; split this node"
            )
        node = self._finished(node)
        for other, _ in node.reads:
            self._follow(id, other)
        return node

    def _certain(self, id: str) -> Choice | None:
        if id in self._choices:
            return self._choices[id]
        best = self._best(id)
        return best[0] if best and self._is_known(id) else None

    def _is_known(self, id: str) -> bool:
        return not any(types.holds(of, NOTHING) for of in self._given[id].values())

    def _best(self, id: str) -> list[Choice]:
        use, given = self._graph.overloaded[id], self._given[id]
        fitting, close = {}, {}
        for number, patch in enumerate(use.candidates):
            taken = handed(given, patch, use.holder.mode) if use.holder else given
            wanted = [_wanted(patch, name, use, of) for name, of in taken.items()]
            if all(map(fit, wanted, taken.values())) or len(use.candidates) == 1:
                fitting[number] = wanted
                if not any(map(is_loose, wanted, taken.values())):
                    close[number] = wanted
        return [Choice(use.candidates[n], given if use.holder else None) for n in narrowest(close or fitting)]

    def _conclude(self, bests: Mapping[str, list[Choice]]) -> None:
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
            if id not in graph.chosen:
                self._refuse(use, f"'{name}' cannot take {given}; it takes {signatures(use.candidates)}")
            elif graph.inlets is None and not self._is_known(id):
                cause = (
                    f"'{name}' is overloaded, so a called patch that uses it must declare its inputs' types"
                )
                self._refuse(use, f"{cause}; or call {name}() in an expression")
            elif len(best) > 1 and not has_other_faults:
                rivals = signatures((choice.patch for choice in best), "and")
                faults.append(Fault(use.place, f"for {given}, '{name}' could be each of {rivals}"))

    def _refuse(self, use: PatchUse, cause: str) -> None:
        self._graph.context.faults.append(Fault(use.place, cause))
        self._graph.nodes[use.id] = Node(Outline(use.id, None), {}, [], [use.place])


def handed(given: Mapping[str, Type], patch: Patch, mode: Mode) -> dict[str, Type]:
    """What one run of a body gets of its node's arguments: of most spreads, a slice."""
    is_one_key = mode is Mode.SLICES and KEY in given and not isinstance(given[KEY], Spread)
    whole = given if mode is Mode.LOOP or is_one_key else patch.outputs if mode.carries else ()
    return {name: of if name in whole else types.item_of(of) for name, of in given.items()}


def _wanted(patch: Patch, name: str, use: PatchUse, given: Type) -> Type:
    """A duration or a time may be written out as a text."""
    of = patch.inputs[name].of if name in patch.inputs else ANY  # a map's key need not be an input
    if of in (DURATION, TIME) and given == TEXT and use.arguments[name].is_constant:
        return TEXT
    return NUMBER if of == DURATION else of
