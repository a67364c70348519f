"""Reads a stream in order, with no message missed or repeated, through restarts and leader changes.

nats-py's ordered consumer can drop messages or start again from the first, so this keeps its own count.
"""

import asyncio
import logging
import math
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import Final, Self

from baton.protocol.entries import Entry
from baton.store.connection import TIMEOUT_SECONDS, Connection, persistently
from baton.store.errors import StoreError

# A consumer lives on one server, and only silence tells that it is gone. An executor waits on its few readers
# of a whole stream, while a gateway may have thousands for single subjects.
_STREAM_HEARTBEAT_SECONDS: Final = 0.2
_SUBJECT_HEARTBEAT_SECONDS: Final = 0.5
_SILENT_BEATS: Final = 4
_CREATE_SECONDS: Final = 0.2
_RETRY_SECONDS: Final = 0.1
_LINGER_SECONDS: Final = 10  # until the server removes a consumer that no one reads
_NANOSECONDS: Final = 10**9
_log: Final = logging.getLogger(__name__)


class Reader:
    """`async with Reader(...) as reader`, then `await reader.read()`. The server waits for a slow reader."""

    def __init__(self, connection: Connection, stream: str, after: int, subject: str | None = None) -> None:
        # How many the consumer's server has beyond what has arrived; None until known. It may lag its leader.
        self.pending: int | None = None
        self._connection, self._stream, self._subject = connection, stream, subject
        self._position = after
        self._entries: list[Entry] = []
        self._arrived = asyncio.Event()
        self._taken = asyncio.Event()
        self._broken = asyncio.Event()
        self._inbox = ""
        self._delivered = self._silent_beats = 0
        self._flow_control = ""
        self._beat_seconds = _SUBJECT_HEARTBEAT_SECONDS if subject else _STREAM_HEARTBEAT_SECONDS
        self._slack = 0.0  # it grows with each consumer that is never heard from, as NATS may just be slow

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
            self._arrived.clear()
            await self._arrived.wait()
        return await self._take()

    async def read_to_end(self) -> list[Entry]:
        """All that is stored now. The caller bounds the wait, as NATS may be down."""
        end, entries = await persistently(partial(self._connection.last_position, self._stream)), []
        while True:
            self._arrived.clear()
            # Past the end too: a message may have been replaced by a later one meanwhile.
            done = self.pending == 0 and (self._position >= end or await self._is_all(math.inf))
            entries += await self._take()
            if done:
                return entries
            await self._arrived.wait()

    async def read_through(self, position: int) -> AsyncIterator[list[Entry]]:
        """What is stored up to a position that the stream has reached."""
        while True:
            self._arrived.clear()
            done = self._position >= position or (self.pending == 0 and await self._is_all(position))
            yield [entry for entry in await self._take() if entry.seq <= position]
            if done:
                return
            await self._arrived.wait()

    async def _is_all(self, through: float) -> bool:
        """Whether the leader, too, has no more up to there."""
        which = {"seq": self._position + 1, "next_by_subj": self._subject or ">"}
        following = await persistently(partial(self._connection.get, self._stream, **which))
        return following is None or following.seq > through

    async def _take(self) -> list[Entry]:
        if self._flow_control:
            await self._let_flow()
        entries, self._entries = self._entries, []
        self._taken.set()
        return entries

    async def _let_flow(self) -> None:
        reply, self._flow_control = self._flow_control, ""
        with suppress(StoreError):  # a stalled consumer asks again with each heartbeat
            await self._connection.send(reply)

    async def _keep_consumer(self) -> None:
        while True:
            while self._entries:  # each new consumer would send a slow reader more
                self._taken.clear()
                await self._taken.wait()
            try:
                await self._consume()
            except StoreError as error:
                _log.debug("cannot read %s yet: %s", self._stream, error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _consume(self) -> None:
        """Read through one consumer, until it skips a message or falls silent."""
        connection, name = self._connection, f"baton-{secrets.token_hex(8)}"
        inbox = self._inbox = connection.client.new_inbox()
        self._delivered = self._silent_beats = 0
        self._broken.clear()
        stop = await connection.consume(inbox, self)
        try:
            connection.consumers.add(self._broken)
            # A cluster may place it on a server that has just died, so the first tries are short.
            self._slack = min(self._slack + _RETRY_SECONDS, TIMEOUT_SECONDS)
            created = await connection.call_once(
                f"CONSUMER.CREATE.{self._stream}.{name}",
                _CREATE_SECONDS + self._slack,
                {"stream_name": self._stream, "config": self._config(name)},
            )
            if (
                not self._delivered
                and not created["num_pending"]
                and not created["delivered"]["consumer_seq"]
            ):
                self.pending = 0
                self._arrived.set()
            while not self._broken.is_set() and not await self._is_silent():
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._beat_seconds + self._slack):
                        await self._broken.wait()
                    return
                self._silent_beats += 1
        finally:
            connection.consumers.discard(self._broken)
            await stop()
            with suppress(StoreError):
                await connection.send(f"$JS.API.CONSUMER.DELETE.{self._stream}.{name}")

    async def _is_silent(self) -> bool:
        """Not if its heartbeats only wait behind another reader's messages."""
        return (
            self._silent_beats >= _SILENT_BEATS
            and await self._connection.has_caught_up(self._silent_beats * self._beat_seconds / 2)
            and self._silent_beats > 0
        )

    def _config(self, name: str) -> dict[str, object]:
        return {
            "name": name,
            "deliver_subject": self._inbox,
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": self._position + 1,
            "filter_subject": self._subject or "",
            "ack_policy": "none",
            "flow_control": True,
            "idle_heartbeat": int(self._beat_seconds * _NANOSECONDS),
            "inactive_threshold": _LINGER_SECONDS * _NANOSECONDS,
            "mem_storage": True,
            "num_replicas": 1,
        }

    def take(self, subject: str, reply: bytes, data: bytes) -> None:
        if self._broken.is_set():
            return
        self._silent_beats, self._slack = 0, 0.0
        try:
            position, delivered, stamp, pending = map(int, reply.rsplit(b".", 4)[1:])
        except ValueError:  # no server sent that
            return
        if delivered != self._delivered + 1:
            self._broken.set()
            return
        self._delivered, self.pending = delivered, pending
        if position > self._position:
            self._position = position
            self._entries.append(Entry(position, stamp // 1000, subject, data))
        self._arrived.set()

    async def control(self, reply: str, headers: dict[str, str]) -> None:
        if self._broken.is_set():
            return
        self._silent_beats, self._slack = 0, 0.0
        if headers.get("Status") != "100" or int(headers.get("Nats-Last-Consumer", 0)) > self._delivered:
            self._broken.set()
        elif reply := reply or headers.get("Nats-Consumer-Stalled", ""):
            self._flow_control = reply
            if not self._entries:
                await self._let_flow()
        else:  # a heartbeat comes only when there is nothing to send
            self.pending = 0
            self._arrived.set()
