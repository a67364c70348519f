"""Reads a program's definition: plain data that stands alone."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Final

from baton.graph import limits
from baton.graph.annotations import NamedTypes
from baton.graph.connecting import offered, unused
from baton.graph.constants import UNKNOWN, UNKNOWN_VALUE
from baton.graph.context import Context, TooLargeError
from baton.graph.faults import Fault, Place, ProgramError, fault
from baton.graph.fields import with_fields_tested
from baton.graph.functions import Build
from baton.graph.graphs import GraphReader
from baton.graph.inlining import Inliner, Site
from baton.graph.inputs import Namespace
from baton.graph.kinds import Library
from baton.graph.parameters import read_parameters
from baton.graph.patches import Patches, read_patches
from baton.graph.program import PROGRAM_KEYS, Node, Program
from baton.graph.reading import Reader
from baton.graph.storable import measure, require_room
from baton.graph.types import Value

SECTIONS: Final = ("nodes", "params", "patches", "types")
# A file may have these, but they are gone from the definitions that it gives.
FILE_KEYS: Final = ("import", "instances")
_KEYS: Final = [*(key.name for key in PROGRAM_KEYS), *SECTIONS, *FILE_KEYS]
_DECLARING: Final = frozenset((*SECTIONS, *FILE_KEYS)) - {"nodes"}
NO_PROGRAM: Final = "a program is a map with a name and nodes; put --- between programs"
_NO_TYPES: Final = NamedTypes({})


def read_program(
    definition: Value, library: Library, shipped: Patches, build: Build
) -> tuple[Program, list[Fault]]:
    """The program as far as it can be read, so that the checks that follow find the remaining faults."""
    if not isinstance(definition, dict):
        raise fault(Place(), NO_PROGRAM)
    size, too_wide = measure(definition)
    require_room(size)  # before the work of reading it
    context = Context(library, shipped, [])
    reader = Reader(context.faults)
    reader.refuse_unknown(definition, (), _KEYS, "a program")
    _read_declarations(definition, context, reader)
    if context.params:
        reader.space = Namespace((), context.params)
    keys = reader.settings(definition, (), PROGRAM_KEYS, "the program")
    if "trigger" in definition or ("trigger",) in reader.misspelt:
        keys["trigger"] = keys["trigger"] or "any"  # a bad one is a fault already; it is not missing too
    nodes: Mapping[str, Node] = {}
    graph = None
    if "nodes" in definition or ("nodes",) not in reader.misspelt:
        try:
            nodes, graph = _read_nodes(definition.get("nodes"), context, build)
        except TooLargeError as error:
            context.faults.append(error.fault)
        except ProgramError as error:
            context.faults += error.faults
    program = Program(**keys, nodes=nodes, definition=definition, inlined_bytes=context.inlined_bytes)
    if graph and (graph.uses or context.shipped_ports):
        warnings, ports = tuple(unused(graph, nodes.values())), tuple(context.shipped_ports)
        program = replace(program, offered=offered(graph), warnings=warnings, shipped_ports=ports)
    if too_wide:
        blamed = {each.place.path for each in context.faults}
        context.faults += [each for each in too_wide if each.place.path not in blamed]
    reader.attempt(require_room, size, [node.settings for node in program.nodes.values()])
    return program, context.faults


def _read_declarations(definition: dict[str, Value], context: Context, reader: Reader) -> None:
    """Raises ProgramError if all else would only repeat their faults."""
    if definition.keys().isdisjoint(_DECLARING):
        return
    before = len(context.faults)
    for key in definition.keys() & FILE_KEYS:
        reader.note(
            Place((key,), on_key=True), f"'{key}' works in a file, but not in a definition that stands alone"
        )
    named = reader.attempt(NamedTypes, definition["types"]) if "types" in definition else _NO_TYPES
    if named and "params" in definition:
        context.params = reader.attempt(read_parameters, definition, named, reader) or {}
    if not named or len(context.faults) > before:
        raise ProgramError(*context.faults)
    if "patches" in definition:
        context.patches = read_patches(definition["patches"], named, reader)


def _read_nodes(written: Value, context: Context, build: Build) -> tuple[dict[str, Node], Inliner]:
    params = context.params
    if not isinstance(written, dict) or not written:
        cause = "a program needs nodes: a map from ids to nodes, such as x: {type: feed, subject: x}"
        raise fault(Place(("nodes",)), cause)
    if len(written) > limits.NODES:
        raise fault(Place(("nodes",), on_key=True), f"a program has at most {limits.NODES:,} nodes")
    for id in params.keys() & written.keys() if params else ():
        raise fault(Place(("nodes", id), on_key=True), f"'{id}' is both a parameter and a node; rename one")
    context.nodes = len(written)
    space = Namespace(frozenset(written).union(params), params, strict=bool(params or context.patches))
    site = Site(Reader(context.faults, space))
    nodes, graph = GraphReader(context, build).graph(lambda graph: graph.add(written, site))
    return with_fields_tested(nodes), graph


def check_patches(
    definition: Value,
    names: Collection[str],
    library: Library,
    shipped: Patches,
    params: Collection[str] = (),
) -> list[Fault]:
    """What is wrong with these patches whatever they are given. Types are checked only where one is used."""
    context = Context(library, shipped, [], params=dict.fromkeys(params, UNKNOWN))
    reader = Reader(context.faults)
    if not (named := reader.attempt(NamedTypes, definition.get("types", {}))):
        return context.faults
    context.patches = read_patches(definition.get("patches", {}), named, reader)
    faults = context.faults
    for patch in (patch for name in names for patch in context.patches.get(name, ())):
        context.faults, context.terms = [], 0
        graph = Inliner(context, None)
        try:
            graph.open(patch, dict.fromkeys(patch.inputs, UNKNOWN), "", None, Site(reader))
            graph.read()
        except TooLargeError as error:
            faults.append(error.fault)
        faults += [each for each in context.faults if UNKNOWN_VALUE not in each.cause]
        if len(faults) > limits.FAULTS:
            break
    return faults
