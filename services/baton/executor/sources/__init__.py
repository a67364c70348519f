"""Fills the sources of the programs that this executor owns. The rest of the folder loads on first use."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Final

from baton.executor.services import Service
from baton.executor.surroundings import Surroundings
from baton.graph.kinds import Settings
from baton.nodes.external import ExternalKind, SourceKind
from baton.protocol.codec import FormatError
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.sources import subject_read
from baton.store.connection import persistently
from baton.store.errors import StoreError

if TYPE_CHECKING:
    from baton.executor.sources.leftovers import Leftovers
    from baton.executor.sources.polling import Fetcher
    from baton.executor.sources.workers import Worker

_ROUND_SECONDS: Final = 0.5
_LEAVING_SECONDS: Final = 3.0


class Sources(Service):
    def __init__(self, around: Surroundings) -> None:
        super().__init__(around)
        self._workers: dict[str, Worker] = {}  # by subject
        self._fetcher: Fetcher | None = None
        self._leftovers: Leftovers | None = None

    def wants(self, hosted: Hosted) -> bool:
        return hosted.takes_ticks and any(_sources_of(hosted))

    async def attend(self, hosted: Hosted, holding: Holding) -> None:
        # Until its lane has caught up, this may be a past revision, and its slots may be filled already.
        position = await persistently(self.around.store.feed.last_position)
        await self.around.cursors.advanced.until(lambda: holding.lane.position >= position)
        sources = {subject: (kind, settings) for subject, kind, settings in _sources_of(hosted)}
        workers = [self._worker(subject, kind) for subject, (kind, _) in sources.items()]
        try:
            for worker, (_, settings) in zip(workers, sources.values(), strict=True):
                worker.hold(settings, hosted, holding)
            await asyncio.Future()
        finally:
            for worker in workers:
                worker.release()

    def _worker(self, subject: str, kind: SourceKind) -> "Worker":
        """One outlasts an edit that leaves its source alone."""
        if (worker := self._workers.get(subject)) and worker.is_working:
            return worker
        if isinstance(kind, ExternalKind):
            from baton.executor.sources.polling import Fetcher, Poller

            self._fetcher = self._fetcher or Fetcher(self.around.egress)
            worker = Poller(self.around, subject, kind, self._fetcher)
        else:
            from baton.executor.sources.subscribing import Subscriber

            worker = Subscriber(self.around, subject, kind, self._tidier())
        self._workers[subject] = worker
        return worker

    def _tidier(self) -> "Leftovers":
        from baton.executor.sources.leftovers import Leftovers

        self._leftovers = self._leftovers or Leftovers(self.around, self._workers)
        return self._leftovers

    async def run(self) -> None:
        caught_up: dict[int, Holding] = {}
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            for subject in [subject for subject, each in self._workers.items() if not each.is_working]:
                del self._workers[subject]
            working = self._workers.values()
            self.around.metrics.failing_sources = sum(each.is_held and each.is_failing for each in working)
            owned = {lane: holding for lane, holding in self.around.holdings().items() if holding.owned}
            caught_up = {lane: holding for lane, holding in owned.items() if caught_up.get(lane) is holding}
            if new := {lane: holding for lane, holding in owned.items() if lane not in caught_up}:
                with suppress(StoreError, FormatError):  # until the next round
                    caught_up |= await self._look_at(new)
            if self._leftovers:
                self._leftovers.tidy(caught_up)

    async def _look_at(self, lanes: dict[int, Holding]) -> dict[int, Holding]:
        """Find the sessions that earlier owners opened, for those of the lanes that have caught up."""
        feed = self.around.store.feed
        position = await feed.last_position()

        def caught_up() -> dict[int, Holding]:
            return {lane: holding for lane, holding in lanes.items() if holding.lane.position >= position}

        await self.around.cursors.advanced.until(lambda: len(caught_up()) == len(lanes), _ROUND_SECONDS)
        for session in await feed.sessions.of(found := caught_up()):
            self._tidier().note(session)
        return found

    async def close(self, seconds: float) -> None:
        has_heirs = any(peer.takes_lanes for peer in self.around.roster.peers().values())
        working = [each.task for each in self._workers.values() if each.task]
        if working and has_heirs:
            await asyncio.wait(working, timeout=min(seconds, _LEAVING_SECONDS))
        for task in working:
            task.cancel()
        if self._leftovers:
            self._leftovers.stop()
        if self._fetcher:
            await self._fetcher.close()


def _sources_of(hosted: Hosted) -> Iterator[tuple[str, SourceKind, Settings]]:
    standing = hosted.standing
    for node in hosted.instance.compiled.program.nodes.values():
        if isinstance(kind := node.outline.kind, SourceKind):
            yield subject_read(standing.team, standing.uid, node.settings["subject"]), kind, node.settings
