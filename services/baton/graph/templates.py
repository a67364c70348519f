"""Reads a `text` node's template into terms, and fills in its values."""

import operator
import re
import string
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.constants import substituted
from baton.graph.conversions import converter
from baton.graph.faults import Place, fault
from baton.graph.inputs import Scope
from baton.graph.terms import Apply, Formatted, Term
from baton.graph.times import format_time, to_datetime
from baton.graph.types import BOOL, INT, JSON, NOTHING, NUMBER, TEXT, TIME, Spread, Type, Value

_FIELD: Final = re.compile(r"\s*([A-Za-z_]\w*(?:\.\w+)*)\s*")
# Not those that depend on the machine's zone, locale or C library.
_TIME_FORMAT: Final = re.compile(r"(?:[^%\0]|%-?[dHIjmMSy]|%[aAbBDefFGpRTuUVwWYzZ%])*")
_MISSING: Final = "n/a"


def read_template(raw: Value, place: Place, scope: Scope) -> Term:
    if not isinstance(raw, str):
        raise fault(place, 'this must be a text in quotes, such as "CPU is {cpu:.1f}"')
    try:
        pieces = list(string.Formatter().parse(raw[1:] if raw.startswith("$$") else raw))
    except ValueError as error:
        raise fault(place, f"the text cannot be read: {error}; write {{{{ or }}}} for a brace") from None
    if sum(field is not None for _, field, _, _ in pieces) > limits.TEXT_FIELDS:
        raise fault(place, f"a text fills in at most {limits.TEXT_FIELDS:,} values")
    parts: list[tuple[Term, str, int]] = []
    offset = 0
    for words, field, spec, conversion in pieces:
        if not raw.startswith("$$") and (mention := scope.mention_in(words)) and "{" not in mention[0]:
            cause = f"a text node fills in {{{mention[1]}}}, not ${mention[1]}"
            raise fault(place._replace(offset=raw.index(mention[0], offset)), cause)
        if words:
            parts.append((scope.literal(words, place), "", 0))
        if field is None:
            continue
        offset = raw.index("{" + field, offset) + 1
        here = place._replace(offset=offset)
        name = _FIELD.fullmatch(field)
        if not name or conversion or "{" in (spec or ""):
            raise fault(
                here, "braces hold a node or node.port and a format, as in {cpu:.1f}; compute in an expr node"
            )
        if words.endswith("$") and not spec and _is_fixed_text(name[1], scope):
            cause = (
                f"a text node fills in {{{name[1]}}}, without $; for a $ before it, write ${{{name[1]}:s}}"
            )
            raise fault(here._replace(offset=offset - 2), cause)
        parts.append((scope.path(name[1].split("."), here), spec or "", scope.at(here)))
    if not parts:
        return scope.literal("", place)
    return Apply("concatenate", (Formatted(*zip(*parts, strict=True)),))


def _is_fixed_text(name: str, scope: Scope) -> bool:
    """Before such a parameter, $ is most likely the habit of other texts. Before a number it is money."""
    with suppress(ValueError):
        return name[0].islower() and isinstance(substituted(f"${name}", scope.space.arguments, None), str)
    return False


def filler(writers: Sequence[Callable[[Value], str]]) -> Callable[..., list[str]]:
    def fill(*values: Value) -> list[str]:
        return _until_too_long(map(operator.call, writers, values))

    return fill


def _until_too_long(texts: Iterable[str]) -> list[str]:
    """Once they are too long for one text, the rest would only take time and memory."""
    taken, length = [], 0
    for text in texts:
        taken.append(text)
        if (length := length + len(text)) > limits.TEXT_LENGTH:
            break
    return taken


def formatter(of: Type, spec: str) -> Callable[[Value], str]:
    """What turns an `of`, or absence, into text. Raises ValueError if the spec does not suit the type."""
    if any(len(width) > 9 or int(width) > limits.FORMAT_WIDTH for width in re.findall(r"\d+", spec)):
        raise ValueError(f"a width or precision is at most {limits.FORMAT_WIDTH:,}")
    write = _writer(of, spec)

    def as_text(value: Value) -> str:
        return _MISSING if value is None else write(value)

    return as_text


def _writer(of: Type, spec: str) -> Callable[[Value], str]:
    if isinstance(of, Spread):
        write = _writer(of.item, spec)
        return lambda items: f"[{', '.join(_until_too_long(map(write, items)))}]"
    if of == NOTHING:
        return str
    if of == TIME:
        if not _TIME_FORMAT.fullmatch(spec):
            raise ValueError("a time takes codes such as %Y-%m-%d %H:%M:%S")
        return (lambda time: format(to_datetime(time), spec)) if spec else format_time
    if of in (NUMBER, INT):
        if spec.endswith(("c", "n")):  # one can fail, and the other depends on the machine's locale
            raise ValueError(f"the format code '{spec[-1]}' is not offered")
        format(0.0 if of == NUMBER else 0, spec)
        return lambda number: format(number, spec)
    format("", spec)
    if of == TEXT:
        return lambda text: format(text, spec)
    if of == BOOL:
        return lambda truth: format("true" if truth else "false", spec)
    as_json = converter(of, JSON) or (lambda value: value)
    return lambda value: format(value if isinstance(value, str) else _json_text(as_json(value)), spec)


def _json_text(value: Value) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
