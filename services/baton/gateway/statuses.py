"""Tells how programs stand, from the catalogue and from the executors."""

import asyncio
from collections.abc import Sequence
from typing import Final

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from baton.gateway.executors import Executors, can_run
from baton.gateway.lag import add_lag
from baton.gateway.listings import Listings
from baton.gateway.pipelines import as_one, ask_stages
from baton.graph.times import LATEST, SECOND
from baton.protocol.catalogue import Listing
from baton.protocol.members import Member
from baton.protocol.reports import LaneReport, ProgramReport, Question, SourceReport
from baton.protocol.retention import Extent
from baton.store import Store
from baton.v1 import baton_pb2 as pb

_STATES: Final = {
    "running": pb.STATE_RUNNING,
    "catching_up": pb.STATE_CATCHING_UP,
    "paused": pb.STATE_PAUSED,
    "failed": pb.STATE_FAILED,
}
_CAUSES: Final = {"node_error": pb.CAUSE_NODE_ERROR, "halted": pb.CAUSE_HALTED, "damaged": pb.CAUSE_DAMAGED}


def timestamp(micros: int | None) -> Timestamp | None:
    if micros is None:
        return None
    seconds, fraction = divmod(min(micros, LATEST), SECOND)  # a timer may be due past the year 9999
    return Timestamp(seconds=seconds, nanos=1000 * fraction)


class Statuses:
    def __init__(self, store: Store, listings: Listings, executors: Executors) -> None:
        self._store, self._listings, self._executors = store, listings, executors

    async def program(self, name: str) -> pb.Program:
        listing, feed = await self._listings.require(name), await self._store.feed.extent()
        owned = await ask_stages(self._store, self._executors, listing)
        (program,) = await self._programs([listing], feed, owned, in_full=True)
        program.details.definition_json = msgspec.json.encode(listing.definition).decode()
        return program

    async def programs(self) -> list[pb.Program]:
        listings, feed = await self._listings.all(), await self._store.feed.extent()
        lanes = {lane for listing in listings for lane in listing.lanes}
        questions = [Question(lane, feed.last, self._listings.team) for lane in lanes]
        answers = await asyncio.gather(*map(self._executors.ask_owner, questions))
        owned = {asked.lane: answer for asked, answer in zip(questions, answers, strict=True) if answer}
        return await self._programs(listings, feed, owned, in_full=False)

    async def _programs(
        self, listings: list[Listing], feed: Extent, owned: dict[int, LaneReport], *, in_full: bool
    ) -> list[pb.Program]:
        reports = {(id, each.uid): each for id, lane in owned.items() for each in lane.programs or ()}
        members = await self._executors.alive()
        programs = []
        for listing in listings:
            program = pb.Program(
                name=listing.name,
                uid=listing.uid,
                revision=listing.revision,
                state=_unreported(members, listing.lanes),
                pause_requested=listing.paused,
                lane=listing.lane,
            )
            found = [each for lane in listing.lanes if (each := reports.get((lane, listing.uid)))]
            if len(found) == len(listing.lanes):
                report = as_one(list(listing.stages), found) if listing.stages else found[0]
                program.MergeFrom(_reported(owned[listing.lane].executor, report, in_full=in_full))
            for name, lane in listing.stages.items():
                stage = pb.Stage(name=name, lane=lane, state=_unreported(members, [lane]))
                if its := reports.get((lane, listing.uid)):
                    stage.MergeFrom(_stage(owned[lane].executor, its, program.stages[-1:]))
                program.stages.append(stage)
            programs.append(program)
        await add_lag(self._store, feed, programs, owned)
        return programs


def _unreported(members: list[Member], lanes: list[int]) -> pb.State.ValueType:
    return pb.STATE_PENDING if all(can_run(members, lane) for lane in lanes) else pb.STATE_NO_EXECUTOR


def _stage(executor: str, report: ProgramReport, before: Sequence[pb.Stage]) -> pb.Stage:
    return pb.Stage(
        state=_STATES[report.state],
        executor=executor,
        cycle=report.cycle if report.cycle >= 0 else None,
        backlog=sum(max(0, each.cycle - report.cycle) for each in before if each.HasField("cycle")),
        held_back=report.held_back,
    )


def _reported(executor: str, report: ProgramReport, *, in_full: bool) -> pb.Program:
    return pb.Program(
        state=_STATES[report.state],
        executor=executor,
        running_revision=report.revision,
        cycle=report.cycle if report.cycle >= 0 else None,
        time=timestamp(report.clock),
        waiting_for=report.waiting_for,
        emitted=report.emitted,
        errors=report.errors,
        bad_messages=report.bad_messages,
        lost_messages=report.lost_messages,
        sources=map(_source, report.sources),
        keys=pb.Keys(**report.keys._asdict()) if report.keys else None,
        details=_details(report) if in_full else None,
    )


def _source(report: SourceReport) -> pb.Source:
    fields = msgspec.structs.asdict(report)
    fields["failing_since"] = timestamp(report.failing_since)
    return pb.Source(**fields)


def _details(report: ProgramReport) -> pb.Details:
    return pb.Details(
        next_timer=timestamp(report.next_timer),
        stale=report.stale,
        seqs=report.seqs,
        errors_by_node=report.errors_by_node,
        missed_outputs=report.missed_outputs,
        last_error=report.last_error,
        last_bad_message=report.last_bad_message,
        failure=report.pause_error,
        cause=_CAUSES[report.cause] if report.cause else None,
        awaits_warm_up=report.awaits_warm_up,
        missed_warm_up=report.missed_warm_up,
        table_json=msgspec.json.encode(report.table).decode() if report.table else None,
    )
