"""Converts the saved nodes of a program between formats, for each key if it has `each`."""

from collections.abc import Mapping

from baton.graph.kinds import Migration
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.protocol.node_states import MigrationError, Stranded, convert_nodes
from baton.protocol.steps import between, through
from baton.runtime.keys.pages import SavedKey, pack_state, read_plain_page, unpack_state, write_page


def convert_state(
    program: Value, origin: int, target: int, newest: int, of_keys: Mapping[int, Migration]
) -> Value:
    """`program` is a SavedProgram as plain data. Its keys are converted, or stranded, all together."""
    match program:
        case {"state": {"keys": {"stranded_in": int(format), "node": keys}} as state, "definition": _}:
            state["keys"] = _converted(keys, program, format, target, newest, of_keys)
        case {"state": {"keys": {"pages": _} as keys} as state, "definition": _}:
            state["keys"] = _converted(keys, program, origin, target, newest, of_keys)
    match program:
        case {"state": {"shared": feeds}}:
            convert_nodes(program | {"state": {"nodes": feeds}}, origin, target, newest)
    return convert_nodes(program, origin, target, newest)


def _converted(
    keys: Value, program: Value, origin: int, target: int, newest: int, of_keys: Mapping[int, Migration]
) -> Value:
    low, high = sorted((origin, target))
    formats = [*of_keys, *(format for kind in LIBRARY.kinds.values() for format in kind.migrations)]
    if origin <= newest and not any(low < format <= high for format in formats):
        return keys
    definitions = [*keys["earlier"], program["definition"]]
    up, down = between(of_keys, origin, newest), between(of_keys, newest, target)

    def convert(fields: Value) -> Value:
        key = SavedKey(*through(up, fields))
        state = unpack_state(key.state)
        own = definitions[key.revision - keys["revision"] - 1]
        convert_nodes(program | {"definition": own, "state": state}, origin, target, newest)
        for node in state["nodes"].values():
            if isinstance(node, Stranded):
                raise MigrationError(f"for the key {key.name!r}, {node['because']}")
        return through(down, list(key._replace(state=pack_state(state))))

    try:
        if origin > newest:
            raise MigrationError(f"its keys have format {origin}; this release reads up to format {newest}")
        return keys | {
            "pages": [write_page(list(map(convert, read_plain_page(page)))) for page in keys["pages"]]
        }
    except Exception as error:
        because = str(error) if isinstance(error, MigrationError) else f"its keys cannot be read: {error!r}"
        return Stranded(stranded_in=origin, node=keys, because=because)
