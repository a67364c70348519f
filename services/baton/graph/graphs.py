"""Reads whole graphs: a program's, the body of a `map` or `loop` node, and that of a patch that is called."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from baton.graph import limits
from baton.graph.annotations import DURATION
from baton.graph.bodies import INLET, Body, BodyKind
from baton.graph.connecting import connected, with_inner_errors
from baton.graph.constants import LEFT_OUT, Argument
from baton.graph.context import Context, TooLargeError, is_shipped
from baton.graph.faults import Fault, Place, ProgramError, fault, suggest
from baton.graph.functions import Build, Called, Function, Functions, View
from baton.graph.inlining import Inliner, Site, declared_as, default_of, read_arguments
from baton.graph.kinds import Kind, MemoryKind
from baton.graph.overloading import Chooser
from baton.graph.patches import OPERATORS, Patch, Patches
from baton.graph.program import Node, Outline
from baton.graph.reading import Reader
from baton.graph.terms import Wire
from baton.graph.types import NUMBER, Value

_READINGS: Final = 16


class Inside(NamedTuple):
    """A patch as a graph of its own."""

    nodes: dict[str, Node]
    outputs: dict[str, str]  # name -> the node whose value it is


class GraphReader:
    def __init__(self, context: Context, build: Build) -> None:
        self._context, self._build = context, build
        self._entries: dict[Called, tuple[Function | str, ...]] = {}
        self._functions: dict[frozenset[Called], Functions] = {}

    def graph(
        self, fill: Callable[[Inliner], None], *, calling: bool = True
    ) -> tuple[dict[str, Node], Inliner]:
        """The nodes that `fill` adds, by id and sorted. Unless `calling`, they are not given functions."""
        context, choices = self._context, dict[str, Patch]()
        counts, faults = (context.nodes, context.terms), len(context.faults)
        for _ in range(_READINGS):
            graph = Inliner(context, self._holder)
            fill(graph)
            graph.read()
            if not (wrong := self._wrong_choices(graph, choices)):
                nodes = {id: self._finished(graph.nodes[id], graph, calling) for id in sorted(graph.nodes)}
                return with_inner_errors(nodes) if graph.uses else nodes, graph
            choices |= wrong
            context.nodes, context.terms = counts
            del context.faults[faults:]
        cause = "around this loop, each choice of an overload leads to another; declare the types in it"
        raise TooLargeError(graph.overloaded[min(wrong)].place, cause)

    def _wrong_choices(self, graph: Inliner, choices: Mapping[str, Patch]) -> dict[str, Patch]:
        if not graph.overloaded:
            return {}
        return Chooser(graph, lambda node: self._calling(connected(node, graph)), choices).choose()

    def _finished(self, node: Node, graph: Inliner, calling: bool) -> Node:
        try:
            node = connected(node, graph)
        except ProgramError as error:
            self._context.faults += error.faults[: max(0, limits.FAULTS + 1 - len(self._context.faults))]
            return replace(node, outline=Outline(node.outline.id, None))
        return self._calling(node) if calling else node

    def _inside(
        self, patch: Patch, arguments: Mapping[str, Argument], place: Place | None, site: Site, calling: bool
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

        return Inside(self.graph(fill, calling=calling)[0], outputs)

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

    def _holder(self, id: str, raw: Value, kind: Kind, site: Site) -> Node:
        reader, context, before = site.reader, self._context, len(self._context.faults)
        path, owner = (*reader.space.path, id), f"the {kind.name} node '{id:.{limits.NAME_LENGTH}}'"
        if not (patch := self._held_patch(raw, path, owner, kind, site)):
            return reader.broken(id)
        place, own = reader.space.placed(Place(path, on_key=True)), {each.name for each in kind.inputs}
        ports = {name: None for name in patch.inputs if name not in own}
        given = read_arguments(raw, ports, (patch,), path, reader)
        passed: dict[str, Argument | None] = dict(ports)
        arguments, carries = {}, isinstance(kind, BodyKind) and kind.mode.carries
        for name, declared in patch.inputs.items():
            inlet = Argument(Wire(name, "value", 0), (), [reader.space.placed(Place((*path, name)))])
            if name not in given and (name in kind.supplies or (name in own and name in raw)):
                arguments[name] = inlet
                continue
            if declared.required and name not in raw:
                reader.missing(path, owner, name)
            argument = given.get(name) or default_of(patch, name, place, context)
            if declared.of == DURATION:
                argument = declared_as(argument, patch, name, context)
            # A value that a loop feeds back is no constant, whatever it starts from.
            is_constant = argument.is_constant and not (carries and name in patch.outputs)
            if argument is LEFT_OUT and is_constant:
                arguments[name] = argument
            else:
                passed[name] = argument
                arguments[name] = (
                    inlet._replace(is_constant=True, value=argument.value, template=argument.template)
                    if is_constant
                    else inlet
                )
        if len(context.faults) > before:
            return reader.broken(id)
        nodes, outputs = self._inside(patch, arguments, place, site._replace(stage=None), calling=True)
        for staged in (node for node in nodes.values() if node.stage):
            cause = f"a stage cannot begin inside {owner}; give that node the stage"
            context.faults.append(Fault(staged.places[0], cause))
        read = {other for node in nodes.values() for other, _ in node.reads}
        for name, argument in arguments.items():
            if argument.is_constant and name not in read and f"${name}".encode() in patch.packed:
                passed[name] = None  # only settings take it, so a list must not make slices
                nodes.pop(name, None)
        node = reader.node(id, raw, kind, passed)
        if len(context.faults) > before:
            return reader.broken(id)
        inputs = tuple((name, name) for name in patch.inputs if name in nodes)
        body = Body(
            patch.name, tuple(each.outline for each in nodes.values()), inputs, tuple(outputs.items())
        )
        return replace(node, outline=node.outline._replace(body=body), body=nodes)

    def _held_patch(
        self, raw: Value, path: tuple[str | int, ...], owner: str, kind: Kind, site: Site
    ) -> Patch | None:
        context, name, place = self._context, raw.get("patch"), Place((*path, "patch"))
        if name is None:
            raise fault(Place(path, on_key=True), f"{owner} needs 'patch'")
        if (overloads := context.overloads(name, for_shipped=site.is_shipped)) is None:
            known = [each for each in (*context.patches, *context.shipped) if each not in OPERATORS]
            advice = suggest(name, known, or_list="the patches are")
            if isinstance(name, str) and name in context.library.kinds:
                advice = f"; put the {name} node in a patch"
            raise fault(place, f"there is no patch '{name!s:.60}'{advice}")
        if len(overloads) > 1:
            raise fault(
                place, f"'{name}' is overloaded; put it in a patch whose inputs have types, and name that"
            )
        for setting in kind.settings:
            if overloads and setting.name in overloads[0].inputs:
                raise fault(place, f"{owner} has its own key '{setting.name}'; rename that input of '{name}'")
        return overloads[0] if overloads else None

    def _calling(self, node: Node) -> Node:
        """The node with all the patches that its operators and functions could lead to."""
        if not (node.calls and (direct := self._called_by(node))):
            return node
        if (key := frozenset(direct)) not in self._functions:
            table, left = {}, direct
            while left:
                if (called := left.pop()) not in table:
                    table[called] = self._entries_for(called)
                    inner = (each.nodes.values() for each in table[called] if isinstance(each, Function))
                    left += [each for nodes in inner for one in nodes for each in self._called_by(one)]
            self._functions[key] = Functions(table, self._context.library, self._build)
        view = View(self._functions[key], is_shipped(node))
        return replace(
            node, outline=node.outline._replace(functions=view), written=node.written or node.outline
        )

    def _called_by(self, node: Node) -> list[Called]:
        patches, shipped = self._context.patches, self._context.shipped
        return [
            Called(operator, count, is_shipped(node))
            for operator, count in node.calls
            if (operator in patches if operator in OPERATORS else _names(operator, patches, shipped))
        ]

    def _entries_for(self, called: Called) -> tuple[Function | str, ...]:
        if called not in self._entries:
            self._entries[called] = ()  # while it is being read
            name, context = called.operator.removesuffix("()"), self._context
            patches: Collection[Patch] = context.patches.get(name, context.shipped.get(name, ()))
            if called.by_shipped:
                extending = (each for each in context.patches.get(name, ()) if each.takes_struct)
                patches = [*extending, *context.shipped.get(name, ())]
            self._entries[called] = tuple(self._function(patch, called.arguments) for patch in patches)
        return self._entries[called]

    def _function(self, patch: Patch, count: int) -> Function | str:
        names, context = list(patch.inputs), self._context
        if not self._is_pure(patch) or len(patch.outputs) != 1:
            why = "has state" if len(patch.outputs) == 1 else "has not just one output"
            return f"the patch '{patch.name}' {why}, so it is no function; use it as a node"
        if count > len(names) or any(patch.inputs[name].required for name in names[count:]):
            return f"{patch.name}() takes {patch.signature}, not {count} argument(s)"
        arguments = {name: default_of(patch, name, None, context) for name in names[count:]}
        for name in names[:count]:
            arguments[name] = Argument(Wire(name, "value", 0), (), [Place(patch.inputs[name].path)])
        nodes, outputs = self._inside(patch, arguments, None, Site(Reader(context.faults)), calling=False)
        outlines = tuple(node.outline for node in nodes.values() if node.outline.kind is not INLET)
        if not all(each.kind for each in outlines):
            return f"the patch '{patch.name}' has a fault"
        declared = [patch.inputs[name].of for name in names[:count]]
        parameters = tuple(
            (name, NUMBER if of == DURATION else of) for name, of in zip(names, declared, strict=False)
        )
        values = repr([(node.literals, node.settings) for node in nodes.values()])
        return Function(
            patch.name, parameters, outputs[next(iter(patch.outputs))], outlines, values, patch, nodes
        )

    def _is_pure(self, patch: Patch) -> bool:
        """What is wrong with it in other ways shows as it is read."""
        seen, left = {patch}, [patch]
        while left:
            for raw in (outer := left.pop()).nodes.values():
                name = raw.get("type") if isinstance(raw, dict) else None
                if (overloads := self._context.overloads(name, for_shipped=outer.is_shipped)) is not None:
                    left += set(overloads) - seen
                    seen.update(overloads)
                elif _has_state(self._context.library.kinds.get(str(name))):
                    return False
        return True


def _names(function: str, *patches: Patches) -> bool:
    return function.endswith("()") and any(function[:-2] in each for each in patches)


def _has_state(kind: Kind | None) -> bool:
    return bool(kind and (kind.stateful or kind.body or isinstance(kind, MemoryKind)))


def _held(argument: Argument, patch: Patch, name: str, context: Context) -> Argument:
    """An inlet stays a wire, though settings may take its value."""
    if not isinstance(argument.term, Wire):
        return declared_as(argument, patch, name, context)
    return declared_as(argument._replace(value=None), patch, name, context)._replace(value=argument.value)
