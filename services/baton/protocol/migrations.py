"""Converts messages between this release's format and the earlier ones. docs/formats.md has the rules."""

from collections.abc import Collection, Iterable
from functools import cache, partial
from typing import Final, Literal

from msgspec import inspect

from baton.graph.kinds import Migration
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.protocol.key_states import convert_state
from baton.protocol.steps import Convert, between, through

FIRST: Final = 1

# For each format after the first: the message types that it changes, by name. Node kinds declare their own.
STEPS: Final[dict[int, dict[str, Migration]]] = {}

Way = Literal["up", "down"]


@cache
def newest() -> int:
    return max([FIRST, *STEPS, *(format for kind in LIBRARY.kinds.values() for format in kind.migrations)])


@cache
def converter(of: type, format: int, way: Way) -> Convert | None:
    """What takes a message, as plain data, up from `format` or down to it. None if nothing would change."""
    return _converter(inspect.type_info(of), format, way)


def _converter(of: inspect.Type, format: int, way: Way) -> Convert | None:
    def at(parts: Iterable[tuple[str | int, inspect.Type]]) -> list[Convert]:
        return [partial(_at, key, each) for key, part in parts if (each := _converter(part, format, way))]

    match of:
        case inspect.StructType(cls, fields):
            return _of_message(cls.__name__, at((each.name, each.type) for each in fields), format, way)
        case inspect.NamedTupleType(cls, fields):
            return _of_message(cls.__name__, at(enumerate(each.type for each in fields)), format, way)
        case inspect.TupleType(items):
            return _in_turn(at(enumerate(items)))
        case inspect.CollectionType(item) | inspect.DictType(_, item):
            return (convert := _converter(item, format, way)) and partial(_at_each, convert)
        case inspect.UnionType(options):  # of which msgspec lets only one be a message
            convert = _in_turn([each for option in options if (each := _converter(option, format, way))])
            return convert and partial(_unless_none, convert)
    return None


def _of_message(name: str, inner: list[Convert], format: int, way: Way) -> Convert | None:
    """What it holds is found by this release's field names: after the way up, and before the way down."""
    origin, target = (format, newest()) if way == "up" else (newest(), format)
    if name == "SavedProgram" and (way == "up" or format < newest()):
        of_keys = _migrations_of("SavedKey")
        inner.append(partial(convert_state, origin=origin, target=target, newest=newest(), of_keys=of_keys))
    own = between(_migrations_of(name), origin, target)
    return _in_turn(own + inner if way == "up" else inner + own)


def _migrations_of(name: str) -> dict[int, Migration]:
    return {format: step[name] for format, step in STEPS.items() if name in step}


def _in_turn(steps: list[Convert]) -> Convert | None:
    return partial(through, steps) if steps else None


def _at(key: str | int, convert: Convert, whole: Value) -> Value:
    if key in _keys(whole):  # a field with a default may be newer than the data
        whole[key] = convert(whole[key])
    return whole


def _at_each(convert: Convert, whole: Value) -> Value:
    for key in _keys(whole):
        whole[key] = convert(whole[key])
    return whole


def _keys(whole: Value) -> Collection[Value]:
    return whole if isinstance(whole, dict) else range(len(whole))


def _unless_none(convert: Convert, value: Value) -> Value:
    return None if value is None else convert(value)
