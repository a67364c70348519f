"""Carries a stage's parcels into the feed for the next stage, and its receipts for the one before."""

import asyncio
from functools import partial
from typing import Final

from baton.executor.services import Service
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.passing import Stage
from baton.protocol.relaying import Parcels, Receipts
from baton.store.connection import persistently

_RECEIPT_SECONDS: Final = 1.0  # unless one is urgent


class Relay(Service):
    def wants(self, hosted: Hosted) -> bool:
        return isinstance(hosted, Stage)

    async def attend(self, hosted: Hosted, holding: Holding) -> None:
        assert isinstance(hosted, Stage)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_parcels(Parcels(hosted, holding), holding))
            if hosted.link.upstream is not None:
                tasks.create_task(self._send_receipts(Receipts(hosted)))

    async def _send_parcels(self, parcels: Parcels, holding: Holding) -> None:
        while True:
            await self.around.cursors.advanced.until(lambda: parcels.unknown_halts or parcels.is_due())
            if halts := parcels.unknown_halts:
                await self._prove_ownership(holding)
                parcels.vouched = halts
            for parcel in parcels.take() if parcels.is_due() else ():
                await persistently(partial(self.around.store.feed.relay, parcels.subject, parcel))

    async def _prove_ownership(self, holding: Holding) -> None:
        """By two commits, as the first may have been stored before now."""
        for _ in range(2):
            holding.record_wanted = True
            self.around.progressed()
            await self.around.cursors.advanced.until(lambda: holding.owned and not holding.record_wanted)

    async def _send_receipts(self, receipts: Receipts) -> None:
        until = self.around.cursors.advanced.until
        while True:
            await until(receipts.is_due)
            await until(receipts.is_urgent, _RECEIPT_SECONDS)
            await persistently(partial(self.around.store.feed.relay, receipts.subject, receipts.take()))
