"""Names the open alerts whose end some receiver would never hear."""

import asyncio
from collections.abc import Iterable
from typing import Final

from baton.gateway.tasks import off_loop
from baton.history.errors import HistoryError
from baton.history.past import Past
from baton.protocol.catalogue import Listing
from baton.runtime import running
from baton.runtime.unheard import Unheard, described, left_open
from baton.store import Store

REPLAYS_AT_ONCE: Final = 4
_PATIENCE_SECONDS: Final = 5  # a change must not wait long for a warning


async def staying_open(store: Store, listing: Listing, unheard: Iterable[Unheard]) -> list[str]:
    """It replays the program only if there is any such receiver."""
    if not (risks := await off_loop(lambda: list(unheard))):
        return []
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            program = (await (await Past.open(store, listing)).scene()).instance
    except (HistoryError, TimeoutError):
        return [described(each, "may be open, and would stay so") for each in risks]
    return await off_loop(lambda: left_open(risks, running.node_states(program.save(), program.compiled)))
