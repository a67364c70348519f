"""The Python signature of a node kind, from its declaration."""

import keyword
from contextlib import suppress
from datetime import date, time, timedelta, tzinfo
from functools import cache
from inspect import Parameter, Signature, getclosurevars, getdoc, isfunction
from typing import Final

from baton.graph.kinds import Input, Kind, Setting
from baton.graph.times import SECOND, format_duration
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches
from baton.sdk.graphs.origins import misuse

ID: Final = Parameter("id", Parameter.KEYWORD_ONLY, default=None, annotation="str | None")
_PLAIN: Final = {bool: "bool", int: "int", float: "float", str: "str"}


class Shipped(Kind):
    pass


def python_name(key: str, *, is_port: bool = False) -> str:
    is_taken = keyword.iskeyword(key) or (key in (ID.name, "self") and not is_port)
    return f"{key}_" if is_taken else key


def has_fixed_ports(kind: Kind) -> bool:
    return type(kind).ports is Kind.ports and not kind.body


def kind_named(name: str) -> Kind | None:
    return _described(name) if name in shipped_patches() else LIBRARY.kinds.get(name)


def type_names() -> list[str]:
    return sorted({*LIBRARY.kinds, *shipped_patches()})


@cache
def _described(name: str) -> Kind:
    """A patch that comes with Baton, as a call sees it. Of several overloads, any may be meant."""
    overloads = shipped_patches()[name]
    inputs = {
        key: Input(key, each.doc, required=all(key in other.inputs and each.required for other in overloads))
        for patch in overloads
        for key, each in patch.inputs.items()
    }
    outputs = {port: each.doc for patch in overloads for port, each in patch.outputs.items()}
    parts = {"name": name, "inputs": tuple(inputs.values()), "outputs": outputs, "__doc__": overloads[0].doc}
    kind: Kind = type(name, (Shipped,), parts | {"__module__": __name__})()
    return kind


def function_names() -> list[str]:
    return sorted(name[:-2] for name in LIBRARY.operators if name.endswith("()"))


@cache
def signature_of(kind: Kind) -> Signature:
    """What a node must have can be given by position."""
    keys: list[Input | Setting] = [*kind.inputs, *kind.settings]
    parameters = [_parameter(kind, key) for key in sorted(keys, key=lambda key: not key.required)]
    inputs_of_patch = [Parameter("inputs", Parameter.VAR_KEYWORD, annotation="Given")] if kind.body else []
    return Signature([*parameters, ID, *inputs_of_patch])


def doc_of(kind: Kind) -> str:
    keys: list[Input | Setting] = [*kind.inputs, *kind.settings]
    lines = [f"{python_name(key.name)}: {key.doc}" for key in keys]
    return "\n\n".join(filter(None, [getdoc(kind), "\n".join(lines)]))


def _parameter(kind: Kind, key: Input | Setting) -> Parameter:
    name = python_name(key.name)
    if isinstance(key, Input):
        hint, default = "Given | timedelta" if isinstance(kind, Shipped) else "Given", None
    elif kind.body and name == "patch":
        hint, default = "Patch | str", None
    else:
        hint, default = f"{_hint(key)} | Param", key.default
        if type(default) is int and is_duration(key):
            default = format_duration(default) if default else None
        elif not _takes(key, default):  # it stands for "not given"
            default = None
    if key.required:
        return Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=hint)
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=f"{hint} | None")


def _hint(setting: Setting) -> str:
    if is_duration(setting):
        return "Duration"
    if not isfunction(setting.read):
        return "Any"
    if choices := getclosurevars(setting.read).nonlocals.get("choices"):
        return f"Literal[{', '.join(map(repr, choices))}]"
    hint = _PLAIN.get(setting.read.__annotations__.get("return"), "Any")  # type: ignore[arg-type]
    return "Any" if hint == "int" and not any(_takes(setting, each) for each in (1, 2, 100)) else hint


def is_duration(setting: Setting) -> bool:
    with suppress(ValueError):
        return bool(setting.read("1m") == 60 * SECOND)
    return False


def _takes(setting: Setting, raw: object) -> bool:
    with suppress(ValueError):
        return bool(setting.read(raw) == raw)
    return False


def written_setting(value: object, key: str) -> Value:
    if isinstance(value, timedelta):
        micros = value // timedelta(microseconds=1)
        return format_duration(micros) if micros % 1000 == 0 else f"{micros / 1000:.3f}ms"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, tzinfo):
        return str(value)
    if value is None or isinstance(value, int | float | str):
        return value
    raise misuse(f"'{key}' cannot be a {type(value).__name__}")
