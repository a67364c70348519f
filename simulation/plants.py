"""Bugs to plant in the real code, to show that the simulation finds them."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, Final
from unittest.mock import patch

import msgspec

from baton.executor import clock, committer
from baton.executor.checkpointing import Checkpointer
from baton.graph.times import SECOND
from baton.history.understudy import Understudy
from baton.protocol.holding import Holding
from baton.protocol.lane import Lane
from baton.protocol.rehearsal import replay
from baton.store import journal
from baton.store.errors import StoreError, UnansweredError

Plant = Callable[[], AbstractContextManager[object]]


def _instead_of(owner: object, name: str) -> Callable[[Callable[..., Any]], Plant]:
    """The bug is given the real function, and then its arguments."""

    def plant(bug: Callable[..., Any]) -> Plant:
        real = getattr(owner, name)
        return lambda: patch.object(owner, name, lambda *arguments: bug(real, *arguments))

    return plant


@_instead_of(Holding, "name_checkpoint")
def _checkpoint_ahead(real: Any, holding: Holding, snapshot: Any, ending: Any) -> None:
    real(holding, snapshot._replace(outputs=0), ending)


@_instead_of(Lane, "_fire_timers")
def _wall_clock_timer(real: Any, lane: Lane, mark: Any) -> None:
    mark.stamp = int(vars(clock)["time"].time() * SECOND)
    real(lane, mark)


@_instead_of(committer.Committer, "_recover")
async def _timeout_means_absent(real: Any, self: Any, holdings: list[Holding], error: Exception) -> None:
    """It finds where the journal ends, and sends the same outputs again."""
    if not isinstance(error, UnansweredError):
        await real(self, holdings, error)
        return
    before = [(each.outbox.waiting[:], each.outbox.stored) for each in holdings]
    await real(self, holdings, error)
    for holding, (waiting, stored) in zip(holdings, before, strict=True):
        outbox = holding.outbox
        outbox.waiting[:0], outbox.stored = [each for each in waiting if outbox.stored.covers(each)], stored


@_instead_of(Lane, "_command")
def _command_forgotten(real: Any, lane: Lane, *arguments: Any) -> None:
    real(lane, *arguments)
    lane.passed.clear()


@_instead_of(Holding, "propose")
def _halt_unrecorded(real: Any, holding: Holding, *arguments: Any) -> Any:
    holding.lane.halts.unrecorded.clear()
    commit = real(holding, *arguments)
    return commit._replace(record=msgspec.structs.replace(commit.record, halts=[]))


@_instead_of(Checkpointer, "_trim")
async def _journal_overtrimmed(real: Any, self: Checkpointer) -> None:
    """It keeps the fence, but not the record that names the checkpoints."""
    await real(self)
    await asyncio.sleep(0.2)
    with suppress(StoreError):
        await self._store.journal.trim(self._lane.id, self._holding.journal_position)


@_instead_of(Understudy, "take")
def _warm_up_a_tick_short(real: Any, understudy: Understudy, entries: Any) -> None:
    real(understudy, list(entries)[:-1])


PLANTS: Final[dict[str, Plant]] = {
    "no-fence": lambda: patch.object(journal, "EXPECT_LAST", "Ignored"),
    "checkpoint-ahead": _checkpoint_ahead,
    "wall-clock-timer": _wall_clock_timer,
    "timeout-means-absent": _timeout_means_absent,
    "command-forgotten": _command_forgotten,
    "halt-unrecorded": _halt_unrecorded,
    "outputs-only-rehearsal": lambda: patch.object(replay, "contrast", lambda *_: None),
    "journal-overtrimmed": _journal_overtrimmed,
    "warm-up-a-tick-short": _warm_up_a_tick_short,
}
