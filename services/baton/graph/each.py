"""The program key `each`, and the settings by which a feed says where its keys come from."""

from typing import Final, NamedTuple

from baton.graph import settings, wildcards
from baton.graph.faults import suggest
from baton.graph.kinds import Setting, SettingError
from baton.graph.types import Value

KEY_LENGTH: Final = 256
USUAL_CAP: Final = 250_000
HIGHEST_CAP: Final = 500_000
KEY_PORT: Final = "key"
_MOST_WORDS: Final = 128


class Each(NamedTuple):
    field: str
    max_keys: int = USUAL_CAP
    expire: int | None = None  # after so long with no tick, unless it has an alert open
    expire_alerting: int | None = None  # and after so long even then


_READERS: Final[dict[str, settings.Reader]] = {
    "field": settings.text,
    "max_keys": settings.count(HIGHEST_CAP),
    "expire": settings.period,
    "expire_alerting": settings.period,
}

SHARED: Final = Setting("shared", "With `each`: it has no key, and ticks every key.", settings.flag, False)
KEY_WORD: Final = Setting(
    "key_word",
    "With `each`: the key is this word of the subject, counted from 1, and not a field.",
    settings.count(_MOST_WORDS),
)


def read_each(raw: Value) -> Each:
    if isinstance(raw, str) and raw.startswith("$"):
        raise ValueError("it names a field of the messages, as in each: host")
    if not isinstance(raw, str | dict) or not raw:
        raise ValueError("it names one field, as in each: host, or each: {field: host, expire: 1h}")
    found = {}
    for name, value in ({"field": raw} if isinstance(raw, str) else raw).items():
        if name not in _READERS:
            raise ValueError(f"it has no key '{name:.60}'{suggest(name, _READERS, or_list='its keys are')}")
        try:
            found[name] = _READERS[name](value)
        except ValueError as error:
            raise ValueError(f"for '{name}', {error}") from None
    if "field" not in found:
        raise ValueError("it needs 'field', as in each: {field: host, expire: 1h}")
    each = Each(**found)
    if each.field == "." or wildcards.is_pattern(each.field):
        raise ValueError("it names a field; for a key in a subject, give the feed 'key_word' too")
    if each.expire_alerting and not (each.expire and each.expire <= each.expire_alerting):
        raise ValueError("'expire_alerting' needs an 'expire' that is no longer")
    return each


def settle_feed(feed: dict[str, Value]) -> None:
    """Raises SettingError."""
    if (number := feed["key_word"]) is None:
        return
    if feed["shared"]:
        raise SettingError("key_word", "a shared feed has no key, so it takes no 'key_word'")
    words = feed["subject"].split(".")
    word = words[number - 1] if number <= len(words) else words[-1] == wildcards.REST and words[-1]
    if word not in (wildcards.ONE, wildcards.REST):
        cause = "'key_word' counts the subject's words from 1, up to a * or >: it is 2 for hosts.*.cpu"
        raise SettingError("key_word", cause)
