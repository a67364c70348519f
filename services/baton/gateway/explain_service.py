"""The methods of `baton.v1.ExplainService`."""

from functools import partial

from baton.gateway.choices import moment_of, past_of, step_of
from baton.gateway.refusals import Context
from baton.gateway.service import Service
from baton.gateway.statuses import Statuses
from baton.gateway.traces import trace_message
from baton.gateway.whys import Inquiry
from baton.history.slices import in_slice
from baton.store import Store
from baton.v1 import explain_pb2 as pb
from baton.v1.explain_pb2_grpc import ExplainServiceServicer


class ExplainService(ExplainServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self._store, self._main = store, main
        self._statuses = Statuses(store, main.listings, main.executors)

    async def Trace(self, request: pb.TraceRequest, context: Context) -> pb.TraceResponse:
        async def work() -> pb.TraceResponse:
            choice = request.choice
            past = await past_of(self._store, self._main.listings, choice.name, choice.uid)
            moment = await moment_of(past, choice)
            return await in_slice(partial(trace_message, past.listing, moment, step_of(choice)))

        return await self._main.repeating(request, context, work)

    async def Why(self, request: pb.WhyRequest, context: Context) -> pb.WhyResponse:
        async def work() -> pb.WhyResponse:
            listings, choice = self._main.listings, request.choice
            past = await past_of(self._store, listings, choice.name, choice.uid)
            return await Inquiry(self._store, listings, self._statuses, past, request).answer()

        return await self._main.repeating(request, context, work)
