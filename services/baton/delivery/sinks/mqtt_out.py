"""Publishes outputs to MQTT brokers. Nodes with the same broker and login share a connection."""

import asyncio
from typing import Final
from urllib.parse import quote

import msgspec

from baton.delivery.egress import Egress
from baton.delivery.filling import Filler, UnfitError
from baton.delivery.mqtt import Broker, Link, MqttError, RefusedError, Session
from baton.delivery.sinks import Parcel, RejectedError, RetryError, Sink
from baton.graph.blanks import Blank, pieces
from baton.graph.times import SECOND

_IDLE_SECONDS: Final = 600.0  # longer than any `timeout`
_LONGEST_TOPIC: Final = 2**16 - 1


class _Shared:
    def __init__(self, broker: Broker, egress: Egress) -> None:
        self.link = Link(Session())
        self.opening = asyncio.create_task(self._open(broker, egress))
        self._idling: asyncio.TimerHandle | None = None

    async def _open(self, broker: Broker, egress: Egress) -> MqttError | None:
        try:
            await self.link.open(broker, egress)
        except MqttError as error:
            self.link.close()
            return error
        return None

    async def opened(self) -> Link:
        if self._idling:
            self._idling.cancel()
        self._idling = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self.link.close)
        if error := await asyncio.shield(self.opening):
            raise MqttError(*error.args)
        return self.link


class Sender(Sink):
    def __init__(self, egress: Egress) -> None:
        super().__init__(egress)
        self._shared: dict[Broker, _Shared] = {}

    async def send(self, parcel: Parcel) -> None:
        settings, filler = parcel.settings, Filler(parcel.secrets, parcel.output)
        topic, value = filled_topic(settings["topic"], filler), filler.data(settings["payload"])
        payload = value.encode() if isinstance(value, str) else msgspec.json.encode(value)
        seconds, link = settings["timeout"] / SECOND, None
        try:
            async with asyncio.timeout(seconds):
                link = await self._to(Broker.named_in(settings, parcel.secrets)).opened()
                await link.publish(topic, payload, parcel.key, retain=settings["retain"])
        except RefusedError as error:
            raise RejectedError(str(error)) from None
        except MqttError as error:
            raise RetryError(str(error)) from None
        except TimeoutError:
            if link:
                link.close()  # or this try could arrive after the next
            raise RetryError(f"no answer within {seconds:g}s") from None

    def _to(self, broker: Broker) -> _Shared:
        if broker not in self._shared or self._shared[broker].link.ended.done():
            self._shared = {key: each for key, each in self._shared.items() if not each.link.ended.done()}
            self._shared[broker] = _Shared(broker, self.egress)
        return self._shared[broker]

    async def close(self) -> None:
        for shared in self._shared.values():
            shared.opening.cancel()
            shared.link.close()


def filled_topic(setting: str, filler: Filler) -> str:
    """What a value would mean to MQTT is percent-encoded, so it stays within its level."""
    topic = "".join(each if isinstance(each, str) else _level(each, filler) for each in pieces(setting))
    if len(topic.encode()) > _LONGEST_TOPIC:
        raise UnfitError(f"its topic has over {_LONGEST_TOPIC:,} bytes once filled in")
    return topic


def _level(blank: Blank, filler: Filler) -> str:
    written = f"{{{'.'.join((blank.root, *blank.path))}}}"
    if not (text := filler.text(written)):
        raise UnfitError(f"the {written} of its topic is empty")
    return "".join(quote(each, "") if each in "/+#$%" or not each.isprintable() else each for each in text)
