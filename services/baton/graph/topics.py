"""MQTT topics, as programs write them."""

import re
from collections.abc import Iterator
from typing import Final

from baton.graph import blanks, settings
from baton.graph.types import Value

TOPIC_BYTES: Final = 1_000

_NAMED: Final = re.compile(r"\{([A-Za-z_][\w-]*)\}", re.ASCII)
_WITH_BLANKS: Final = blanks.text(of_output=True)


def read_filter(raw: Value) -> str:
    """`+` is any one level, `{name}` one that becomes a field of the message, and a last `#` the rest."""
    if isinstance(raw, dict):
        raise ValueError("a text that starts with { needs quotes")
    topic = _plain(re.sub(r"^\$\$", "$", settings.text(raw)))
    levels = topic.split("/")
    if "#" in levels[:-1]:
        raise ValueError("# stands for all the remaining levels, so it comes last; + stands for one")
    for level in levels:
        if re.search(r"[+#{}]", level) and level not in ("+", "#") and not _NAMED.fullmatch(level):
            raise ValueError("+, # and {name} each stand for a whole level, as in home/{room}/+/state")
    names = [name for _, name in _named_levels(topic)]
    if len(set(names)) < len(names) or "value" in names:
        raise ValueError(
            "each {name} becomes a field of the message, so they must differ, and not be {value}"
        )
    if levels[0] == "$share":
        raise ValueError("a program has one subscriber at a time, so it needs no shared subscription")
    return topic


def subscribed_as(topic: str) -> str:
    return _NAMED.sub("+", topic)


def labels(topic: str, received: str) -> dict[str, str]:
    """The named levels of a topic that was received for this filter."""
    levels = received.split("/")
    return {name: levels[index] for index, name in _named_levels(topic) if index < len(levels)}


def read_destination(raw: Value) -> str:
    """A topic to publish on, with blanks for the output."""
    topic = _plain(_WITH_BLANKS(raw))
    if "+" in topic or "#" in topic:
        raise ValueError("a message goes to one topic, so it can have no + or #")
    return topic


def _plain(topic: str) -> str:
    if not topic.isprintable() or not 0 < len(topic.encode()) <= TOPIC_BYTES:
        raise ValueError(f"a topic has 1 to {TOPIC_BYTES:,} bytes, and no control characters")
    return topic


def _named_levels(topic: str) -> Iterator[tuple[int, str]]:
    return ((index, level[1:-1]) for index, level in enumerate(topic.split("/")) if level.startswith("{"))
