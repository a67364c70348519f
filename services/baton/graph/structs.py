"""Reads a field of a struct, of a JSON value, or of each item of a spread of them."""

from collections.abc import Callable
from typing import Final

from baton.graph import types
from baton.graph.faults import suggest
from baton.graph.operators import Overload
from baton.graph.terms import Field
from baton.graph.types import ANY, JSON, Struct, Type, Value
from baton.graph.values import a

_MOST_DIGITS: Final = 9


def field_reader(name: str, of: Type) -> Overload | None:
    """What takes the field from a single `of`, if that has it."""
    if of == JSON:
        return Overload(_json_field(name), (ANY,), JSON, lenient=(False,), optional=True)
    if not isinstance(of, Struct) or (result := dict(of.fields).get(name)) is None:
        return None

    def field(struct: Value) -> Value:
        return struct[name]

    # A plain name is as safe in source as an id is.
    inline = f"{{}}[{name!r}]" if name.isascii() and name.isidentifier() else None
    return Overload(field, (ANY,), result, lenient=(False,), optional=True, inline=inline)


def _json_field(name: str) -> Callable[[Value], Value]:
    index = int(name) if name.isascii() and name.isdigit() and len(name) <= _MOST_DIGITS else None

    def json_field(value: Value) -> Value:
        return json_part(value, index if type(value) is list else name)

    return json_field


def json_part(value: Value, key: str | int | None) -> Value:
    """The field or item; absent if the value has none such."""
    if type(key) is int:
        return value[key] if type(value) is list and -len(value) <= key < len(value) else None
    return value.get(key) if type(value) is dict else None


def why_no_field(field: Field, of: Type) -> str:
    inner = types.innermost(of)
    names = [name for name, _ in inner.fields] if isinstance(inner, Struct) else []
    if field.owner:
        advice = suggest(field.name, [*field.ports, *names], or_list="it has")
        return f"{field.owner} has no port {'or field ' if names else ''}'{field.name:.200}'{advice}"
    advice = suggest(field.name, names, or_list="it has") or "; only structs and json have fields"
    return f"{a(of)} has no field '{field.name:.200}'{advice}"
