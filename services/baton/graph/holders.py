"""Reads a `map`, `loop` or `reduce` node, with the patch that it holds as its body."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from baton.graph.annotations import DURATION
from baton.graph.bodies import INDEX, Body, BodyKind
from baton.graph.constants import LEFT_OUT, Argument, mentions
from baton.graph.context import Context
from baton.graph.faults import Fault, Place, fault, suggest
from baton.graph.inference import MismatchError, Typer
from baton.graph.inlining import (
    Holder,
    Inlets,
    PatchUse,
    ReadInside,
    Site,
    declared_as,
    default_of,
    read_arguments,
    takes,
)
from baton.graph.kinds import Kind
from baton.graph.overloading import handed
from baton.graph.patches import OPERATORS, Patch, signatures
from baton.graph.program import STAGE, Node
from baton.graph.reading import owner_of
from baton.graph.terms import Wire
from baton.graph.types import INT, Type, Value


def read_holder(
    context: Context, inside: ReadInside, id: str, raw: Value, kind: Kind, site: Site
) -> Node | PatchUse:
    """If it leads to overloads, it has to wait for the types that reach it. Raises ProgramError."""
    assert isinstance(kind, BodyKind)
    return _Holder(context, inside, id, raw, kind, site).read()


class _Holder:
    def __init__(
        self, context: Context, inside: ReadInside, id: str, raw: Value, kind: BodyKind, site: Site
    ) -> None:
        self._context, self._inside, self._site, self._reader = context, inside, site, site.reader
        self._id, self._raw, self._kind = id, raw, kind
        self._path, self._owner = (*site.reader.space.path, id), owner_of(kind.name, id)
        self._place = site.reader.space.placed(Place(self._path, on_key=True))
        self._own = [each.name for each in kind.inputs]
        self._keys = ["type", *self._own, *(each.name for each in kind.settings), STAGE.name]

    def read(self) -> Node | PatchUse:
        context, reader, raw, kind = self._context, self._reader, self._raw, self._kind
        before, overloads = len(context.faults), self._overloads()
        if not overloads:
            return reader.broken(self._id)
        ports = dict.fromkeys([*self._own, *(name for patch in overloads for name in patch.inputs)])
        reader.refuse_unknown(raw, self._path, list(dict.fromkeys([*self._keys, *ports])), self._owner)
        if len(overloads) == 1 and not context.reach(overloads[0]).has_overloads:
            return self._with_body(overloads[0], {}, before)
        arguments = read_arguments(raw, ports, overloads, self._path, reader)
        given, at_hand = arguments.keys() - self._own, [*arguments, *kind.supplies]
        candidates = tuple(each for each in overloads if len(overloads) == 1 or takes(each, given, at_hand))
        if not candidates and len(context.faults) == before:
            reader.note(Place(self._path, on_key=True), f"'{raw['patch']}' takes {signatures(overloads)}")
        if len(context.faults) > before:
            return reader.broken(self._id)
        holder = Holder(kind.mode, self._chosen)
        return PatchUse(
            reader.space.prefix + self._id, candidates, arguments, self._place, self._site, holder
        )

    def _chosen(self, patch: Patch, given: Mapping[str, Type]) -> Node:
        node = self._reader.attempt(self._with_body, patch, given, len(self._context.faults))
        return node or self._reader.broken(self._id)

    def _overloads(self) -> tuple[Patch, ...]:
        context, name, place = self._context, self._raw.get("patch"), Place((*self._path, "patch"))
        if name is None:
            raise fault(Place(self._path, on_key=True), f"{self._owner} needs 'patch'")
        if (overloads := context.overloads(name, for_shipped=self._site.is_shipped)) is None:
            known = [each for each in (*context.patches, *context.shipped) if each not in OPERATORS]
            advice = suggest(name, known, or_list="the patches are")
            if isinstance(name, str) and name in context.library.kinds:
                advice = f"; put the {name} node in a patch"
            raise fault(place, f"there is no patch '{name!s:.60}'{advice}")
        for key in (each.name for each in self._kind.settings):
            if any(key in patch.inputs for patch in overloads):
                raise fault(place, f"{self._owner} has its own key '{key}'; rename that input of '{name}'")
        return overloads

    def _with_body(self, patch: Patch, given: Mapping[str, Type], before: int) -> Node:
        """`given` are the types of its arguments, if they matter; `before` counts the faults of others."""
        context, reader = self._context, self._reader
        passed, arguments = self._arguments(patch)
        if len(context.faults) > before:
            return reader.broken(self._id)
        site = self._site._replace(stage=None)
        nodes, outputs = self._inside(patch, arguments, self._place, site, self._inlets(patch, given, passed))
        for staged in (node for node in nodes.values() if node.stage):
            cause = f"a stage cannot begin inside {self._owner}; give that node the stage"
            context.faults.append(Fault(staged.places[0], cause))
        read = {other for node in nodes.values() for other, _ in node.reads}
        for name, argument in arguments.items():
            if argument.is_constant and name not in read and _reaches_setting(context, patch, name):
                passed[name] = None  # only settings take it, so a list must not make slices
                nodes.pop(name, None)
        # Any other key is an optional input of another overload, and is given no value.
        raw = {key: item for key, item in self._raw.items() if key in passed or key in self._keys}
        node = reader.node(self._id, raw, self._kind, passed)
        if len(context.faults) > before:
            return reader.broken(self._id)
        inputs = tuple((name, name) for name in patch.inputs if name in nodes)
        outlines = tuple(each.outline for each in nodes.values())
        body = Body(patch.name, outlines, inputs, tuple(outputs.items()))
        return replace(node, outline=node.outline._replace(body=body), body=nodes)

    def _arguments(self, patch: Patch) -> tuple[dict[str, Argument | None], dict[str, Argument]]:
        """What the node is given for the patch's inputs, and what each of those stands for inside."""
        context, reader, raw, kind = self._context, self._reader, self._raw, self._kind
        ports = {name: None for name in patch.inputs if name not in self._own}
        given = read_arguments(raw, ports, (patch,), self._path, reader)
        passed: dict[str, Argument | None] = dict(ports)
        arguments = {}
        for name, declared in patch.inputs.items():
            inlet = Argument(Wire(name, "value", 0), (), [reader.space.placed(Place((*self._path, name)))])
            if name not in given and (name in kind.supplies or (name in self._own and name in raw)):
                arguments[name] = inlet
                continue
            if declared.required and name not in raw:
                reader.missing(self._path, self._owner, name)
            argument = given.get(name) or default_of(patch, name, self._place, context)
            if declared.of == DURATION:
                argument = declared_as(argument, patch, name, context)
            # A value that a loop feeds back is no constant, whatever it starts from.
            is_constant = argument.is_constant and not (kind.mode.carries and name in patch.outputs)
            if argument is LEFT_OUT and is_constant:
                arguments[name] = argument
            else:
                passed[name] = argument
                fixed = argument._replace(term=inlet.term, literals=(), places=inlet.places)
                arguments[name] = fixed if is_constant else inlet
        return passed, arguments

    def _inlets(
        self, patch: Patch, given: Mapping[str, Type], passed: Mapping[str, Argument | None]
    ) -> Inlets:
        known, typer = {INDEX: INT, **given}, Typer(self._id, {}, self._context.library.operators)
        for name, argument in passed.items():
            if argument and argument.is_constant:  # such as a default
                with suppress(MismatchError):  # the plan will tell
                    known[name] = typer.typed(argument.term)[1]
        return Inlets(handed(known, patch, self._kind.mode), self._kind.mode.carries)


def _reaches_setting(context: Context, patch: Patch, name: str) -> bool:
    """Whether the input goes to a setting, if need be by way of other patches."""
    left, seen = [(patch, name)], {(patch, name)}
    while left:
        outer, name = left.pop()
        for raw in (each for each in outer.nodes.values() if isinstance(each, dict)):
            kind, named = context.named_by(raw, outer)
            keys = [key for key, item in raw.items() if mentions(item, name)]
            if kind and any(setting.name in keys for setting in kind.settings):
                return True
            onward = {(inner, key) for inner in named for key in keys if key in inner.inputs} - seen
            left += onward
            seen |= onward
    return False
