"""A program's parameters. A stored definition has each one's value as its default, never as source."""

from collections.abc import Mapping
from typing import Final

from baton.graph import settings, types
from baton.graph.annotations import DURATION, Declared, NamedTypes
from baton.graph.constants import LEFT_OUT, Argument, without_blanks
from baton.graph.faults import Place, ProgramError, fault, listed, suggest
from baton.graph.files import FileError, Typed, read_documents
from baton.graph.reading import Reader
from baton.graph.terms import ABSENT, Literal, SpreadOf, StructOf, Term
from baton.graph.times import SECOND, format_time
from baton.graph.types import ANY, JSON, NUMBER, TEXT, TIME, Scalar, Spread, Struct, Type, Value
from baton.graph.values import a, read_value

_DECLARED: Final = "params"


def declared_parameters(definition: Value, named: NamedTypes, reader: Reader) -> dict[str, Declared]:
    written = definition.get(_DECLARED, {})
    if not isinstance(written, dict):
        raise fault(
            Place((_DECLARED,)), "'params' is a map, such as {symbol: text, n: {type: int, default: 20}}"
        )
    found = {}
    for name, raw in written.items():
        reader.check_id(name, path := (_DECLARED, name), "a parameter's name")
        if declared := reader.attempt(named.declared, raw, path):
            found[name] = declared
            if types.holds(declared.of, ANY):
                cause = f"the parameter '{name:.60}' needs a type, such as number, text or [number]"
                reader.note(Place(path, on_key=True), cause)
    return found


def read_parameters(definition: Value, named: NamedTypes, reader: Reader) -> dict[str, Argument]:
    """Raises ProgramError, or notes faults, unless each has a value."""
    found = {}
    for name, declared in declared_parameters(definition, named, reader).items():
        if declared.required:
            cause = f"give it a default, list 'instances', or set it with --set {name:.60}=VALUE"
            reader.note(
                Place(declared.path, on_key=True), f"the parameter '{name:.60}' has no value; {cause}"
            )
        elif not types.holds(declared.of, ANY):
            place = Place((*declared.path, "default"))
            try:
                found[name] = constant(declared.default, declared.of, place)
            except ValueError as error:
                reader.note(place, _unsuitable(name, declared, error))
    return found


def with_parameters(
    definition: Value, values: Mapping[str, Value], path: tuple[str | int, ...] = ()
) -> Value:
    """The definition with these values set. `path` is where they are written. Raises ProgramError."""
    reader = Reader([])
    declared = declared_parameters(definition, NamedTypes(definition.get("types", {})), reader)
    if reader.faults:
        raise ProgramError(*reader.faults)
    params = dict(definition.get(_DECLARED, {}))
    for name, value in values.items():
        if name not in declared:
            advice = suggest(name, declared, or_list="it has")
            reader.note(
                Place((*path, name), on_key=True), f"the program has no parameter '{name:.60}'{advice}"
            )
            continue
        of, place = declared[name].of, Place((*path, name) if path else declared[name].path)
        try:
            if value is None and (declared[name].required or declared[name].default is not None):
                raise ValueError("it is empty here; only one with 'default: null' may have no value")
            value = constant(_untyped(value, of), of, place).value
        except ValueError as error:
            reader.note(place, _unsuitable(name, declared[name], error))
        is_long = isinstance(params[name], dict) and "type" in params[name]
        params[name] = (params[name] if is_long else {"type": params[name]}) | {"default": value}
    if reader.faults:
        raise ProgramError(*reader.faults)
    return definition | {_DECLARED: params} if values else definition


def constant(raw: Value, of: Type, place: Place) -> Argument:
    """`raw` as an `of`. Raises ValueError."""
    if raw is None:
        return LEFT_OUT
    literals: list[Value] = []
    value, term = _read(raw, of, literals)
    return Argument(term, literals, [place], is_constant=True, value=value, template=without_blanks(value))


def _read(raw: Value, of: Type, literals: list[Value]) -> tuple[Value, Term]:
    """Gives the value as a setting takes it, and its term."""
    if isinstance(of, Spread):
        items = [_read(item, of.item, literals) for item in (raw if isinstance(raw, list | tuple) else [raw])]
        return [value for value, _ in items], SpreadOf(tuple(term for _, term in items))
    if isinstance(of, Struct):
        names = tuple(name for name, _ in of.fields)
        if not isinstance(raw, dict) or raw.keys() != set(names):
            raise ValueError(f"it must be a map with {listed(names)}")
        fields = [
            (None, ABSENT) if raw[name] is None else _read(raw[name], part, literals)
            for name, part in of.fields
        ]
        values, terms = zip(*fields, strict=True)
        return dict(zip(names, values, strict=True)), StructOf(names, terms)
    value, literal = _scalar(raw, of)
    literals.append(literal)
    return value, Literal(len(literals) - 1, NUMBER if of == DURATION else of)


def _scalar(raw: Value, of: Scalar) -> tuple[Value, Value]:
    if of == DURATION:
        return raw, settings.duration(raw) / SECOND
    if of == TEXT and type(raw) in (int, float, bool):  # as 007 and 1.10 have lost how they were written
        raise ValueError(f"{str(raw).lower():.60} needs quotes to be a text")
    if of == JSON:
        _require_plain(raw)
    literal = read_value(raw, of)
    return format_time(literal) if of == TIME else literal, literal


def _require_plain(raw: Value, depth: int = 0) -> None:
    """Python can hand in anything."""
    if isinstance(raw, dict | list) and depth < 100:
        if isinstance(raw, dict) and not all(isinstance(key, str) for key in raw):
            raise ValueError("the keys of a map must be texts")
        for item in raw.values() if isinstance(raw, dict) else raw:
            _require_plain(item, depth + 1)
    elif raw is not None and type(raw) not in (str, int, float, bool):
        raise ValueError(f"JSON has no {type(raw).__name__}")


def _untyped(value: Value, of: Type) -> Value:
    if not isinstance(value, Typed):
        return value
    text = str(value)
    if isinstance(of, Spread) and isinstance(of.item, Scalar) and not text.lstrip().startswith("["):
        return [item.strip() for item in text.split(",")] if text.strip() else []
    if isinstance(of, Scalar) and of != JSON:
        return 0 if of == DURATION and text == "0" else text
    try:
        (document,) = read_documents(text.encode(errors="replace"), "value")
    except FileError as error:
        raise ValueError(str(error).split(": ", 1)[1]) from None
    return document.data


def _unsuitable(name: str, declared: Declared, error: ValueError) -> str:
    return f"the parameter '{name:.60}' is {a(declared.of)}, but {error}"
