"""What executors and gateways say to each other over core NATS. None of it is stored."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Final

from nats.aio.msg import Msg

from baton.protocol import codec, subjects
from baton.protocol.members import SILENCE_SECONDS, Member
from baton.protocol.reports import LaneReport, Question
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnheardError

_ANSWER_SECONDS: Final = 3.0
_log: Final = logging.getLogger(__name__)


class Fleet:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._answering: set[asyncio.Task[None]] = set()

    async def announce(self, member: Member) -> None:
        # Not queued up while NATS is away: an old heartbeat misleads.
        if self._connection.client.is_connected:
            with suppress(StoreError):
                await self._connection.send(subjects.MEMBERS, codec.encode(member))

    async def hear_members(self, hear: Callable[[Member], None]) -> None:
        async def receive(message: Msg) -> None:
            try:
                hear(codec.decode(message.data, Member))
            except codec.FormatError as error:
                _log.debug("a heartbeat is ignored: %s", error)

        await self._connection.listen(subjects.MEMBERS, receive)

    async def is_disconnected(self, executor: str) -> bool:
        """NATS knows as soon as a process has ended. Of one that is frozen or cut off, it does not."""
        try:
            await self._connection.request(subjects.questions(executor), b"", timeout=SILENCE_SECONDS)
        except StoreError as error:
            return isinstance(error, UnheardError)
        return False

    async def ask(self, executor: str, question: Question) -> LaneReport:
        subject = subjects.questions(executor)
        reply = await self._connection.request(
            subject, codec.encode(question, self._connection.format), timeout=_ANSWER_SECONDS
        )
        return codec.decode(reply, LaneReport)

    async def answer(self, executor: str, report: Callable[[Question], Awaitable[LaneReport]]) -> None:
        async def reply(message: Msg) -> None:
            with suppress(StoreError, codec.FormatError):
                data = message.data
                if data:  # else it only asks whether anyone is here
                    data = codec.encode(await report(codec.decode(data, Question)), self._connection.format)
                await self._connection.send(message.reply, data)

        async def receive(message: Msg) -> None:
            task = asyncio.create_task(reply(message))  # one question may wait; the next must not
            self._answering.add(task)
            task.add_done_callback(self._answering.discard)

        await self._connection.listen(subjects.questions(executor), receive)
