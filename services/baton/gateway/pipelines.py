"""Asks the stages of a program how they stand, and tells of them as of one."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from typing import Final

import msgspec

from baton.gateway.executors import Executors
from baton.protocol.catalogue import Listing
from baton.protocol.reports import LaneReport, ProgramReport, Question
from baton.store import Store

_PATIENCE_SECONDS: Final = 1.0
_RETRY_SECONDS: Final = 0.01


async def ask_stages(store: Store, executors: Executors, listing: Listing) -> dict[int, LaneReport]:
    """By lane, once each has run the feed so far and stored its outputs, or after a moment anyway."""

    async def ask(lane: int) -> tuple[int, int] | None:
        through = await store.feed.last_position()
        if answer := await executors.ask_owner(Question(lane, through, listing.team, listing.name)):
            answers[lane] = answer
        report = next((each for each in (answer and answer.programs) or () if each.uid == listing.uid), None)
        return (report.cycle, report.revision) if report else None

    answers: dict[int, LaneReport] = {}
    goal, deadline = await ask(listing.lane), time.monotonic() + _PATIENCE_SECONDS
    for lane in listing.lanes[1:]:
        while (reached := await ask(lane)) and goal and reached < goal:
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_RETRY_SECONDS)
    if listing.stages and listing.lanes[-1] in answers:  # it may have got there by a later parcel
        await ask(listing.lanes[-1])
    return answers


def as_one(names: Sequence[str], stages: Sequence[ProgramReport]) -> ProgramReport:
    """What concerns ticks and timers is the first stage's."""
    first, seqs = stages[0], Counter[str]()
    for each in stages:
        seqs |= Counter(each.seqs)
    report = msgspec.structs.replace(
        first,
        revision=min(each.revision for each in stages),
        emitted=max(each.emitted for each in stages),
        errors=sum(each.errors for each in stages),
        seqs=dict(seqs),
        errors_by_node=dict(sum((Counter(each.errors_by_node) for each in stages), Counter())),
        missed_outputs=dict(sum((Counter(each.missed_outputs) for each in stages), Counter())),
        last_error=next((each.last_error for each in stages if each.last_error), None),
    )
    for name, each in zip(names, stages, strict=True):
        if each.state == "failed":
            failure = f"in the stage '{name}', {each.pause_error}"
            return msgspec.structs.replace(report, state="failed", cause=each.cause, pause_error=failure)
    is_draining = first.state == "paused" and stages[-1].cycle < first.cycle
    is_behind = is_draining or any(each.state == "catching_up" or each.held_back for each in stages)
    return msgspec.structs.replace(report, state="catching_up") if is_behind else report
