"""The shape of all that today's code stores or sends, a line for each field."""

from functools import cache

from msgspec import inspect

from baton.compiler.stages import stage_of
from baton.protocol.accord import Accord
from baton.protocol.deliveries import DeliveryAnswer, DeliveryQuestion
from baton.protocol.members import Cordons, Member
from baton.protocol.reports import LaneReport, Question
from baton.protocol.warming import Warmed
from baton.runtime.envelopes import Cycle, Edit
from baton.runtime.keys.pages import SavedKey
from baton.runtime.stages import LaterStage
from baton.store.kept import _Kept
from tests.formats import sample
from tests.formats.streams import STORED_TYPES

LASTING = {Accord, Member, Cordons}  # always written in the first format
_SAID = {Question, LaneReport, DeliveryQuestion, DeliveryAnswer}
_PACKED = {Cycle, Edit, SavedKey, Warmed}  # as bytes within other messages
_VERSIONED = {*STORED_TYPES, _Kept, *_SAID, *_PACKED} - LASTING
_FIXED_FIELDS = (inspect.StructType, inspect.NamedTupleType)


def shapes():
    return sorted({*message_shapes(_VERSIONED | LASTING), *_state_shapes()})


def breaking(before, after):
    """The differences that the release before could not bear."""
    lasting = {_owner(line) for line in message_shapes(LASTING)}
    lasting -= {_owner(line) for line in message_shapes(_VERSIONED)}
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
    lines, classes = set(), {}

    def spelt(of):
        if isinstance(of, _FIXED_FIELDS):
            other = classes.setdefault(of.cls.__name__, of.cls)
            assert other is of.cls, f"migrations go by name, and cannot tell {other} from {of.cls}"
            is_map = isinstance(of, inspect.StructType) and not of.array_like
            for number, field in enumerate(of.fields):
                key = field.name if is_map else f"{number}.{field.name}"
                lines.add(
                    f"{of.cls.__name__}.{key}: {spelt(field.type)}{'' if field.required else ', optional'}"
                )
            tag = "" if getattr(of, "tag", None) is None else f", tag {of.tag}"
            lines.add(f"{of.cls.__name__}.: {'map' if is_map else 'list'}{tag}")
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


@cache
def _state_shapes():
    lines = set()
    for definition in (sample.PROGRAMS | sample.EXAMPLES).values():
        compiled = sample.compiled(definition)
        _, state = sample.computed(definition, map(sample.tick, range(30)))
        if compiled.program.stages:
            lines.update(_outline("stage-state", LaterStage(stage_of(compiled, 1), None).save()))
        if compiled.program.each:
            lines.update(_outline("keyed-state", state))
            lines.update(f"key-state.{name}" for key in state["keys"]["pages"].values() for name in key)
        else:
            lines.update(_outline("state", state), _node_shapes(compiled, state))
    return lines


def _outline(owner, state):
    """Its keys, and those of its parts that are not by node."""
    yield from (f"{owner}.{key}" for key in state)
    yield from (f"{owner}.{part}.{key}" for part in ("keys", "counts") for key in state.get(part, ()))


def _node_shapes(compiled, state):
    for id, node in compiled.shape.plan.nodes.items():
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
        if path.endswith(".instances"):  # of a patch, or of a node for each slice
            yield from (f"{path}.{key}" for instance in saved for key in instance)
