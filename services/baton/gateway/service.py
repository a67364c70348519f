"""The methods of `baton.v1.BatonService`."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Final, TypeVar

from baton.gateway import feeds, retention
from baton.gateway.changes import Changes
from baton.gateway.executors import Executors
from baton.gateway.listings import Listings
from baton.gateway.metrics import WATCHES, measured
from baton.gateway.outages import Outages
from baton.gateway.refusals import Context, as_status, not_now
from baton.gateway.repeats import Tries
from baton.gateway.rollouts import Rollouts
from baton.gateway.statuses import Statuses
from baton.gateway.subscriptions import Subscriptions
from baton.gateway.watching import Watch
from baton.protocol import formats
from baton.protocol.subjects import DEFAULT_TEAM
from baton.store import Store
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceServicer

_T = TypeVar("_T")
_PROGRAMS_IN_A_RESPONSE: Final = 1_000


class Service(BatonServiceServicer):
    def __init__(self, store: Store) -> None:
        self._store = store
        self.watches: set[Watch] = set()
        self.outages = Outages(store)
        self.listings = Listings(store, DEFAULT_TEAM)
        self.executors = Executors(store)
        self.changes = Changes(store, self.listings)
        self.changes.subscriptions = Subscriptions(store, self.executors)
        self._statuses = Statuses(store, self.listings, self.executors)
        self._rollouts = Rollouts(store, self.listings, self.executors)
        WATCHES.set_function(self.watches.__len__)

    @property
    def misfit(self) -> str | None:
        return formats.misfit(self._store.accord.current)

    @asynccontextmanager
    async def call(self, request: object, context: Context) -> AsyncIterator[None]:
        with measured(type(request).__name__.removesuffix("Request"), context):
            async with as_status(context):
                if misfit := self.misfit:
                    raise not_now(f"this gateway cannot serve the fleet: {misfit}; run a newer release of it")
                yield

    async def _once(self, request: object, context: Context, work: Callable[[], Awaitable[_T]]) -> _T:
        async with self.call(request, context):
            return await self.outages.once(work)

    async def repeating(self, request: object, context: Context, work: Callable[[], Awaitable[_T]]) -> _T:
        async with self.call(request, context):
            return await self.outages.repeating(work)

    async def _change(
        self, request: object, context: Context, change: Callable[[int | None], Awaitable[_T]]
    ) -> _T:
        return await self.repeating(request, context, Tries(self._store, context, change).next)

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.SubmitResponse:
        return await self._change(request, context, partial(self.changes.submit, request))

    async def GetProgram(self, request: pb.GetProgramRequest, context: Context) -> pb.GetProgramResponse:
        work = partial(self._statuses.program, request.name)
        return pb.GetProgramResponse(program=await self.repeating(request, context, work))

    async def ListPrograms(
        self, request: pb.ListProgramsRequest, context: Context
    ) -> AsyncIterator[pb.ListProgramsResponse]:
        programs = await self.repeating(request, context, self._statuses.programs)
        for start in range(0, len(programs), _PROGRAMS_IN_A_RESPONSE):
            yield pb.ListProgramsResponse(programs=programs[start : start + _PROGRAMS_IN_A_RESPONSE])

    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:  # type: ignore[override]
        # Written rather than yielded: gRPC never closes a generator, whose consumer would then linger.
        self.watches.add(watch := Watch(self._store, self.listings, self.executors, request))
        try:
            async with self.call(request, context):
                await watch.run(await self.outages.repeating(watch.begin), context.write)
        finally:
            self.watches.remove(watch)

    async def Push(self, request: pb.PushRequest, context: Context) -> pb.PushResponse:
        work = partial(
            feeds.push, self._store, self.listings.team, request.subject, request.messages, request.key_field
        )
        await self._once(request, context, work)
        return pb.PushResponse(stored=len(request.messages))

    async def ListReaders(self, request: pb.ListReadersRequest, context: Context) -> pb.ListReadersResponse:
        work = partial(feeds.readers, self.listings, request.subject)
        return pb.ListReadersResponse(readers=await self.repeating(request, context, work))

    async def Pause(self, request: pb.PauseRequest, context: Context) -> pb.PauseResponse:
        change = partial(self.changes.pause, request.name)
        return pb.PauseResponse(change=await self._change(request, context, change))

    async def Resume(self, request: pb.ResumeRequest, context: Context) -> pb.ResumeResponse:
        change = partial(self.changes.resume, request.name, silently=request.silently)
        return pb.ResumeResponse(change=await self._change(request, context, change))

    async def Remove(self, request: pb.RemoveRequest, context: Context) -> pb.RemoveResponse:
        change = partial(self.changes.remove, request.name)
        return pb.RemoveResponse(change=await self._change(request, context, change))

    async def GetFleetStatus(
        self, request: pb.GetFleetStatusRequest, context: Context
    ) -> pb.GetFleetStatusResponse:
        return await self.repeating(request, context, self._rollouts.status)

    async def AcceptRelease(
        self, request: pb.AcceptReleaseRequest, context: Context
    ) -> pb.AcceptReleaseResponse:
        return await self._once(request, context, partial(self._rollouts.accept, request.release))

    async def Finalize(self, request: pb.FinalizeRequest, context: Context) -> pb.FinalizeResponse:
        return await self._once(request, context, self._rollouts.finalize)

    async def GetRetention(
        self, request: pb.GetRetentionRequest, context: Context
    ) -> pb.GetRetentionResponse:
        work = partial(retention.read, self._store)
        return pb.GetRetentionResponse(retention=await self.repeating(request, context, work))

    async def SetRetention(
        self, request: pb.SetRetentionRequest, context: Context
    ) -> pb.SetRetentionResponse:
        work = partial(retention.change, self._store, request)
        return pb.SetRetentionResponse(retention=await self.repeating(request, context, work))
