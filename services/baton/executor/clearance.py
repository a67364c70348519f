"""Asks the owners of all lanes how far the outputs may be trimmed without taking an undelivered one."""

import asyncio
from contextlib import suppress

from baton.executor.surroundings import Surroundings
from baton.protocol import codec
from baton.protocol.deliveries import DeliveryQuestion
from baton.store.errors import StoreError


async def clear_through(around: Surroundings, due: int) -> int:
    """At most `due`, which the stream has reached. Nothing is clear while a lane has no owner to answer."""
    deliveries = around.store.deliveries
    if not await deliveries.is_in_use():
        return due
    answers: list[dict[int, int]] = []

    async def ask(executor: str) -> None:
        with suppress(StoreError, codec.FormatError):
            answers.append((await deliveries.ask(executor, DeliveryQuestion(due=due))).clear_through)

    directory, _ = await around.store.catalogue.directory()
    await asyncio.gather(*map(ask, [around.me.id, *around.roster.peers()]))
    if directory.lanes.keys() - {lane for answer in answers for lane in answer}:
        return 0
    return min([due, *(position for answer in answers for position in answer.values())])
