"""Writes out each use of a patch, so that what is left is one flat graph."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Final, NamedTuple

from baton.graph import limits
from baton.graph.annotations import DURATION
from baton.graph.bodies import Mode
from baton.graph.constants import LEFT_OUT, Argument
from baton.graph.context import Context, TooLargeError
from baton.graph.faults import Path, Place, ProgramError, fault, suggest
from baton.graph.inputs import Namespace
from baton.graph.kinds import Kind
from baton.graph.parameters import constant
from baton.graph.patches import OPERATORS, Patch, signatures
from baton.graph.program import STAGE, Node, Outline
from baton.graph.reading import Reader, owner_of
from baton.graph.terms import As, SpreadOf, StructOf, Wire, walk, wires
from baton.graph.types import ANY, NUMBER, TIME, Type, Value

INNER_ID_LENGTH: Final = 255


class Site(NamedTuple):
    """Where nodes are being read."""

    reader: Reader
    outer: tuple[Patch, ...] = ()  # the patches that they are in, outermost first
    stage: str | None = None

    @property
    def is_shipped(self) -> bool:
        return bool(self.outer) and self.outer[-1].is_shipped


class PatchUse(NamedTuple):
    id: str
    candidates: tuple[Patch, ...]  # the overloads that have the inputs that it is given
    arguments: Mapping[str, Argument]
    place: Place
    site: Site
    holder: "Holder | None" = None  # if it is a node with a body, and so not inlined


class Holder(NamedTuple):
    """A node whose body depends on the types that reach it."""

    mode: Mode
    read: Callable[[Patch, Mapping[str, Type]], Node]  # takes the types of the arguments


class Choice(NamedTuple):
    patch: Patch
    given: Mapping[str, Type] | None = None  # the types that a body has been read for


class Inlets(NamedTuple):
    """What is known of the inputs of a patch that is a graph of its own."""

    types: Mapping[str, Type] | None  # None if they differ from call to call
    carries: bool = False  # its outputs are the inputs of the next round
    is_called: bool = False


class Inside(NamedTuple):
    """A patch as a graph of its own."""

    nodes: dict[str, Node]
    outputs: dict[str, str]  # name -> the node whose value it is


ReadInside = Callable[[Patch, Mapping[str, Argument], Place | None, Site, Inlets], Inside]


class Ports(NamedTuple):
    """What the outputs of an inlined use stand for."""

    use: PatchUse
    patch: Patch
    outputs: Mapping[str, Argument]


class Inliner:
    """Gathers one graph. Wires still name uses of patches, until they are connected."""

    def __init__(
        self, context: Context, holder: Callable[[str, Value, Kind, Site], Node | PatchUse] | None
    ) -> None:
        """`holder` reads a node that has a body. Without one, no use is followed into its patch."""
        self.context, self._holder = context, holder
        self.nodes: dict[str, Node] = {}
        self.uses: dict[str, Ports] = {}
        self.overloaded: dict[str, PatchUse] = {}  # those not in `chosen` wait for their types
        self.chosen: dict[str, Choice] = {}
        self.inlets: Mapping[str, Type] | None = {}
        self.carried: dict[str, str] = {}  # in a loop: the node that each inlet's next value comes from
        self._unread: list[tuple[str, Value, Site]] = []

    def add(self, written: Mapping[str, Value], site: Site) -> None:
        """Follows all uses before it reads any other node, so that too many are refused at once."""
        is_shipped = site.is_shipped
        for id in sorted(written):
            raw = written[id]
            name = raw.get("type") if isinstance(raw, dict) else None
            overloads = self.context.overloads(name, for_shipped=is_shipped)
            if overloads is None:
                self._unread.append((id, raw, site))
            elif not (overloads and not site.reader.is_full and self._use(id, raw, overloads, site)):
                self._put(site.reader.broken(id), site)

    def read(self) -> None:
        unread, self._unread = self._unread, []
        for id, raw, site in unread:
            reader = site.reader
            try:
                node = reader.broken(id) if reader.faults and reader.is_full else self._node(id, raw, site)
            except ProgramError as error:
                reader.note_all(error)
                node = reader.broken(id)
            if isinstance(node, Node):
                self._put(node, site)
            else:
                self.overloaded[node.id] = node

    def settle(self, use: PatchUse, choice: Choice) -> None:
        self.chosen[use.id] = choice
        if use.holder:
            self._put(use.holder.read(choice.patch, choice.given or {}), use.site)
        else:
            self._inline(use, choice.patch)

    def _put(self, node: Node, site: Site) -> None:
        id = node.outline.id
        if site.outer and len(id) > INNER_ID_LENGTH:
            cause = f"an id inside patches, such as '{id:.60}...', has at most {INNER_ID_LENGTH} characters"
            raise TooLargeError(node.places[0], cause)
        self.context.count(node)
        self.nodes[id] = replace(node, stage=site.stage) if site.stage and not node.stage else node

    def _node(self, id: str, raw: Value, site: Site) -> Node | PatchUse:
        reader, kinds = site.reader, self.context.library.kinds
        name = raw.get("type") if isinstance(raw, dict) else None
        if isinstance(name, str) and (kind := kinds.get(name)):
            if kind.body:
                return self._holder(id, raw, kind, site) if self._holder else reader.broken(id)
            return reader.shared_node(id, raw, kind) or reader.node(id, raw, kind)
        reader.check_id(id, path := (*reader.space.path, id))
        if not isinstance(raw, dict) or "type" not in raw:
            cause = f"the node '{id:.{limits.NAME_LENGTH}}' needs a type, as in {{type: constant, value: 1}}"
            raise fault(Place(path, on_key=True), cause)
        own = [each for each in self.context.patches if each not in OPERATORS]
        advice = suggest(
            name, dict.fromkeys([*own, *sorted([*kinds, *self.context.shipped])]), or_list="the types are"
        )
        raise fault(Place((*path, "type")), f"there is no node type '{name!s:.60}'{advice}")

    def _use(self, id: str, raw: Value, overloads: tuple[Patch, ...], site: Site) -> bool:
        reader, before = site.reader, len(site.reader.faults)
        path, owner = (*reader.space.path, id), owner_of(raw["type"], id)
        ports = dict.fromkeys(name for patch in overloads for name in patch.inputs)
        reader.check_id(id, path)
        reader.attempt(reader.refuse_unknown, raw, path, ["type", *ports, STAGE.name], owner)
        stage = reader.settings(raw, path, [STAGE], owner)[STAGE.name] or site.stage
        arguments = read_arguments(raw, ports, overloads, path, reader)
        given = ports.keys() & arguments.keys()
        candidates = tuple(patch for patch in overloads if takes(patch, given))
        if len(overloads) == 1:
            for name, declared in overloads[0].inputs.items():
                if declared.required and name not in raw:
                    reader.missing(path, owner, name)
        elif not candidates and len(reader.faults) == before:
            reader.note(Place(path, on_key=True), f"{owner} takes {signatures(overloads)}")
        if len(reader.faults) > before or not self._holder:
            return False
        place = reader.space.placed(Place(path, on_key=True))
        use = PatchUse(reader.space.prefix + id, candidates, arguments, place, site._replace(stage=stage))
        if len(candidates) == 1:
            self._inline(use, candidates[0])
        else:
            self.overloaded[use.id] = use
        return True

    def _inline(self, use: PatchUse, patch: Patch) -> None:
        self.context.enter(patch, use.site.outer, use.place)
        arguments = {}
        for name in patch.inputs:
            argument = use.arguments.get(name) or default_of(patch, name, use.place, self.context)
            if _is_built(argument) and not argument.is_constant:  # or each reader would build it again
                argument = self.computed(f"{use.id}/{name}", argument, use.site)
            arguments[name] = declared_as(argument, patch, name, self.context)
        outputs = self.open(patch, arguments, f"{use.id}/", use.place, use.site)
        for port, output in outputs.items():
            read = [wire.node.startswith(f"{use.id}/") for wire in wires(output.term)]
            # Only a way inwards is sure to end. An input that is passed on could come round again.
            if read != [True] or _is_built(output):
                outputs[port] = self.computed(f"{use.id}/out-{port}", output, use.site)
        self.uses[use.id] = Ports(use, patch, outputs)

    def open(
        self, patch: Patch, arguments: Mapping[str, Argument], prefix: str, place: Place | None, site: Site
    ) -> dict[str, Argument]:
        """Add the patch's nodes, and give its outputs."""
        params = {} if patch.is_shipped else self.context.params
        known = {name: each for name, each in params.items() if name not in patch.nodes} | dict(arguments)
        space = Namespace({*patch.nodes, *known}, known, True, prefix, (*patch.path, "nodes"), place)
        reader = Reader(self.context.faults, space)
        self.add(patch.nodes, Site(reader, (*site.outer, patch), site.stage))
        outputs = {}
        for port, outlet in patch.outputs.items():
            nothing = LEFT_OUT._replace(places=[space.placed(Place(outlet.path))])
            output = reader.argument(outlet.written, outlet.path) or nothing
            outputs[port] = _annotated(output, outlet.of, f"the output '{port}' of '{patch.name}'")
        return outputs

    def computed(self, id: str, argument: Argument, site: Site) -> Argument:
        """The argument, by way of a node of its own."""
        outline = Outline(id, self.context.library.kinds["constant"], (("value", argument.term),), (), (0,))
        reads = tuple({(wire.node, wire.port): None for wire in wires(argument.term)})
        self._put(Node(outline, {}, list(argument.literals), list(argument.places), reads=reads), site)
        return Argument(Wire(id, "value", 0), (), argument.places[:1])


