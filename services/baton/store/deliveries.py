"""`BATON_DELIVERY`: each route's progress and letters."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from nats.aio.msg import Msg

from baton.protocol import codec
from baton.protocol.deliveries import (
    IN_USE,
    DeliveryAnswer,
    DeliveryQuestion,
    Letter,
    Progress,
    Route,
    Shelf,
)
from baton.protocol.subjects import DELIVERY_STREAM as STREAM
from baton.store.catalogue import Versioned
from baton.store.connection import Connection
from baton.store.errors import StoreError
from baton.store.reader import Reader
from baton.store.span import Span

_ANSWER_SECONDS: Final = 1.0


class Deliveries:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._is_in_use = False

    async def is_in_use(self) -> bool:
        """Whether the fleet has ever had a program with a sink."""
        self._is_in_use = self._is_in_use or bool(await self._connection.get(STREAM, last_by_subj=IN_USE))
        return self._is_in_use

    async def note_use(self) -> None:
        await self._connection.append(IN_USE, b"")

    async def size(self) -> int:
        return (await Span(self._connection, STREAM).extent()).size

    async def progress(self, route: Route) -> Versioned[Progress]:
        entry = await self._connection.get(STREAM, last_by_subj=route.subject("progress"))
        return Versioned(codec.decode(entry.data, Progress), entry.seq) if entry else Versioned(Progress(), 0)

    async def put_progress(self, route: Route, progress: Progress, after: int) -> int:
        data = codec.encode(progress, self._connection.format)
        return await self._connection.append(route.subject("progress"), data, after=after)

    async def routes(self, among: Route) -> list[Route]:
        """Those that have any progress."""
        return sorted(map(Route.of, await self._connection.subjects(STREAM, among.subject("progress"))))

    async def with_anything(self, among: Route) -> set[Route]:
        """A courier's first write is its progress, but its last may be a letter."""
        dead, queued = await self.seqs(among, "dead"), await self.seqs(among, "queued")
        return {*await self.routes(among), *(route for route, _ in dead + queued)}

    async def forget(self, among: Route) -> None:
        await self._purge(among.subject("*", "*"))

    async def seqs(self, among: Route, shelf: Shelf) -> list[tuple[Route, int]]:
        """Of the letters, in order."""
        found = await self._connection.subjects(STREAM, among.subject(shelf, "*"))
        return sorted((Route.of(each), int(each.rpartition(".")[2])) for each in found)

    async def counts(self, route: Route) -> Counter[Shelf]:
        shelves: tuple[Shelf, ...] = ("dead", "queued")
        subjects = self._connection.subjects
        return Counter({each: len(await subjects(STREAM, route.subject(each, "*"))) for each in shelves})

    async def letter(self, route: Route, shelf: Shelf, seq: int | str = "*") -> Versioned[Letter] | None:
        """With no `seq`, the one that was shelved first."""
        entry = await self._connection.get(STREAM, seq=1, next_by_subj=route.subject(shelf, seq))
        return Versioned(codec.decode(entry.data, Letter), entry.seq) if entry else None

    async def shelve(self, route: Route, shelf: Shelf, letter: Letter) -> None:
        data = codec.encode(letter, self._connection.format)
        await self._connection.append(route.subject(shelf, letter.seq), data)

    async def unshelve(self, route: Route, shelf: Shelf, letter: Versioned[Letter]) -> None:
        """Not a later copy of it, which may have been shelved meanwhile."""
        await self._purge(route.subject(shelf, letter.value.seq), seq=letter.version + 1)

    async def drop(self, route: Route, shelf: Shelf, seq: int | str = "*") -> None:
        await self._purge(route.subject(shelf, seq))

    async def _purge(self, subject: str, **before: int) -> None:
        """Also during a backup, which copies this stream message by message."""
        await self._connection.call(f"STREAM.PURGE.{STREAM}", filter=subject, **before)

    async def tell_news(self, route: Route) -> None:
        """That a gateway has changed its letters."""
        await self._connection.append(route.subject("news"), b"")

    def news(self) -> Reader:
        return Reader(self._connection, STREAM, 0, Route().subject("news"))

    async def ask(self, executor: str, question: DeliveryQuestion) -> DeliveryAnswer:
        data = codec.encode(question, self._connection.format)
        reply = await self._connection.request(_questions(executor), data, timeout=_ANSWER_SECONDS)
        return codec.decode(reply, DeliveryAnswer)

    async def answer(self, executor: str, answer: Callable[[DeliveryQuestion], DeliveryAnswer]) -> None:
        async def reply(message: Msg) -> None:
            with suppress(StoreError, codec.FormatError):
                given = answer(codec.decode(message.data, DeliveryQuestion))
                await self._connection.send(message.reply, codec.encode(given, self._connection.format))

        await self._connection.listen(_questions(executor), reply)


def _questions(executor: str) -> str:
    return f"baton.fleet.delivery.{executor}"
