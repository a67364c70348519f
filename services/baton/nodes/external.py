"""Producers whose ticks an executor gets from outside and stores in the feed, so no replay asks again."""

import hashlib
from collections.abc import Collection, Mapping
from typing import Any, ClassVar, Final, Protocol, final

import msgspec

from baton.graph import settings
from baton.graph.kinds import Setting, Settings
from baton.graph.times import SECOND, format_duration
from baton.graph.types import Value
from baton.nodes.producers import Feed

MESSAGE_BYTES: Final = 1_000_000  # it is stored as one NATS message

_SHORTEST_PERIOD: Final = SECOND // 10
_OF_A_SUBJECT: Final = ("subject", "start", "key_word")
_OF_A_FEED: Final = tuple(each for each in Feed.settings if each.name not in _OF_A_SUBJECT)
_DIGEST_LENGTH: Final = 16


class FetchError(Exception):
    """A fetch has failed. `baton status` shows the text as it is."""

    def __init__(self, cause: str, not_before_seconds: float | None = None) -> None:
        super().__init__(cause)
        self.not_before_seconds = not_before_seconds  # for the next fetch


class Outside(Protocol):
    """What an executor lends to `fetch`."""

    async def get(self, url: str, headers: Mapping[str, str] = ..., most_bytes: int = ...) -> bytes:
        """The body of a successful GET, under the address rule."""


class SourceKind(Feed):
    """A feed that has a subject to itself, which executors fill.

    A subclass declares only its own settings, and is given those of a feed. Nodes of one program that agree
    in what `identity` gives share a source, and tick together.
    """

    settings: ClassVar[tuple[Setting, ...]] = ()
    with_blanks: ClassVar[tuple[str, ...]] = ()  # the settings, read by `blanks`, that may name secrets
    example = ""

    def __init_subclass__(cls) -> None:
        declared: dict[str, Setting] = {}
        for base in cls.__mro__[: cls.__mro__.index(SourceKind)]:
            for setting in vars(base).get("settings", ()):
                declared.setdefault(setting.name, setting)
        if taken := declared.keys() & _OF_A_SUBJECT:
            raise TypeError(f"{cls.__name__} cannot have a setting named '{min(taken)}', which feeds have")
        cls.settings = (*declared.values(), *(each for each in _OF_A_FEED if each.name not in declared))

    def check(self, settings: dict[str, Value], given: Collection[str]) -> None:
        """As `settle` of other kinds: check keys against each other, raising SettingError."""

    def identity(self, settings: Settings) -> dict[str, Value]:
        """Defaults are left out, so that a later release can add a setting."""
        own = (each for each in self.settings if each not in _OF_A_FEED)
        return {each.name: settings[each.name] for each in own if settings[each.name] != each.default}

    @final
    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        self.check(settings, given)
        identity = msgspec.json.encode([self.name, self.identity(settings)], order="sorted")
        settings.update(dict.fromkeys(_OF_A_SUBJECT))
        # With a space, which no feed's subject has.
        settings["subject"] = f"{self.name} {hashlib.sha256(identity).hexdigest()[:_DIGEST_LENGTH]}"
        super().settle(settings, given)


def source_id(subject: str) -> str | None:
    """What names a source within its program; None for the subject of an ordinary feed."""
    return subject[-_DIGEST_LENGTH:] if " " in subject else None


def _period(raw: Value) -> int:
    micros = settings.duration(raw)
    if micros < _SHORTEST_PERIOD:
        raise ValueError(f"it must be at least {format_duration(_SHORTEST_PERIOD)}")
    return micros


class ExternalKind(SourceKind):
    """A producer that an executor polls: at the start, and then once in each `every`."""

    settings: ClassVar[tuple[Setting, ...]] = (
        Setting("every", "The time between fetches; the first is at the start.", _period, required=True),
        Setting("timeout", "How long a fetch may take; 10s by default.", settings.period, 10 * SECOND),
    )

    def fetch(self, settings: Settings, outside: Outside) -> Any:
        """Get one message: plain JSON data, bytes as a device sends them, or None for no tick.

        It may be `async`; if not, it runs in a thread. An exception is counted as a failure. Secrets are
        filled in to the settings that `with_blanks` names, and blanked in the text of a failure.
        """
        raise NotImplementedError
