"""Warms up the new nodes of a trial, as the edit would have at that place in the feed."""

import time
from functools import partial
from typing import Final

import msgspec

from baton.compiler import Compiled
from baton.delivery.threads import off_loop
from baton.graph.faults import listed
from baton.history.errors import HistoryError
from baton.history.lookback import Archive
from baton.history.past import Past
from baton.history.understudy import ColdError
from baton.history.warm_up import WarmUp
from baton.protocol.checkpoints import Order, SavedProgram
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.warming import Warmed
from baton.runtime.warming import plan_warm_up
from baton.store import Store
from baton.store.errors import StoreError

_SECONDS: Final = 60.0


class _ArchiveThen(Archive):
    """It ends where the trial stands."""

    def __init__(self, store: Store, past: Past, position: int, program: SavedProgram | None) -> None:
        super().__init__(store, past.listing.team, past.listing)
        self._past, self._then = past, (position, program)

    async def open(self) -> tuple[int, SavedProgram | None]:
        return self._then

    async def end(self) -> int:
        return self._then[0]


async def warm_trial(
    store: Store, past: Past, hosted: Hosted | None, compiled: Compiled, order: Order
) -> tuple[Warmed | None, list[str]]:
    """With notes on the nodes that begin with less than they need."""
    plan = await off_loop(partial(plan_warm_up, hosted.instance.compiled if hosted else None, compiled))
    warmed, lacking = None, dict(plan.cold)
    if plan.warm:
        saved = await off_loop(partial(_running, hosted)) if hosted else None
        warm_up = WarmUp(_ArchiveThen(store, past, order.seq - 1, saved), plan)
        try:
            await warm_up.prepare(time.monotonic() + _SECONDS)
            waiting = msgspec.structs.replace(
                order, command=msgspec.structs.replace(order.command, warms=True)
            )
            warmed = await warm_up.finish(waiting, Entry(order.seq, order.stamp, "", b""))
            await warm_up.take_stock()
            lacking |= warm_up.short
        except StoreError:
            raise
        except Exception as error:  # the edit would start cold too, and meet the program's own fault later
            is_worded = isinstance(error, ColdError | HistoryError)
            why = str(error) if is_worded else f"the replay raised {error!r}"
            warmed, lacking = None, dict.fromkeys(plan.warm, why) | lacking
    notes = [
        f"not fully warmed up: {listed(id for id in lacking if lacking[id] == why)} ({why})"
        for why in dict.fromkeys(lacking.values())
    ]
    return warmed, notes


def _running(hosted: Hosted) -> SavedProgram:
    """So that it takes the edit at once."""
    saved = hosted.save()
    standing = msgspec.structs.replace(saved.standing, position=None, pause=None, halt=None, backlog=[])
    return msgspec.structs.replace(saved, standing=standing)
