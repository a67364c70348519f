"""The shape of all that today's code stores or sends, a line for each field."""

from msgspec import inspect

from baton.compiler import compile_program
from baton.protocol.accord import Accord
from baton.protocol.members import Cordons, Member
from baton.protocol.reports import LaneReport, Question
from tests.formats import sample
from tests.formats.streams import STORED_TYPES

LASTING = {Accord, Member, Cordons}  # always written in the first format
_FIXED_FIELDS = (inspect.StructType, inspect.NamedTupleType)


def shapes():
    return sorted({*message_shapes({*STORED_TYPES, *LASTING, Question, LaneReport}), *_state_shapes()})


def breaking(before, after):
    """The differences that the release before could not bear."""
    lasting = {_owner(line) for line in message_shapes(LASTING)}
    lasting -= {_owner(line) for line in message_shapes({*STORED_TYPES, Question, LaneReport} - LASTING)}
    known = set(map(_owner, before))

    def is_harmless(added):
        if _owner(added) not in known:  # a new node kind, or a type that some other line has to bring in
            return True
        if _owner(added) in lasting:
            return added.endswith(", optional")
        return ".ports." in added and ".ports._" not in added  # until finalize, no program can wire it

    gone = [f"- {line}" for line in before if line not in after]
    return gone + [f"+ {line}" for line in after if line not in before and not is_harmless(line)]


def _owner(line):
    return line.partition(".")[0]


def message_shapes(roots):
    lines = set()

    def spelt(of):
        if isinstance(of, _FIXED_FIELDS):
            for number, field in enumerate(of.fields):
                key = field.name if isinstance(of, inspect.StructType) else f"{number}.{field.name}"
                lines.add(
                    f"{of.cls.__name__}.{key}: {spelt(field.type)}{'' if field.required else ', optional'}"
                )
            lines.add(f"{of.cls.__name__}.: {'map' if isinstance(of, inspect.StructType) else 'list'}")
            return of.cls.__name__
        if isinstance(of, inspect.LiteralType):
            return " | ".join(map(repr, of.values))
        if isinstance(of, inspect.UnionType):
            return " | ".join(map(spelt, of.types))
        parts = [getattr(of, name) for name in ("key_type", "value_type", "item_type") if hasattr(of, name)]
        inner = ", ".join(map(spelt, getattr(of, "item_types", parts)))
        return type(of).__name__.removesuffix("Type").lower() + (inner and f"[{inner}]")

    for root in roots:
        spelt(inspect.type_info(root))
    return lines


def _state_shapes():
    for definition in (sample.PROGRAMS | sample.EXAMPLES).values():
        _, state = sample.computed(definition, map(sample.tick, range(30)))
        yield from (f"state.{key}" for key in state)
        for id, node in compile_program(definition).shape.plan.nodes.items():
            name = node.kind.name
            yield f"{name}.: node"
            yield from (f"{name}.ports.{port}" for port in node.ports)
            for part, saved in state["nodes"][id].items():
                if part != "ports":
                    yield from _paths(f"{name}.{part}", saved)


def _paths(path, saved):
    if isinstance(saved, dict):
        for key, value in saved.items():
            yield from _paths(f"{path}.{key}", value)
    else:
        yield f"{path}: {type(saved).__name__}"
