"""Has the lanes' programs leave their waypoints. Each lane's `Checkpointer` stores them."""

import asyncio
from collections.abc import Mapping
from typing import Final

from baton.executor.keeper import Keeper
from baton.executor.pacing import Pace
from baton.executor.surroundings import Surroundings

_LOOK_SECONDS: Final = 0.02  # in a burst, a replay may be longer by about this


async def leave_waypoints(keepers: Mapping[int, Keeper], around: Surroundings) -> None:
    """Until cancelled. Shadows too, as one may catch up on much before it owns its lane."""
    pace = Pace()
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        pace.restart()
        for runner in [each.runner for each in keepers.values() if each.runner]:
            holding, trailing = runner.holding, runner.trailing
            if holding.spoiled or not trailing.is_worth_a_look():
                continue
            if not holding.owned:
                trailing.forget_through(holding.series[-1].position)
            for _ in trailing.look(around.store.format, holding.series[-1].size):
                if pace.is_due():
                    await pace.rest()
