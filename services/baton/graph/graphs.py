"""Reads whole graphs: a program's, the body of a `map` or `loop` node, and that of a patch that is called."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Final

from baton.graph import limits
from baton.graph.bodies import INLET
from baton.graph.calls import Calls
from baton.graph.connecting import connected, with_inner_errors
from baton.graph.constants import Argument
from baton.graph.context import Context, TooLargeError
from baton.graph.faults import Place, ProgramError
from baton.graph.functions import Build
from baton.graph.holders import read_holder
from baton.graph.inlining import Choice, Inlets, Inliner, Inside, Site, declared_as
from baton.graph.overloading import Chooser
from baton.graph.patches import Patch
from baton.graph.program import Node, Outline
from baton.graph.terms import Wire

_READINGS: Final = 16


class GraphReader:
    def __init__(self, context: Context, build: Build) -> None:
        self._context, self._calls = context, Calls(context, build)

    def graph(
        self, fill: Callable[[Inliner], None], *, calling: bool = True
    ) -> tuple[dict[str, Node], Inliner]:
        """The nodes that `fill` adds, by id and sorted. Unless `calling`, they are not given functions."""
        context = self._context
        choices: dict[str, Choice] = {}
        counts, faults = (context.nodes, context.terms), len(context.faults)
        for _ in range(_READINGS):
            graph = Inliner(context, partial(read_holder, context, self._inside))
            fill(graph)
            graph.read()
            if not (graph.overloaded and (wrong := self._wrong_choices(graph, choices))):
                nodes = {id: self._finished(graph.nodes[id], graph, calling) for id in sorted(graph.nodes)}
                return with_inner_errors(nodes) if graph.uses else nodes, graph
            choices |= wrong
            context.nodes, context.terms = counts
            del context.faults[faults:]
        cause = "around this loop, each choice of an overload leads to another; declare the types in it"
        raise TooLargeError(graph.overloaded[min(wrong)].place, cause)

    def _wrong_choices(self, graph: Inliner, choices: Mapping[str, Choice]) -> dict[str, Choice]:
        return Chooser(
            graph, lambda node: self._calls.supplied(connected(node, graph), self._inside), choices
        ).choose()

    def _finished(self, node: Node, graph: Inliner, calling: bool) -> Node:
        try:
            node = connected(node, graph)
        except ProgramError as error:
            self._context.faults += error.faults[: max(0, limits.FAULTS + 1 - len(self._context.faults))]
            return replace(node, outline=Outline(node.outline.id, None))
        return self._calls.supplied(node, self._inside) if calling and node.calls else node

    def _inside(
        self, patch: Patch, arguments: Mapping[str, Argument], place: Place | None, site: Site, inlets: Inlets
    ) -> Inside:
        """An argument that is a wire to its own name becomes an inlet."""
        outputs: dict[str, str] = {}

        def fill(graph: Inliner) -> None:
            self._context.enter(patch, site.outer, place or Place(patch.path, on_key=True))
            for name, argument in arguments.items():
                if argument.term == Wire(name, "value", 0):
                    graph.nodes[name] = Node(Outline(name, INLET), {}, [], list(argument.places))
            declared = {name: _held(each, patch, name, self._context) for name, each in arguments.items()}
            for port, output in graph.open(patch, declared, "", place, site).items():
                term = output.term
                if isinstance(term, Wire) and term.port == "value" and self._is_node(patch, term.node):
                    outputs[port] = term.node
                else:
                    outputs[port] = f"out-{port}"
                    graph.computed(outputs[port], output, site)
            graph.inlets = inlets.types
            if inlets.carries:
                graph.carried = {port: id for port, id in outputs.items() if port in arguments}

        return Inside(self.graph(fill, calling=not inlets.is_called)[0], outputs)

    def _is_node(self, patch: Patch, id: str) -> bool:
        """Whether it is one of the patch's own nodes, and has a `value`."""
        raw = patch.nodes.get(id)
        name = raw.get("type") if isinstance(raw, dict) else None
        if (
            not isinstance(name, str)
            or self._context.overloads(name, for_shipped=patch.is_shipped) is not None
        ):
            return False
        return name in self._context.library.kinds and "value" in self._context.library.kinds[name].outputs


def _held(argument: Argument, patch: Patch, name: str, context: Context) -> Argument:
    """An inlet stays a wire, though settings may take its value."""
    if not isinstance(argument.term, Wire):
        return declared_as(argument, patch, name, context)
    return declared_as(argument._replace(value=None), patch, name, context)._replace(value=argument.value)