def read_arguments(
    raw: Value, ports: Mapping[str, object], overloads: tuple[Patch, ...], path: Path, reader: Reader
) -> dict[str, Argument]:
    """What a use gives to these inputs. One with a default that is given no value counts as not written."""
    written = reader.written(raw)
    needed = {name for patch in overloads for name, each in patch.inputs.items() if each.required}
    names = [name for name in ports if name in written or (name in raw and name in needed)]
    return {name: found for name in names if (found := reader.argument(raw[name], (*path, name)))}


def takes(patch: Patch, given: set[str], at_hand: Collection[str] = ()) -> bool:
    """`at_hand` are further inputs, which it need not have."""
    needed = {name for name, declared in patch.inputs.items() if declared.required}
    return given <= patch.inputs.keys() and needed <= given.union(at_hand)


def _is_built(argument: Argument) -> bool:
    return any(isinstance(part, SpreadOf | StructOf) for part in walk(argument.term))


def default_of(patch: Patch, name: str, use: Place | None, context: Context) -> Argument:
    declared, params = patch.inputs[name], {} if patch.is_shipped else context.params
    if declared.default is None:
        return LEFT_OUT
    reader = Reader(context.faults, Namespace(params.keys(), params, strict=True, use=use))
    return reader.argument(declared.default, (*declared.path, "default")) or LEFT_OUT


def declared_as(argument: Argument, patch: Patch, name: str, context: Context) -> Argument:
    """The argument, held to the type of the patch's input."""
    if argument is LEFT_OUT:
        return argument
    declared, what = patch.inputs[name], f"the input '{name}' of '{patch.name}'"
    place = argument.places[0].then(Place(declared.path, on_key=True))
    if declared.of in (DURATION, TIME) and isinstance(argument.value, str):
        try:
            return constant(argument.value, declared.of, argument.places[0])
        except ValueError as error:
            Reader(context.faults).note(place, f"{what} is a {declared.of}, but {error}")
            return LEFT_OUT
    return _annotated(argument, NUMBER if declared.of == DURATION else declared.of, what, place)


def _annotated(argument: Argument, of: Type, what: str, place: Place | None = None) -> Argument:
    if of == ANY:
        return argument
    term = As((argument.term,), of, what, len(argument.places))
    return argument._replace(term=term, places=[*argument.places, place or argument.places[0]])
