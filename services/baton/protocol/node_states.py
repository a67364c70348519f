"""Converts the saved nodes of a program between formats, by their kinds' own migrations."""

import logging
from copy import deepcopy
from functools import reduce
from typing import Final, NoReturn

from baton.graph.kinds import Kind
from baton.graph.types import Value
from baton.nodes import LIBRARY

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


def convert_nodes(program: Value, origin: int, target: int, newest: int) -> Value:
    """`program` is a SavedProgram as plain data. What is too damaged to tell nodes in passes untouched."""
    match program:
        case {"state": {"nodes": dict(saved)}, "definition": {"nodes": dict(declared)}}:
            for id, node in saved.items():
                stranded = isinstance(node, dict) and "stranded_in" in node
                if (stranded or origin != target) and (kind := _kind(declared.get(id))):
                    kept, format = (node.get("node"), node["stranded_in"]) if stranded else (node, origin)
                    saved[id] = _converted(id, kind, kept, format, target, newest)
    return program


def _kind(declared: Value) -> Kind | None:
    return LIBRARY.kinds.get(str(declared.get("type"))) if isinstance(declared, dict) else None


def _converted(id: str, kind: Kind, node: Value, origin: int, target: int, newest: int) -> Value:
    try:
        if origin > newest:
            raise MigrationError(f"this release reads up to format {newest}")
        changes = sorted(kind.migrations.items())
        steps = [each.up for format, each in changes if origin < format <= target]
        steps += [each.down for format, each in reversed(changes) if target < format <= origin]
        # On a copy, since a step may fail after it has changed its argument.
        return reduce(lambda value, step: step(value), steps, deepcopy(node)) if steps else node
    except Exception as error:
        because = f"the {kind.name} node '{id}' cannot go from format {origin} to {target}: {error!r}"
        _log.error("%s", because)
        return Stranded(stranded_in=origin, node=node, because=because)
