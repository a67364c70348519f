"""The ids of nodes that the user has not named.

An edit keeps the state of a node by its id. So an id follows from what the node computes, and never from
how many came before it.
"""

import hashlib
import re
from contextlib import suppress
from typing import Final

import msgspec

from baton.graph import limits
from baton.graph.kinds import Kind
from baton.graph.program import ID
from baton.graph.types import Value

_PLAIN_SUBJECT: Final = re.compile(r"[a-z][a-z0-9]*(\.[a-z0-9]+)*")
_STEM_LENGTH: Final = 60


def is_id(text: str) -> bool:
    return bool(ID.fullmatch(text)) and len(text) <= limits.NAME_LENGTH


def by_content(written: dict[str, Value], kind: Kind | None) -> str:
    return f"{_stem(written['type'])}_{_digest(meaning(written, kind))}"


def by_subject(subject: str, field: object) -> str:
    """For a feed, which is the same series whatever its other settings."""
    stem = _stem(subject if field is None else f"{subject}.{field}")
    is_plain = _PLAIN_SUBJECT.fullmatch(subject) and stem == subject.replace(".", "_")
    is_word = stem in ("true", "false", "not")  # which an expression cannot name
    return stem if is_plain and not is_word else f"{stem}_{_digest([subject, field])}"


def meaning(written: dict[str, Value], kind: Kind | None) -> dict[str, Value]:
    """Without what makes no difference: the stage, defaults, and 60s against 1m."""
    found = {key: value for key, value in written.items() if key != "stage"}
    for setting in kind.settings if kind else ():
        if setting.name in found:
            with suppress(ValueError):
                value = setting.read(found[setting.name])
                if value == setting.default and type(value) is type(setting.default):
                    del found[setting.name]
                elif type(value) in (int, float, str):
                    found[setting.name] = value
    return found


def _stem(text: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "_", text.lower())[:_STEM_LENGTH].strip("_")
    return stem if is_id(stem) else f"x{stem}"


def _digest(value: Value) -> str:
    if isinstance(value, dict):
        value = sorted(value.items())  # within a struct, the order of fields shows in outputs
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:8]
