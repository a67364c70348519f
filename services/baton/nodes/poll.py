"""The producer that polls a URL."""

from typing import Final

from baton.graph import blanks, settings
from baton.graph.blanks import Reaching
from baton.graph.kinds import Setting, Settings
from baton.nodes.external import MESSAGE_BYTES, ExternalKind, Outside
from baton.nodes.registry import node

_SIZE: Final = settings.count(MESSAGE_BYTES)


@node
class Poll(ExternalKind, Reaching):
    """Ticks with the answer to a GET of `url`, once in each `every`. The answer is JSON, or bare text.

    A failed request is no tick, so `max_age` and `stale` tell of an outage. `baton status` shows the cause.
    """

    name = "poll"
    schemes = ("https", "http")
    with_blanks = ("url", "headers")
    settings = (
        Setting("url", "It may hold `{secret.NAME}`.", blanks.url(*schemes), required=True),
        Setting("headers", "A map of texts, which may hold `{secret.NAME}`.", blanks.headers()),
        Setting("max_bytes", "A longer answer is a failure.", _SIZE, MESSAGE_BYTES),
    )
    example = """
        nodes:
          it:
            type: poll
            url: https://weather.invalid/now?city=Oslo
            headers: {Authorization: "Bearer {secret.weather}"}
            every: 5m
            field: current.temperature
            max_age: 20m
    """

    async def fetch(self, settings: Settings, outside: Outside) -> bytes:
        return await outside.get(settings["url"], settings["headers"] or {}, settings["max_bytes"])
