"""Carries a stage's parcels into the feed for the next stage, and its receipts for the one before."""

import asyncio
from functools import partial
from typing import Final

from baton.executor.services import Service
from baton.protocol import subjects
from baton.protocol.checkpoints import Standing
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.links import WINDOW, Link, Parcel, Receipt
from baton.store.connection import persistently

_RECEIPT_NUMBERS: Final = WINDOW // 16
_RECEIPT_SECONDS: Final = 1.0  # for fewer


class Relay(Service):
    """It remembers nothing: after a hand-over or an edit it sends again all that has no receipt."""

    def wants(self, hosted: Hosted) -> bool:
        return hosted.standing.link is not None

    async def attend(self, hosted: Hosted, holding: Holding) -> None:
        link = hosted.standing.link
        assert link
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._send_parcels(hosted.standing, link, holding))
            if link.upstream is not None:
                tasks.create_task(
                    self._send_receipts(hosted.standing, link, subjects.receipts(link.upstream))
                )

    async def _send_parcels(self, standing: Standing, link: Link, holding: Holding) -> None:
        """One at a time, so that none is stored before an earlier one."""
        until, feed, outbox = self.around.cursors.advanced.until, self.around.store.feed, holding.outbox
        subject, sent, resumes = subjects.parcels(standing.uid, link.stage + 1), 0, link.resumes

        def start() -> int:
            return max(link.confirmed, sent if link.resumes == resumes else 0)

        def has_more() -> bool:
            return link.made > start() and holding.owned and not holding.spoiled

        # If it was the last stage, the next goes on from the `seq`s that its last outputs get.
        await until(lambda: has_more() and all(each.uid != standing.uid for each in outbox.waiting))
        while True:
            await until(has_more)
            if pieces := link.to_send(start()):
                sent, resumes = pieces[-1][0], link.resumes
                parcel = Parcel(pieces, {} if link.confirmed else holding.seqs_of(standing))
                await persistently(partial(feed.relay, subject, parcel))

    async def _send_receipts(self, standing: Standing, link: Link, subject: str) -> None:
        until, told = self.around.cursors.advanced.until, 0
        while True:
            await until(lambda: link.taken > told)
            await until(lambda: link.taken >= told + _RECEIPT_NUMBERS, _RECEIPT_SECONDS)
            receipt = Receipt(standing.team, standing.name, standing.uid, told := link.taken)
            await persistently(partial(self.around.store.feed.relay, subject, receipt))
