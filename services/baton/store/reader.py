"""Reads a stream in order, with no message missed or repeated, through restarts and leader changes.

nats-py's ordered consumer can drop messages or start again from the first, so this keeps its own count.
"""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from types import TracebackType
from typing import Final, Self

from nats.aio.msg import Msg

from baton.protocol.entries import Entry
from baton.store.connection import Connection
from baton.store.errors import StoreError

_HEARTBEAT_SECONDS: Final = 0.5
_SILENT_BEATS: Final = 4
_LINGER_SECONDS: Final = 10  # until the server removes a consumer that no one reads
_NANOSECONDS: Final = 10**9
_log: Final = logging.getLogger(__name__)


class Reader:
    """`async with Reader(...) as reader`, then `await reader.read()`. The server waits for a slow reader."""

    def __init__(self, connection: Connection, stream: str, after: int, subject: str | None = None) -> None:
        self.pending: int | None = None  # how many were stored beyond what has arrived; None until known
        self._connection, self._stream, self._subject = connection, stream, subject
        self._position = after
        self._entries: list[Entry] = []
        self._arrived = asyncio.Event()
        self._broken = asyncio.Event()
        self._inbox = ""
        self._delivered = self._silent_beats = 0
        self._flow_control = ""

    async def __aenter__(self) -> Self:
        self._keeper = asyncio.create_task(self._keep_consumer())
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._keeper.cancel()
        await asyncio.wait([self._keeper])

    async def read(self) -> list[Entry]:
        """All that has arrived, once there is any."""
        while not self._entries:
            await self._wait()
        return await self._take()

    async def read_to_end(self) -> list[Entry]:
        """All that is stored now. The caller bounds the wait, as NATS may be down."""
        entries = await self._take()
        while self.pending != 0 or self._entries:
            if not self._entries:
                await self._wait()
            entries += await self._take()
        return entries

    async def read_through(self, position: int) -> AsyncIterator[list[Entry]]:
        """What is stored up to a position that the stream has reached."""
        while True:
            entries = await self._take()
            yield [entry for entry in entries if entry.seq <= position]
            if not self._entries:
                if self._position >= position or self.pending == 0:
                    return
                await self._wait()

    async def _wait(self) -> None:
        self._arrived.clear()
        await self._arrived.wait()

    async def _take(self) -> list[Entry]:
        if self._flow_control:
            await self._let_flow()
        entries, self._entries = self._entries, []
        return entries

    async def _let_flow(self) -> None:
        reply, self._flow_control = self._flow_control, ""
        with suppress(StoreError):  # a stalled consumer asks again with each heartbeat
            await self._connection.send(reply)

    async def _keep_consumer(self) -> None:
        while True:
            try:
                await self._consume()
            except StoreError as error:
                _log.debug("cannot read %s yet: %s", self._stream, error)
                await asyncio.sleep(0.1)

    async def _consume(self) -> None:
        """Read through one consumer, until it skips a message or falls silent."""
        connection, name = self._connection, f"baton-{secrets.token_hex(8)}"
        inbox = self._inbox = connection.client.new_inbox()
        self._delivered = self._silent_beats = 0
        self._broken.clear()

        async def receive(message: Msg) -> None:
            if self._inbox == inbox and not self._broken.is_set():
                await self._receive(message)

        stop = await connection.listen(inbox, receive)
        try:
            reconnections = connection.reconnections
            created = await connection.call(
                f"CONSUMER.CREATE.{self._stream}.{name}", stream_name=self._stream, config=self._config(name)
            )
            if (
                not self._delivered
                and not created["num_pending"]
                and not created["delivered"]["consumer_seq"]
            ):
                self.pending = 0
                self._arrived.set()
            while self._silent_beats < _SILENT_BEATS and reconnections == connection.reconnections:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_HEARTBEAT_SECONDS):
                        await self._broken.wait()
                    return
                self._silent_beats += 1
        finally:
            await stop()
            with suppress(StoreError):
                await connection.send(f"$JS.API.CONSUMER.DELETE.{self._stream}.{name}")

    def _config(self, name: str) -> dict[str, object]:
        return {
            "name": name,
            "deliver_subject": self._inbox,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._position + 1,
            "filter_subject": self._subject or "",
            "ack_policy": "none",
            "flow_control": True,
            "idle_heartbeat": int(_HEARTBEAT_SECONDS * _NANOSECONDS),
            "inactive_threshold": _LINGER_SECONDS * _NANOSECONDS,
            "mem_storage": True,
            "num_replicas": 1,
        }

    async def _receive(self, message: Msg) -> None:
        self._silent_beats = 0
        # Told apart by the reply subject, as a publisher may set any header.
        if not message.reply.startswith("$JS.ACK."):
            await self._control(message)
            return
        _, position, delivered, stamp, pending = message.reply.rsplit(".", 4)
        if int(delivered) != self._delivered + 1:
            self._broken.set()
            return
        self._delivered += 1
        self.pending = int(pending)
        if int(position) > self._position:
            self._position = int(position)
            self._entries.append(Entry(self._position, int(stamp) // 1000, message.subject, message.data))
        self._arrived.set()

    async def _control(self, message: Msg) -> None:
        headers = message.headers or {}
        if headers.get("Status") != "100" or int(headers.get("Nats-Last-Consumer", 0)) > self._delivered:
            self._broken.set()
        elif reply := message.reply or headers.get("Nats-Consumer-Stalled"):
            self._flow_control = reply
            if not self._entries:
                await self._let_flow()
        else:  # a heartbeat comes only when there is nothing to send
            self.pending = 0
            self._arrived.set()
