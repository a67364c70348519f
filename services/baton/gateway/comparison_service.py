"""The methods of `baton.v1.ComparisonService`. They write rather than yield, so a cancel ends the work."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final

import msgspec

from baton.compiler import Compiled
from baton.compiler.choosing import chosen_program
from baton.compiler.files import compile_files
from baton.gateway.backtests import prepare_backtest
from baton.gateway.choices import micros, moment_of, past_of, table_message
from baton.gateway.experiments import Send
from baton.gateway.refusals import Context, faulty, invalid, not_now
from baton.gateway.service import Service
from baton.gateway.tasks import off_loop
from baton.gateway.what_ifs import prepare_what_if
from baton.graph.faults import printable
from baton.history.slices import in_slice
from baton.runtime.tracing import Table, trace
from baton.store import Store
from baton.v1 import comparison_pb2 as pb
from baton.v1.baton_pb2 import File
from baton.v1.comparison_pb2_grpc import ComparisonServiceServicer

AT_ONCE: Final = 8


class ComparisonService(ComparisonServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self._store, self._main, self._running = store, main, 0

    async def Backtest(self, request: pb.BacktestRequest, context: Context) -> None:  # type: ignore[override]
        main = self._main
        async with main.call(request, context):
            since, until = (
                micros(getattr(request, end)) if request.HasField(end) else None for end in ("since", "until")
            )
            if since is not None and until is not None and since > until:
                raise invalid("the backtest would end before it begins")
            with self._room():
                compiled = await off_loop(partial(_chosen, request.file, request.name))
                experiment = await prepare_backtest(
                    self._store, main.listings, main.executors, compiled, since, until
                )
                last = await experiment.run(_sender(context, pb.BacktestResponse), _limit(request))
            await context.write(pb.BacktestResponse(comparison=last))

    async def WhatIf(self, request: pb.WhatIfRequest, context: Context) -> None:  # type: ignore[override]
        main, choice = self._main, request.choice
        async with main.call(request, context):
            with self._room():
                past = await past_of(self._store, main.listings, choice.name, choice.uid)
                other = (
                    await off_loop(partial(_chosen, request.file, choice.name))
                    if request.HasField("file")
                    else None
                )
                real = await in_slice(partial(trace, await moment_of(past, choice)))
                experiment = await prepare_what_if(self._store, main.executors, past, real, request, other)
                last = await experiment.run(_sender(context, pb.WhatIfResponse), _limit(request))
                trial, moment = experiment.trial, real.moment
                if trial.change and request.assignments:
                    raise invalid(
                        f"no value can be set, as the other program has no cycle where {moment.number:,} ran"
                    )
                ends = await off_loop(
                    lambda: [each.table(moment.key) if each else None for each in (experiment.real, trial)]
                )
            response = pb.WhatIfResponse(
                comparison=last,
                table=table_message(past, moment, real.table()),
                trial_json=_json(trial.changed_table),
                real_end_json=_json(ends[0]),
                trial_end_json=_json(ends[1]),
            )
            await context.write(response)

    @contextmanager
    def _room(self) -> Iterator[None]:
        """Each holds a few copies of a program's state, and takes its share of the gateway's one core."""
        if self._running >= AT_ONCE:
            raise not_now(
                f"this gateway is running {AT_ONCE} comparisons already; try again when one has ended"
            )
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1


def _chosen(file: File, name: str) -> Compiled:
    report = compile_files([(printable(file.name), file.content)])
    if report.faults:
        raise faulty(report.faults)
    try:
        return chosen_program(report.programs, name)
    except LookupError as error:
        raise faulty([printable(f"{file.name}: {error}")]) from None


def _limit(request: pb.BacktestRequest | pb.WhatIfRequest) -> int | None:
    return request.limit if request.HasField("limit") else None


def _sender(context: Context, response: type[pb.BacktestResponse | pb.WhatIfResponse]) -> Send:
    return lambda progress, part: context.write(response(progress=progress, comparison=part))


def _json(table: Table | None) -> str | None:
    return None if table is None else msgspec.json.encode(table).decode()
