"""Converts the saved nodes of a program between formats, by their kinds' own migrations."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import Final, NamedTuple, NoReturn

import msgpack

from baton.compiler import compile_program, read_definition
from baton.graph.faults import ProgramError
from baton.graph.kinds import Kind
from baton.graph.program import Node
from baton.graph.stages import cut_of
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.protocol.steps import between, through

_log: Final = logging.getLogger(__name__)


class MigrationError(Exception):
    pass


class Stranded(dict[str, Value]):
    """A saved node that could not be converted, with the format that it is still in.

    It is stored as it is, and each release that reads it tries again. Loading it raises the reason, which
    halts its program and no other.
    """

    def __missing__(self, key: str) -> NoReturn:
        raise MigrationError(self.get("because"))


class _Declared(NamedTuple):
    kind: Kind
    body: Mapping[str, "_Declared"]


def convert_nodes(program: Value, origin: int, target: int, newest: int) -> Value:
    """`program` is a SavedProgram as plain data. What is too damaged to tell nodes in passes untouched."""
    match program:
        case {"state": {"nodes": dict(saved)}, "definition": {"nodes": dict()} as definition}:
            declared = None
            for id, node in saved.items():
                stranded = isinstance(node, dict) and "stranded_in" in node
                if not stranded and origin == target:
                    continue
                if declared is None:
                    declared = _declared_here(definition, program.get("standing"))
                if id in declared:
                    kept, format = (node.get("node"), node["stranded_in"]) if stranded else (node, origin)
                    saved[id] = _converted(id, declared[id], kept, format, target, newest)
    return program


def _declared_here(definition: Value, standing: Value) -> Mapping[str, _Declared]:
    """Of another stage's node, a stage saves only the ports that it has pulled."""
    declared = _declared_in(definition)
    match standing:
        case {"link": {"stage": int(stage)}}:
            with suppress(ProgramError):
                stages = _stages(msgpack.packb(definition))
                return {id: each for id, each in declared.items() if stages.get(id, 0) == stage}
    return declared


@lru_cache(maxsize=16)
def _stages(packed: bytes) -> Mapping[str, int]:
    compiled = compile_program(msgpack.unpackb(packed))
    return cut_of(compiled.program, compiled.shape.plan).of


def _declared_in(definition: Value) -> Mapping[str, _Declared]:
    """Each node, also those inside patches."""
    names = {id: str(node.get("type")) for id, node in definition["nodes"].items() if isinstance(node, dict)}
    kinds = {id: kind for id, name in names.items() if (kind := LIBRARY.kinds.get(name)) and not kind.body}
    if "patches" in definition or len(kinds) < len(names):
        with suppress(ProgramError):  # or else it halts as it is loaded
            return _inlined(msgpack.packb(definition))
    return {id: _Declared(kind, {}) for id, kind in kinds.items()}


@lru_cache(maxsize=16)  # each key of a program asks again
def _inlined(packed: bytes) -> Mapping[str, _Declared]:
    return _declared(read_definition(msgpack.unpackb(packed))[0].nodes)


def _declared(nodes: Mapping[str, Node]) -> dict[str, _Declared]:
    return {
        id: _Declared(kind, _declared(node.body)) for id, node in nodes.items() if (kind := node.outline.kind)
    }


def _converted(id: str, declared: _Declared, node: Value, origin: int, target: int, newest: int) -> Value:
    try:
        if origin > newest:
            raise MigrationError(f"this release reads up to format {newest}")
        return _migrated(id, declared, node, origin, target)
    except Exception as error:
        because = (
            f"the {declared.kind.name} node '{id}' cannot go from format {origin} to {target}: {error!r}"
        )
        _log.error("%s", because)
        return Stranded(stranded_in=origin, node=node, because=because)


def _migrated(id: str, declared: _Declared, node: Value, origin: int, target: int) -> Value:
    """`node` stays as it is, since a step may fail after it has changed its argument."""
    steps = between(declared.kind.migrations, origin, target)
    match node:
        case {"memory": {"instances": list(instances)} as memory} if steps or declared.body:
            inside = declared.body or {id: declared}  # a node with state for each slice holds itself

            def migrated(saved: dict[str, Value]) -> dict[str, Value]:
                known = saved.keys() & inside.keys()
                return saved | {id: _migrated(id, inside[id], saved[id], origin, target) for id in known}

            instances = [each | {"nodes": migrated(each["nodes"])} for each in instances]
            node, steps = node | {"memory": memory | {"instances": instances}}, steps if declared.body else []
    return through(steps, deepcopy(node)) if steps else node
