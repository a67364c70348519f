"""Tells how a hosted program stands."""

from typing import Final

import msgspec

from baton.graph.times import NEVER
from baton.protocol import codec
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.reports import Cause, ProgramReport, SourceReport, State
from baton.runtime.instance import UNSTARTED
from baton.runtime.keys import Keyed

_BRIEF_NAMES: Final = 8
_MOST_BYTES: Final = 900_000  # a report is one NATS message


def brief_report(hosted: Hosted, holding: Holding) -> ProgramReport:
    standing, instance = hosted.standing, hosted.instance
    return ProgramReport(
        standing.name,
        standing.uid,
        standing.revision,
        _state(hosted),
        instance.cycle,
        None if instance.clock == UNSTARTED else instance.clock,
        instance.awaited()[:_BRIEF_NAMES],
        sum(holding.seqs_of(standing).values()),
        sum(instance.failures.values()),
        standing.bad_messages,
        standing.lost_messages,
        0 if standing.position is None else holding.lane.position - standing.position,
        sources=[each for each in _sources(hosted) if each.failing_since][:_BRIEF_NAMES],
        keys=instance.census() if isinstance(instance, Keyed) else None,
        held_back=bool(standing.link and standing.link.waits),
    )


def full_report(hosted: Hosted, holding: Holding) -> ProgramReport:
    standing, instance = hosted.standing, hosted.instance
    report = msgspec.structs.replace(
        brief_report(hosted, holding),
        waiting_for=instance.awaited(),
        sources=_sources(hosted),
        next_timer=None if (due := instance.next_due()) == NEVER else due,
        stale=instance.stale(),
        seqs=holding.seqs_of(standing),
        errors_by_node=instance.failures,
        missed_outputs=instance.missed,
        last_error=str(standing.last_error) if standing.last_error else None,
        last_bad_message=standing.last_bad_message,
        pause_error=standing.halt.reason if standing.halt else standing.pause and standing.pause.error,
        cause=_cause(hosted),
        awaits_warm_up=hosted.awaits_warm_up,
        missed_warm_up=standing.cold_revision == standing.revision,
        table=standing.pause.table if standing.pause else {},
    )
    return report if len(codec.encode(report)) < _MOST_BYTES else msgspec.structs.replace(report, table={})


def _sources(hosted: Hosted) -> list[SourceReport]:
    return [
        SourceReport(
            [node for node, *_ in readers], it.received, it.failures, it.last_failure, it.failing_since
        )
        for subject, it in hosted.standing.sources.items()
        if (readers := hosted.feeds.get(subject))
    ]


def _cause(hosted: Hosted) -> Cause | None:
    if hosted.standing.halt:
        return "damaged" if hosted.damaged else "halted"
    return "node_error" if (pause := hosted.standing.pause) and pause.error else None


def _state(hosted: Hosted) -> State:
    if _cause(hosted):
        return "failed"
    if hosted.standing.pause:
        return "paused"
    return "catching_up" if hosted.catching_up or hosted.awaits_warm_up else "running"
