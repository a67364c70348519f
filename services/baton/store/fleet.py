"""What executors and gateways say to each other over core NATS. None of it is stored."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from typing import Final, TypeVar

from nats.aio.msg import Msg

from baton.protocol import codec, subjects
from baton.protocol.members import SILENCE_SECONDS, Cordons, Member
from baton.protocol.reports import LaneReport, Question
from baton.store.connection import Connection
from baton.store.errors import StoreError, UnheardError

_News = TypeVar("_News", Member, Cordons)

_ANSWER_SECONDS: Final = 3.0
_log: Final = logging.getLogger(__name__)


class Fleet:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._answering: set[asyncio.Task[None]] = set()

    async def announce(self, member: Member) -> None:
        await self._tell(subjects.MEMBERS, member)

    async def hear_members(self, hear: Callable[[Member], None]) -> None:
        await self._hear(subjects.MEMBERS, Member, hear)

    async def cordon(self, hosts: Iterable[str]) -> None:
        """Cordon these hosts and no others. It must be repeated within `CORDON_SECONDS`."""
        await self._tell(subjects.CORDONS, Cordons(sorted(hosts)))

    async def hear_cordons(self, hear: Callable[[Cordons], None]) -> None:
        await self._hear(subjects.CORDONS, Cordons, hear)

    async def _tell(self, subject: str, news: Member | Cordons) -> None:
        # Not queued up while NATS is away: old news misleads.
        if self._connection.client.is_connected:
            with suppress(StoreError):
                await self._connection.send(subject, codec.encode(news))

    async def _hear(self, subject: str, kind: type[_News], hear: Callable[[_News], None]) -> None:
        async def receive(message: Msg) -> None:
            try:
                hear(codec.decode(message.data, kind))
            except codec.FormatError as error:
                _log.debug("a message on %s is ignored: %s", subject, error)

        await self._connection.listen(subject, receive)

    async def is_disconnected(self, executor: str) -> bool:
        """NATS knows as soon as a process has ended. Of one that is frozen or cut off, it does not."""
        try:
            await self._connection.request(subjects.questions(executor), b"", timeout=SILENCE_SECONDS)
        except StoreError as error:
            return isinstance(error, UnheardError) and not self._connection.others_may_be_moving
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
