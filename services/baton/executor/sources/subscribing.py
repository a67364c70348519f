"""Stores an MQTT topic's messages in the feed, and only then acknowledges them."""

import random
import time
from collections import deque
from typing import Final

from paho.mqtt.client import MQTTMessage

from baton.delivery.mqtt import Broker, Link, MqttError, Session
from baton.delivery.secrets import MissingSecretError
from baton.executor.sources.leftovers import KEEP_SECONDS, Leftovers, client_id
from baton.executor.sources.workers import Worker
from baton.executor.surroundings import Surroundings
from baton.graph import topics
from baton.nodes.external import MESSAGE_BYTES, SourceKind
from baton.protocol.sources import IN_FLIGHT, Arrival, Opening, Ticket
from baton.store.connection import persistently
from baton.store.journal import BATCH_BYTES, BATCH_MESSAGES

_FIRST_WAIT_SECONDS: Final = 0.25
_LONGEST_WAIT_SECONDS: Final = 10.0
_HELD_BYTES: Final = 8 * 2**20  # of unstored messages; then the broker must hold the rest
_MESSAGE_OVERHEAD: Final = 600


class Subscriber(Worker):
    def __init__(self, around: Surroundings, subject: str, kind: SourceKind, leftovers: Leftovers) -> None:
        super().__init__(around, subject, kind)
        self._leftovers = leftovers
        self._wait = 0.0
        self._tried_holds = 0
        self._unstored: deque[MQTTMessage] = deque()
        self._held_bytes = 0

    async def step(self) -> None:
        """One connection, from beginning to end."""
        self._leftovers.spare(self.subject)
        began, self._tried_holds = time.monotonic(), self.holds
        self._link = link = Link(Session(client_id(self.subject), KEEP_SECONDS, IN_FLIGHT), self._hear)
        for news in link.ended, link.subscribed:
            news.add_done_callback(lambda _: self.changed.notify())
        try:
            await self._receive(link)
            cause = link.ended.result()
        except (MqttError, MissingSecretError) as error:
            cause = str(error)
        finally:
            link.close()
            self._unstored.clear()
            self._held_bytes = 0
        has_lasted = time.monotonic() - began > 2 * _LONGEST_WAIT_SECONDS
        self._wait = 0 if has_lasted else min(2 * self._wait + _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
        await self.rest(_FIRST_WAIT_SECONDS)  # the lane's heir may be the cause

        def is_outdated() -> bool:
            """An edit may have mended it, and its submit waits for a new try."""
            return not self.is_held or self.holds != self._tried_holds

        if not is_outdated():
            await self.tell(Arrival(failure=cause))
            await self.changed.until(is_outdated, random.uniform(0.5, 1) * self._wait)

    async def _receive(self, link: Link) -> None:
        settings, broker = self.settings, Broker.named_in(self.settings, await self.secrets())
        tried_at = await persistently(self.around.store.feed.last_position)
        await link.open(broker, self.around.egress)
        await self._leftovers.record(self)
        # Stored before the session can have a message, or its ids could pass for those of an earlier one.
        position = await self.store([Arrival(opening=Opening(tried_at, link.resumed))])
        link.subscribe(topics.subscribed_as(settings["topic"]), retained=settings["retained"])
        count = told_holds = 0

        def is_untold() -> bool:
            return link.subscribed.done() and told_holds != self.holds

        while self._unstored or not link.ended.done():
            await self.changed.until(lambda: self._unstored or link.ended.done() or is_untold())
            if is_untold():
                self._tried_holds = told_holds = self.holds
                if self.settings != settings:  # perhaps the password, which ending the session will need
                    settings = self.settings
                    await self._leftovers.record(self)
                await self.tell(Arrival())
            if batch := self._next_batch():
                numbered = enumerate(batch, count + 1)
                await self.store([self._arrival(message, position, number) for number, message in numbered])
                count += len(batch)
                for message in batch:
                    link.acknowledge(message)
                link.pause(self._held_bytes > _HELD_BYTES)

    def _hear(self, message: MQTTMessage) -> None:
        self._unstored.append(message)
        self._held_bytes += _size(message)
        if self._held_bytes > _HELD_BYTES:
            self._link.pause(True)
        self.changed.notify()

    def _next_batch(self) -> list[MQTTMessage]:
        batch: list[MQTTMessage] = []
        before = self._held_bytes
        while self._unstored and len(batch) < BATCH_MESSAGES and before - self._held_bytes < BATCH_BYTES:
            batch.append(self._unstored.popleft())
            self._held_bytes -= _size(batch[-1])
        return batch

    def _arrival(self, message: MQTTMessage, link: int, number: int) -> Arrival:
        ticket = Ticket(link, number, message.mid if message.qos else 0, bool(message.dup))
        labels = topics.labels(self.settings["topic"], message.topic)
        size = len(message.payload) + sum(len(each.encode()) for each in labels.values())
        if size > MESSAGE_BYTES:
            return Arrival(failure=f"a message of {size:,} bytes was skipped", ticket=ticket)
        return Arrival(bytes(message.payload), labels, ticket=ticket)


def _size(message: MQTTMessage) -> int:
    return len(message.payload) + _MESSAGE_OVERHEAD
