"""Answers a gateway's questions about a lane's programs."""

from collections.abc import Mapping
from typing import Final

from baton.executor.keeper import Keeper
from baton.executor.surroundings import Surroundings
from baton.protocol.holding import Holding
from baton.protocol.reporting import brief_report, full_report
from baton.protocol.reports import LaneReport, Question

_PATIENCE_SECONDS: Final = 1.0


async def report_on(keepers: Mapping[int, Keeper], around: Surroundings, question: Question) -> LaneReport:
    def owned() -> Holding | None:
        keeper = keepers.get(question.lane)
        return keeper.holding if keeper and keeper.holding and keeper.holding.owned else None

    def is_current() -> bool:
        """So that a status asked after a tick or a change shows it, and counts its outputs."""
        holding = owned()
        if holding is None:
            return True
        waiting = holding.outbox.waiting
        return holding.lane.position >= question.through and not (
            waiting and waiting[0].mark[0] <= question.through
        )

    await around.cursors.advanced.until(is_current, _PATIENCE_SECONDS)
    holding = owned()
    if holding is None:
        return LaneReport(around.me.id, 0, None)
    programs = [hosted for hosted in holding.lane.programs.values() if hosted.standing.team == question.team]
    if question.name is None:
        reports = [brief_report(hosted, holding) for hosted in programs]
    else:
        reports = [
            full_report(hosted, holding) for hosted in programs if hosted.standing.name == question.name
        ]
    return LaneReport(around.me.id, holding.lane.position, reports, is_current())
