"""Tells how programs stand, from the catalogue and from the executors."""

import asyncio
from typing import Final

import msgspec
from google.protobuf.timestamp_pb2 import Timestamp

from baton.gateway.executors import Executors, can_run
from baton.gateway.lag import add_lag
from baton.gateway.listings import Listings
from baton.graph.times import LATEST, SECOND
from baton.protocol.catalogue import Listing
from baton.protocol.reports import ProgramReport, Question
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
        listing = await self._listings.require(name)
        (program,) = await self._programs([listing], name)
        program.details.definition_json = msgspec.json.encode(listing.definition).decode()
        return program

    async def programs(self) -> list[pb.Program]:
        return await self._programs(await self._listings.all(), None)

    async def _programs(self, listings: list[Listing], in_full: str | None) -> list[pb.Program]:
        feed, team = await self._store.feed.extent(), self._listings.team
        questions = [Question(lane, feed.last, team, in_full) for lane in {each.lane for each in listings}]
        answers = await asyncio.gather(*map(self._executors.ask_owner, questions))
        owned = {asked.lane: answer for asked, answer in zip(questions, answers, strict=True) if answer}
        reports = {each.uid: (lane.executor, each) for lane in owned.values() for each in lane.programs or ()}
        members = await self._executors.alive()
        programs = []
        for listing in listings:
            program = pb.Program(
                name=listing.name,
                uid=listing.uid,
                revision=listing.revision,
                state=pb.STATE_PENDING if can_run(members, listing.lane) else pb.STATE_NO_EXECUTOR,
                pause_requested=listing.paused,
                lane=listing.lane,
            )
            if listing.uid in reports:
                program.MergeFrom(_reported(*reports[listing.uid], in_full=in_full is not None))
            programs.append(program)
        await add_lag(self._store, feed, programs, owned)
        return programs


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
        details=_details(report) if in_full else None,
    )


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
        table_json=msgspec.json.encode(report.table).decode() if report.table else None,
    )
