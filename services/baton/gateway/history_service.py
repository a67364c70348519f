"""The methods of `baton.v1.HistoryService`."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final

import msgspec

from baton.compiler import compile_program
from baton.gateway.choices import key_of, micros, moment_of, past_of, step_of, table_message
from baton.gateway.refusals import Context, invalid
from baton.gateway.service import Service
from baton.gateway.tasks import off_loop
from baton.gateway.traces import step_number
from baton.graph.faults import ProgramError, printable
from baton.graph.times import NEVER
from baton.history import searching
from baton.history.conditions import ConditionError
from baton.history.errors import NotRetainedError
from baton.history.past import Past
from baton.history.slices import in_slice
from baton.history.summaries import Query, Summary
from baton.protocol.build import build_digest
from baton.runtime.moments import Moment
from baton.runtime.tracing import trace
from baton.store import Store
from baton.v1 import history_pb2 as pb
from baton.v1.history_pb2_grpc import HistoryServiceServicer

_RESPONSE_BYTES: Final = 2**20
_PROGRESS_SECONDS: Final = 0.5
_MOST_SHOWN: Final = 100


class HistoryService(HistoryServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self._store, self._main = store, main
        build_digest()  # before its files may be replaced

    async def GetTable(self, request: pb.GetTableRequest, context: Context) -> pb.GetTableResponse:
        work = partial(self._table, request.choice)
        return pb.GetTableResponse(table=await self._main.repeating(request, context, work))

    async def _table(self, choice: pb.CycleChoice) -> pb.Table:
        past = await past_of(self._store, self._main.listings, choice.name, choice.uid)
        try:
            moment = await moment_of(past, choice)
        except NotRetainedError:
            if (
                choice.WhichOneof("which")
                or step_of(choice) is not None
                or not (held := await held_table(past, choice))
            ):
                raise
            return held
        table = await in_slice(partial(_table_at, past, moment, step_of(choice)))
        past.prepare_steps(moment.number)
        return table

    async def ListCycles(self, request: pb.ListCyclesRequest, context: Context) -> None:  # type: ignore[override]
        async with self._main.call(request, context):
            query = _query(request)
            past = await self._main.outages.repeating(partial(self._checked, request, query))
            search = searching.newest if request.newest else searching.oldest
            await search(past, query, min(request.limit, NEVER), _Teller(past, context).tell)

    async def _checked(self, request: pb.ListCyclesRequest, query: Query) -> Past:
        """A slip is told at once, and not after a long search. But an edit may have removed what it names."""
        past = await past_of(self._store, self._main.listings, request.name, request.uid)
        if fault := await off_loop(partial(_fault, query, past.listing.definition)):
            for revision in reversed((await self._main.listings.revisions(past.listing))[:-1]):
                with suppress(ProgramError):
                    if not await off_loop(partial(_fault, query, revision.definition)):
                        return past
            raise invalid(printable(f"'{request.name}': {fault:.1000}"))
        return past


def _table_at(past: Past, moment: Moment, step: int | str | None) -> pb.Table:
    run = trace(moment)
    step = None if step is None else step_number(run, step)
    nodes = run.table(step)
    if run.paused:  # those that follow hold the values of the cycle before
        nodes = {id: ports for id, ports in nodes.items() if run.numbers[run.owner(id)] <= run.reached}
    table = table_message(past, moment, nodes)
    table.steps = run.reached
    if run.paused:
        table.paused_by = str(run.paused)
    if step is not None:
        table.step = min(step, run.reached)
        if table.step:
            table.step_node = list(run.numbers)[table.step - 1]
    return table


async def held_table(past: Past, choice: pb.CycleChoice) -> pb.Table | None:
    """The latest table of a program that has long stood still. Its state holds it, and the feed does not."""
    scene = await past.scene()
    standing, instance = scene.standing, scene.instance
    pause, error = standing.pause, standing.last_error
    table = pb.Table(program=standing.name, uid=standing.uid, revision=standing.revision, doubts=scene.doubts)
    if pause and pause.error and error and key_of(choice) in (None, error.key):
        nodes, table.cycle, table.paused_by = pause.table, error.cycle, pause.error
        table.time.FromMicroseconds(error.time)
        if error.key is not None:
            table.key = error.key
    elif instance.compiled.program.each or key_of(choice) is not None or instance.cycle < 0:
        return None
    else:
        nodes, table.cycle = instance.table(), instance.cycle
    table.nodes_json = msgspec.json.encode(nodes).decode()
    table.doubts.append(
        "that cycle has left the feed, so this is what the program holds, under its latest revision"
    )
    return table


def _query(request: pb.ListCyclesRequest) -> Query:
    has = request.HasField
    query = Query(
        request.first_cycle,
        request.last_cycle if has("last_cycle") else NEVER,
        micros(request.since) if has("since") else -NEVER,
        micros(request.until) if has("until") else NEVER,
        request.key if has("key") else None,
        *(request.where, request.only_outputs, list(request.show)),
    )
    if query.first > query.last or query.since > query.until:
        raise invalid("the range ends before it begins")
    if request.newest and not 0 < request.limit <= searching.MOST_NEWEST:
        raise invalid(
            f"ask for 1 to {searching.MOST_NEWEST:,} of the newest cycles, or for a range from its start"
        )
    if len(query.show) > _MOST_SHOWN:
        raise invalid(f"at most {_MOST_SHOWN} values can be shown with each cycle")
    return query


def _fault(query: Query, definition: object) -> str | None:
    try:
        query.check(compile_program(definition))
    except ConditionError as error:
        return str(error)
    return None


class _Teller:
    def __init__(self, past: Past, context: Context) -> None:
        self._uid, self._context = past.listing.uid, context
        self._doubts: set[str] = set()
        self._told_at = -_PROGRESS_SECONDS

    async def tell(self, news: searching.News) -> None:
        doubts = [each for each in dict.fromkeys(news.doubts) if each not in self._doubts]
        is_due = time.monotonic() > self._told_at + _PROGRESS_SECONDS
        if news.cycles or doubts or news.retained_from is not None or is_due:
            self._doubts.update(doubts)
            responses = self._responses(news._replace(doubts=tuple(doubts)))
            for response in await off_loop(lambda: list(responses)) if news.cycles else responses:
                await self._context.write(response)
            self._told_at = time.monotonic()

    def _responses(self, news: searching.News) -> Iterator[pb.ListCyclesResponse]:
        blank = partial(pb.ListCyclesResponse, uid=self._uid, searched=news.searched)
        response, size = blank(retained_from=news.retained_from, doubts=news.doubts), 0
        for summary in news.cycles:
            if size > _RESPONSE_BYTES:
                yield response
                response, size = blank(), 0
            response.cycles.append(message := _message(summary))
            size += message.ByteSize()
        yield response


def _message(summary: Summary) -> pb.CycleSummary:
    message = pb.CycleSummary(
        cycle=summary.number,
        revision=summary.revision,
        key=summary.key,
        values_json=summary.values.decode(),
        silent=summary.silent,
        paused=summary.paused,
    )
    message.time.FromMicroseconds(summary.time)
    for kind, node, value in summary.causes:
        message.causes.add(kind=f"CAUSE_KIND_{kind.upper()}", node=node, value_json=value.decode())
    for output in summary.outputs:
        message.outputs.add(output=output.output, value_json=output.value.decode())
    for error in summary.errors:
        message.errors.add(node=error.node, cause=error.cause)
    return message
