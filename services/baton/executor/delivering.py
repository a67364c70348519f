"""Has a courier for each sink node of the lanes that this executor owns."""

import asyncio
import time
from typing import Final

from baton.delivery.courier import Courier
from baton.delivery.depot import Depot
from baton.delivery.posts import Post, is_arriving, is_current, is_moving, routes_of
from baton.executor.metrics import DeliverySurvey
from baton.executor.services import Service
from baton.executor.surroundings import Surroundings
from baton.protocol.deliveries import DeliveryAnswer, DeliveryQuestion, Route
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted

_SURVEY_SECONDS: Final = 1.0
_RETRY_GRACE_SECONDS: Final = 0.5  # a receiver that has been failing is not waited for on leaving


class Delivering(Service):
    def __init__(self, around: Surroundings) -> None:
        super().__init__(around)
        self._depot = Depot(around.me.id, around.store, around.roster, around.egress, around.secrets)
        around.metrics.deliveries = self._depot.outcomes
        self._couriers: dict[Route, Courier] = {}  # with those that are finishing a try for a lane given up
        self._by_lane: dict[Holding, dict[Route, Courier]] = {}
        self._seen: dict[Holding, tuple[int, bool]] = {}
        self._is_needed = asyncio.Event()

    def wants(self, hosted: Hosted) -> bool:
        return is_arriving(hosted) or bool(routes_of(hosted))

    async def attend(self, hosted: Hosted, holding: Holding) -> None:
        await self.around.cursors.advanced.until(lambda: not is_arriving(hosted))
        if not (posts := [Post(route, hosted, holding) for route in routes_of(hosted)]):
            return
        of_lane = self._by_lane.setdefault(holding, {})
        for post in posts:
            courier = self._couriers.get(post.route) or Courier(post.route, self._depot)
            self._couriers[post.route] = of_lane[post.route] = courier
            courier.assign(post)
        self._is_needed.set()
        try:
            await asyncio.Future()
        finally:
            for post in posts:
                if (leaving := of_lane.pop(post.route, None)) and leaving.post is post:
                    leaving.assign(None)
            if not of_lane:
                self._by_lane.pop(holding, None)

    async def run(self) -> None:
        await self.around.store.deliveries.answer(self.around.me.id, self._answer)
        await self._is_needed.wait()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._follow_commits())
            tasks.create_task(self._follow_news())
            while True:
                await asyncio.sleep(_SURVEY_SECONDS)
                self._survey()

    async def _follow_commits(self) -> None:
        def moved() -> list[Holding]:
            return [each for each in self._by_lane if self._seen.get(each) != _standing(each)]

        while True:
            await self.around.changed.until(moved)
            for holding in moved():
                for courier in self._by_lane[holding].values():
                    courier.start_if_needed()
            self._seen = {each: _standing(each) for each in self._by_lane}

    async def _follow_news(self) -> None:
        async with self.around.store.deliveries.news() as news:
            while True:
                for entry in await news.read():
                    if courier := self._couriers.get(Route.of(entry.subject)):
                        courier.hear_news()

    def _survey(self) -> None:
        self._couriers = {route: each for route, each in self._couriers.items() if each.post or each.task}
        self._seen = {each: seen for each, seen in self._seen.items() if each in self._by_lane}
        couriers = [each for each in self._couriers.values() if each.post]
        for courier in couriers:
            courier.start_if_needed()
        busy = [each for each in couriers if each.task]
        self.around.metrics.delivery_survey = DeliverySurvey(
            delivery_backlog=sum(each.backlog for each in busy),
            delivery_lag_seconds=max((each.lag_seconds for each in busy), default=0),
            dead_letters=sum(each.ledger.letters["dead"] for each in couriers),
        )

    def _answer(self, question: DeliveryQuestion) -> DeliveryAnswer:
        if question.route:
            courier = self._couriers.get(question.route)
            return DeliveryAnswer(is_sending=bool(courier and courier.task))
        owned = filter(is_current, self.around.holdings().values())
        return DeliveryAnswer(clear_through={each.lane.id: self._spare(each, question.due) for each in owned})

    def _spare(self, holding: Holding, due: int) -> int:
        if any(map(is_moving, holding.lane.programs.values())):
            return 0
        couriers = self._by_lane.get(holding, {})
        routes = [route for hosted in holding.lane.programs.values() for route in routes_of(hosted)]
        clear = [couriers[route].spare_through(due) if route in couriers else 0 for route in routes]
        # What waits may be stored already, with its ack on the way.
        return min([due, *clear, holding.journal_position if routes and holding.outbox.waiting else due])

    async def close(self, seconds: float) -> None:
        """A try that is cut short would be repeated by the heir."""
        began = time.monotonic()
        tasks = {each.task: each for each in self._couriers.values() if each.task}
        if tasks:
            await asyncio.wait(tasks, timeout=_RETRY_GRACE_SECONDS)
        if hopeful := [task for task, each in tasks.items() if not (task.done() or each.ledger.is_failing)]:
            await asyncio.wait(hopeful, timeout=began + seconds - time.monotonic())
        for task in tasks:
            task.cancel()
        await self._depot.close()


def _standing(holding: Holding) -> tuple[int, bool]:
    return holding.journal_position, is_current(holding)
