"""What the name of a parameter, or of a patch's input, stands for; and how a setting takes its value."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple
from urllib.parse import quote

from baton.graph.faults import Place, suggest
from baton.graph.terms import ABSENT, Term
from baton.graph.types import Value

REFERENCE: Final = re.compile(r"\$([A-Za-z_]\w*)((?:\.\w+)*)")
FILLED_LENGTH: Final = 10_000
_MENTION: Final = re.compile(
    r"(\$\$)(?=[a-z{])|\$\{([a-z]\w*)((?:\.\w+)*)(:slug)?\}|\$([a-z]\w*)|\$\{\s*(\w+)", re.ASCII
)
_WITHOUT_DOLLAR: Final = re.compile(r"(?<!\$)\{(\w+)[}.:]")
_WILDCARDS: Final[dict[object, str]] = {"subject": "*>", "topic": "+#"}
_NAMING_KEYS: Final = ("name", "subject", "topic")  # here, $word can only be meant as a mention
_GUARDED_KEYS: Final = ("url", *_WILDCARDS)


@dataclass
class Written:
    """What a use gives to a patch. How that is filled in depends on the key where it ends up."""

    raw: Value
    arguments: "Arguments"
    _filled: dict[tuple[str, object, bool], Value] = field(default_factory=dict)

    def filled(self, fields: str, key: object, *, blanks: bool) -> Value:
        if (fields, key, blanks) not in self._filled:
            raw, steps = self.raw, fields.split(".")[1:]
            while steps and isinstance(raw, dict):
                raw = raw[steps.pop(0)]
            raw = ".".join([raw, *steps])  # a name may be followed by fields
            value = raw[1:] if raw.startswith("$$") else substituted(raw, self.arguments, key, blanks=blanks)
            self._filled[fields, key, blanks] = value
        return self._filled[fields, key, blanks]


class Argument(NamedTuple):
    """A term, with the literals and places that it refers to by number."""

    term: Term
    literals: Sequence[Value] = ()
    places: Sequence[Place] = ()
    is_constant: bool = False
    value: Value = None  # of a constant, as a setting takes it
    # The same for a setting with blanks such as {secret.x}, which an author may write but no parameter.
    template: Value = None
    written: Written | None = None


LEFT_OUT: Final = Argument(ABSENT, is_constant=True)
# For checking a patch apart from its uses. The faults that name this value are none of the patch's.
UNKNOWN_VALUE: Final = "its value depends on the use"
UNKNOWN: Final = Argument(ABSENT, is_constant=True)
Arguments = Mapping[str, Argument]


def is_left_out(raw: Value, arguments: Arguments) -> bool:
    """A key that is given an argument with no value counts as not written."""
    return type(raw) is str and raw.startswith("$") and arguments.get(raw[1:]) is LEFT_OUT


def mentions(raw: Value, name: str) -> bool:
    return any(name in (braced, bare) for _, braced, _, _, bare, _ in _MENTION.findall(str(raw)))


def substituted(raw: Value, arguments: Arguments, key: object, *, blanks: bool = False) -> Value:
    """What is written at `key`, with values for the names in it. Raises ValueError."""
    if isinstance(raw, list):
        return [substituted(item, arguments, key, blanks=blanks) for item in raw]
    if isinstance(raw, dict):
        written = {name: item for name, item in raw.items() if not is_left_out(item, arguments)}
        return {name: substituted(item, arguments, name, blanks=blanks) for name, item in written.items()}
    if not isinstance(raw, str):
        return raw
    for name in _WITHOUT_DOLLAR.findall(raw) if key == "subject" else ():
        if name in arguments:
            raise ValueError(f"write ${{{name}}} to fill in '{name}'")
    if "$" not in raw:
        return raw
    if (whole := REFERENCE.fullmatch(raw)) and raw[1].islower():
        value = _value(whole[1], "", arguments)
        if not whole[2] or isinstance(value, dict):  # or else it is a subject such as $site.temp
            return _value(whole[1], whole[2], arguments, key, blanks=blanks)
    return filled(raw, arguments, key, strict=True, blanks=blanks)


def filled(
    text: str, arguments: Arguments, key: object, *, strict: bool = False, blanks: bool = False
) -> str:
    """The text with each `${name}` or `$name` filled in. Unless `strict`, a `$name` of no constant stays."""
    room = FILLED_LENGTH

    def fill(mention: re.Match[str]) -> str:
        nonlocal room
        escape, braced, fields, slug, bare, misspelt = mention.groups()
        if escape:
            return "$" if strict or text[mention.end()] == "{" else escape
        if misspelt:
            if key in _NAMING_KEYS or misspelt.lower() in arguments:
                raise ValueError("a parameter is filled in as ${name} or ${name:slug}; write $$ for a $")
            return mention[0]
        name = braced or bare
        is_meant = braced or (strict and (key in _NAMING_KEYS or name in arguments))
        if not is_meant and not (name in arguments and arguments[name].is_constant):
            return mention[0]
        words = _as_text(name, _value(name, fields or "", arguments))
        if (room := room - len(words)) < 0:
            raise ValueError(f"at most {FILLED_LENGTH:,} characters are filled into a text")
        if slug:
            return re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")
        if key == "url" and mention.start():  # what it starts with may be a whole address
            return quote(words, safe=":")
        if not set(_WILDCARDS.get(key, "")).isdisjoint(words):
            raise ValueError(f"'{words:.60}' would put a wildcard in it")
        return _as_text(name, _value(name, fields or "", arguments, key, blanks=blanks))

    return _MENTION.sub(fill, text)


def _value(
    name: str, fields: str, arguments: Arguments, key: object = None, *, blanks: bool = False
) -> Value:
    if name not in arguments:
        advice = suggest(name, arguments) or "; write $$ for a $"
        raise ValueError(
            f"it is fixed before the program runs, and there is no parameter '{name:.60}'{advice}"
        )
    if arguments[name] is UNKNOWN:
        raise ValueError(UNKNOWN_VALUE)
    if not arguments[name].is_constant:
        raise ValueError(f"it is fixed before the program runs, so '{name}' must be a literal or a parameter")
    value = arguments[name].template if blanks else arguments[name].value
    for step in fields.split(".")[1:]:
        if not isinstance(value, dict) or step not in value:
            raise ValueError(f"'{name}' has no field '{step:.60}'")
        value = value[step]
    if key in _GUARDED_KEYS and isinstance(value, str) and (written := arguments[name].written):
        return written.filled(fields, key, blanks=blanks)
    return value


def _as_text(name: str, value: Value) -> str:
    if value is None or isinstance(value, list | dict):
        raise ValueError(f"'{name}' has no single value to fill into a text")
    if isinstance(value, str):
        return value
    return str(value).lower().removesuffix(".0")


def without_blanks(value: Value) -> Value:
    """With the braces in its texts doubled."""
    if isinstance(value, dict):
        return {key: without_blanks(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(without_blanks, value))
    return value.replace("{", "{{").replace("}", "}}") if isinstance(value, str) else value
