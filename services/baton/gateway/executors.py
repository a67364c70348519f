"""The executors, as their heartbeats show them, and what they say of their lanes."""

import asyncio
import time
from contextlib import suppress
from typing import Final

from baton.protocol.members import HEARTBEAT_SECONDS, SILENCE_SECONDS, Member, owners
from baton.protocol.reports import LaneReport, Question
from baton.store import Store
from baton.store.errors import StoreError

_LISTEN_SECONDS: Final = 2.5 * HEARTBEAT_SECONDS
_PATIENCE_SECONDS: Final = 2 * SILENCE_SECONDS  # enough for a dead owner's lane to be claimed
_RETRY_SECONDS: Final = 0.02


def can_run(members: list[Member], lane: int) -> bool:
    """Whether the lane has an owner, or may get one with no help from an operator."""
    return any(
        lane in each.lanes
        or not (each.draining or each.misfit or each.rehearsal.against or lane in each.troubles)
        for each in members
    )


class Executors:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._heard: dict[str, tuple[Member, float]] = {}
        self._listening_since = time.monotonic()

    async def listen(self) -> None:
        await self._store.fleet.hear_members(self._hear)
        self.listen_afresh()

    def listen_afresh(self) -> None:
        """Heartbeats may have been missed, so silence means nothing for a moment."""
        self._listening_since = time.monotonic()

    def _hear(self, member: Member) -> None:
        if member.left:
            self._heard.pop(member.id, None)
        else:
            self._heard[member.id] = member, time.monotonic()

    async def alive(self) -> list[Member]:
        await asyncio.sleep(max(0, self._listening_since + _LISTEN_SECONDS - time.monotonic()))
        since = time.monotonic() - SILENCE_SECONDS
        self._heard = {id: heard for id, heard in self._heard.items() if heard[1] > since}
        return [member for member, _ in self._heard.values()]

    async def ask_owner(self, question: Question) -> LaneReport | None:
        """None if no executor can run the lane, or if it finds no owner within a moment."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while can_run(members := await self.alive(), question.lane):
            if owner := owners(members).get(question.lane):
                with suppress(StoreError):
                    report = await self._store.fleet.ask(owner.id, question)
                    if report.programs is not None:
                        return report
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_RETRY_SECONDS)
        return None
