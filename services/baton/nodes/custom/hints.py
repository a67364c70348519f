"""What the annotations of a plain function say about its node."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from inspect import Parameter
from types import UnionType
from typing import (
    Annotated,
    Any,
    Final,
    NamedTuple,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec

from baton.graph import settings
from baton.graph.kinds import Setting
from baton.graph.times import to_datetime
from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME, Spread, Struct, Type, Value

_SCALARS: Final[dict[Any, Type]] = {
    float: NUMBER,
    int: INT,
    bool: BOOL,
    str: TEXT,
    datetime: TIME,
    Any: JSON,
    dict: JSON,
    Mapping: JSON,
}


class Hint(NamedTuple):
    bare: Any
    optional: bool  # it has `| None`
    doc: str  # from `Annotated[float, "The price."]`


def read_hint(hint: Any) -> Hint:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        doc = next((each for each in arguments[1:] if isinstance(each, str)), "")
        return read_hint(arguments[0])._replace(doc=doc)
    if origin in (Union, UnionType) and len(arguments) == 2 and type(None) in arguments:
        return read_hint(arguments[arguments[0] is type(None)])._replace(optional=True)
    return Hint(hint, False, "")


def fields_of(hint: Any) -> dict[str, Any] | None:
    """The annotations of a named tuple, a dataclass or a TypedDict."""
    is_record = dataclasses.is_dataclass(hint) or is_typeddict(hint) or hasattr(hint, "_fields")
    return get_type_hints(hint, include_extras=True) if is_record else None


def type_of(hint: Any) -> Type:
    bare = read_hint(hint).bare
    if get_origin(bare) in (list, Sequence) and not read_hint(get_args(bare)[0]).optional:
        return Spread(type_of(get_args(bare)[0]))
    if (fields := fields_of(bare)) is not None:
        return Struct(tuple((name, type_of(each)) for name, each in fields.items()))
    if (found := _SCALARS.get(get_origin(bare) or bare)) is None:
        raise TypeError(
            f"{getattr(bare, '__name__', bare)} is no type of a port; those are float, int, bool, str, "
            "datetime, dict or Any for json, and a list[...], named tuple, dataclass or TypedDict of them"
        )
    return found


def argument_maker(hint: Any) -> Callable[[Value], Any] | None:
    """What makes a function's argument of a present value. It copies, since programs share their values."""
    bare, of = read_hint(hint).bare, type_of(hint)
    if isinstance(of, Spread):
        each = argument_maker(get_args(bare)[0])
        return (lambda items: [each(item) for item in items]) if each else list
    if (fields := fields_of(bare)) is not None:
        makers = {name: argument_maker(field) for name, field in fields.items()}
        return lambda struct: bare(**{name: made(make, struct[name]) for name, make in makers.items()})
    return to_datetime if of == TIME else copy.deepcopy if of == JSON else None


def made(make: Callable[[Value], Any] | None, value: Value) -> Any:
    return value if make is None or value is None else make(value)


def setting_for(parameter: Parameter, hint: Any) -> Setting:
    """The setting keeps plain data, of which `setting_value` makes the argument."""
    bare, _, doc = read_hint(hint)
    if bare is not timedelta:
        msgspec.inspect.type_info(hint)  # which raises TypeError for a type that it cannot check

    def read(raw: Value) -> Value:
        if bare is timedelta:
            return settings.duration(raw)
        try:
            msgspec.convert(raw, hint)
        except msgspec.ValidationError as error:
            raise ValueError(f"{str(error)[0].lower()}{str(error)[1:]}".replace("`", "")) from None
        return float(raw) if bare is float and raw is not None else raw

    default = parameter.default if type(parameter.default) in (bool, int, float, str) else None
    return Setting(parameter.name, doc, read, default, required=parameter.default is Parameter.empty)


def setting_value(value: Value, hint: Any) -> Any:
    if read_hint(hint).bare is timedelta:
        return timedelta(microseconds=value)
    return msgspec.convert(copy.deepcopy(value), hint)
