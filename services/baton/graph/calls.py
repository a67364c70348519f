"""Finds and reads the patches that a node's operators and functions could lead to."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Final

from baton.graph import types
from baton.graph.annotations import DURATION
from baton.graph.bodies import INLET
from baton.graph.constants import Argument
from baton.graph.context import Context, TooLargeError, is_shipped
from baton.graph.faults import Place
from baton.graph.functions import Build, Called, Function, Functions, View, Workshop
from baton.graph.inlining import Inlets, ReadInside, Site, default_of
from baton.graph.kinds import MemoryKind
from baton.graph.patches import OPERATORS, Patch
from baton.graph.program import Node
from baton.graph.reading import Reader
from baton.graph.terms import Wire
from baton.graph.types import ANY, NUMBER

_MOST_FOLLOWED: Final = 500_000


class Calls:
    def __init__(self, context: Context, build: Build) -> None:
        self._context, self._build = context, build
        self._followed = 0
        self._entries: dict[Called, tuple[Function | str, ...]] = {}
        self._functions: dict[frozenset[Called], Functions] = {}

    @cached_property
    def _shop(self) -> Workshop:
        return Workshop(
            self._context.library, self._build, (list(self._context.patches), self._context.shipped)
        )

    def supplied(self, node: Node, inside: ReadInside) -> Node:
        """The node with all the patches that it could call."""
        if not (direct := self._called_by(node)):
            return node
        if (key := frozenset(direct)) not in self._functions:
            table, left = {}, direct
            while left:
                self._followed += 1
                if self._followed > _MOST_FOLLOWED:
                    raise TooLargeError(node.places[0], "too many patches call each other; split the program")
                if (called := left.pop()) not in table:
                    table[called] = self._entries_for(called, inside)
                    inner = (each.nodes.values() for each in table[called] if isinstance(each, Function))
                    left += [each for nodes in inner for one in nodes for each in self._called_by(one)]
            self._functions[key] = Functions(table, self._shop)
        view = View(self._functions[key], is_shipped(node))
        return replace(
            node, outline=node.outline._replace(functions=view), written=node.written or node.outline
        )

    def _called_by(self, node: Node) -> list[Called]:
        """A function that is unknown counts too, so that its fault can suggest a patch."""
        context, found = self._context, []
        for operator, count in node.calls:
            if (name := operator.removesuffix("()")) == operator:
                is_patch = name in context.patches and name in OPERATORS
            else:
                is_patch = (
                    name in context.patches
                    or name in context.shipped
                    or operator not in context.library.operators
                )
            if is_patch:
                found.append(Called(operator, count, is_shipped(node)))
        return found

    def _entries_for(self, called: Called, inside: ReadInside) -> tuple[Function | str, ...]:
        if called not in self._entries:
            self._entries[called] = ()  # while it is being read
            name, context = called.operator.removesuffix("()"), self._context
            patches: Collection[Patch] = context.patches.get(name, context.shipped.get(name, ()))
            if called.by_shipped:
                extending = (each for each in context.patches.get(name, ()) if each.takes_struct)
                patches = [*extending, *context.shipped.get(name, ())]
            followed = self._followed
            self._entries[called] = tuple(
                self._function(patch, called.arguments, inside) for patch in patches
            )
            if self._followed > followed:  # to choose overloads inside, and so without these very patches
                self._functions.clear()
                self._shop.planned.clear()
        return self._entries[called]

    def _function(self, patch: Patch, count: int, inside: ReadInside) -> Function | str:
        names, context = list(patch.inputs), self._context
        if not self._is_pure(patch) or len(patch.outputs) != 1:
            why = "has state" if len(patch.outputs) == 1 else "has not just one output"
            return f"the patch '{patch.name}' {why}, so it is no function; use it as a node"
        if count > len(names) or any(patch.inputs[name].required for name in names[count:]):
            return f"{patch.name}() takes {patch.signature}, not {count} argument(s)"
        arguments = {name: default_of(patch, name, None, context) for name in names[count:]}
        parameters = {}
        for name in names[:count]:
            arguments[name] = Argument(Wire(name, "value", 0), (), [Place(patch.inputs[name].path)])
            parameters[name] = NUMBER if patch.inputs[name].of == DURATION else patch.inputs[name].of
        is_generic = any(types.holds(of, ANY) for of in parameters.values())
        inlets = Inlets(None if is_generic else parameters, is_called=True)
        nodes, outputs = inside(patch, arguments, None, Site(Reader(context.faults)), inlets)
        outlines = tuple(node.outline for node in nodes.values() if node.outline.kind is not INLET)
        if not all(each.kind for each in outlines):
            return f"the patch '{patch.name}' has a fault"
        inner = [(node.literals, node.settings, is_shipped(node)) for node in nodes.values()]
        result, values = outputs[next(iter(patch.outputs))], repr([patch.takes_struct, inner])
        return Function(patch.name, tuple(parameters.items()), result, outlines, values, patch, nodes)

    def _is_pure(self, patch: Patch) -> bool:
        """What is wrong with it in other ways shows as it is read."""
        kinds = self._context.reach(patch).kinds
        return not any(kind.stateful or kind.body or isinstance(kind, MemoryKind) for kind in kinds)
