"""Background work for the programs of the lanes that an executor owns, such as fetching and delivering."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from typing import Final, NamedTuple

from baton.executor.surroundings import Surroundings
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted

_RETRY_SECONDS: Final = 1.0

_log: Final = logging.getLogger(__name__)


class Service:
    """An executor makes one of each. For a moment two executors may attend one program: this is no fence."""

    def __init__(self, around: Surroundings) -> None:
        self.around = around

    def wants(self, hosted: Hosted) -> bool:
        """Asked once for each revision of each program, so it must be quick."""
        raise NotImplementedError

    async def attend(self, hosted: Hosted, holding: Holding) -> None:
        """Cancelled when the program is edited or removed, or the lane is given up or loaded again.

        It goes on through a pause, which `hosted.standing` tells. After an exception it is called again.
        """
        raise NotImplementedError

    async def run(self) -> None:
        """Work for no one program. Cancelled after `close`."""

    async def close(self, seconds: float) -> None:
        """The executor has given up its lanes, and waits about so long at most before it leaves."""


class _Visit(NamedTuple):
    revision: int
    tasks: list[asyncio.Task[None]]


class Services:
    def __init__(self, makers: Iterable[Callable[[Surroundings], Service]], around: Surroundings) -> None:
        self.all = [make(around) for make in makers]
        self._tasks = around.tasks
        self._visits: dict[Holding, dict[Hosted, _Visit]] = {}
        self._reviewed: dict[Holding, tuple[int, int]] = {}

    def review(self, holdings: Mapping[int, Holding]) -> None:
        """Looks at a lane's programs only if they have changed."""
        owned = dict.fromkeys(holding for holding in holdings.values() if holding.owned)
        for holding in [each for each in self._visits if each not in owned]:
            _end(self._visits.pop(holding).values())
            del self._reviewed[holding]
        for holding in owned:
            changes = holding.lane.revisions.taken, len(holding.lane.programs)
            if changes != self._reviewed.get(holding):
                self._reviewed[holding] = changes
                self._review_lane(holding)

    def _review_lane(self, holding: Holding) -> None:
        before, programs = self._visits.get(holding, {}), holding.lane.programs.values()
        visits = self._visits[holding] = {
            hosted: before.pop(hosted)
            for hosted in programs
            if hosted in before and before[hosted].revision == hosted.standing.revision
        }
        _end(before.values())  # first, so that their clean-up runs before the new ones start
        for hosted in programs:
            if hosted not in visits:
                work = (_attend(each, hosted, holding) for each in self.all if each.wants(hosted))
                visits[hosted] = _Visit(hosted.standing.revision, list(map(self._tasks.create_task, work)))

    async def close(self, seconds: float) -> None:
        self.review({})
        for service in self.all:
            await service.close(seconds)


def _end(visits: Iterable[_Visit]) -> None:
    for visit in visits:
        for task in visit.tasks:
            task.cancel()


async def _attend(service: Service, hosted: Hosted, holding: Holding) -> None:
    while True:
        try:
            return await service.attend(hosted, holding)
        except Exception:  # one program's trouble must not end the executor
            _log.exception("%s cannot attend %s", type(service).__name__, hosted.standing.name)
            await asyncio.sleep(_RETRY_SECONDS)
