"""Converts the saved nodes of a program between formats, for each key if it has `each`."""

from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.protocol.node_states import MigrationError, Stranded, convert_nodes
from baton.runtime.keys.pages import SavedKey, pack_state, read_page, unpack_state, write_page


def convert_state(program: Value, origin: int, target: int, newest: int) -> Value:
    """`program` is a SavedProgram as plain data. Its keys are converted, or stranded, all together."""
    match program:
        case {"state": {"keys": {"stranded_in": int(format), "node": keys}} as state, "definition": _}:
            state["keys"] = _converted(keys, program, format, target, newest)
        case {"state": {"keys": {"pages": _} as keys} as state, "definition": _}:
            state["keys"] = _converted(keys, program, origin, target, newest)
    return convert_nodes(program, origin, target, newest)


def _converted(keys: Value, program: Value, origin: int, target: int, newest: int) -> Value:
    low, high = sorted((origin, target))
    formats = (format for kind in LIBRARY.kinds.values() for format in kind.migrations)
    if origin <= newest and not any(low < format <= high for format in formats):
        return keys
    definitions = [*keys["earlier"], program["definition"]]

    def convert(key: SavedKey) -> SavedKey:
        state = unpack_state(key.state)
        own = definitions[key.revision - keys["revision"] - 1]
        convert_nodes(program | {"definition": own, "state": state}, origin, target, newest)
        for node in state["nodes"].values():
            if isinstance(node, Stranded):
                raise MigrationError(f"for the key {key.name!r}, {node['because']}")
        return key._replace(state=pack_state(state))

    try:
        return keys | {"pages": [write_page(list(map(convert, read_page(page)))) for page in keys["pages"]]}
    except Exception as error:
        because = str(error) if isinstance(error, MigrationError) else f"its keys cannot be read: {error!r}"
        return Stranded(stranded_in=origin, node=keys, because=because)
