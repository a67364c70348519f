"""The methods of `baton.v1.BatonService`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

from baton.gateway import feeds, retention
from baton.gateway.changes import Changes
from baton.gateway.executors import Executors
from baton.gateway.listings import Listings
from baton.gateway.metrics import WATCHES, measured
from baton.gateway.refusals import Context, as_status, not_now
from baton.gateway.rollouts import Rollouts
from baton.gateway.statuses import Statuses
from baton.gateway.watching import Watch
from baton.protocol import formats
from baton.protocol.subjects import DEFAULT_TEAM
from baton.store import Store
from baton.store.errors import StoreError
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceServicer

_PROGRAMS_IN_A_RESPONSE: Final = 1_000


class Service(BatonServiceServicer):
    def __init__(self, store: Store, stopping: asyncio.Event) -> None:
        self._store, self._stopping = store, stopping
        self.listings = Listings(store, DEFAULT_TEAM)
        self.executors = Executors(store)
        self.changes = Changes(store, self.listings)
        self._statuses = Statuses(store, self.listings, self.executors)
        self._rollouts = Rollouts(store, self.listings, self.executors)

    @property
    def misfit(self) -> str | None:
        return formats.misfit(self._store.accord.current)

    @asynccontextmanager
    async def _call(self, request: object, context: Context) -> AsyncIterator[None]:
        with measured(type(request).__name__.removesuffix("Request"), context):
            async with as_status(context):
                if not self._store.connected:
                    raise StoreError("NATS is out of reach; check that it is running")
                if misfit := self.misfit:
                    raise not_now(f"this gateway cannot serve the fleet: {misfit}; run a newer release of it")
                yield

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.SubmitResponse:
        async with self._call(request, context):
            return await self.changes.submit(request.files)

    async def GetProgram(self, request: pb.GetProgramRequest, context: Context) -> pb.GetProgramResponse:
        async with self._call(request, context):
            return pb.GetProgramResponse(program=await self._statuses.program(request.name))

    async def ListPrograms(
        self, request: pb.ListProgramsRequest, context: Context
    ) -> AsyncIterator[pb.ListProgramsResponse]:
        async with self._call(request, context):
            programs = await self._statuses.programs()
        for start in range(0, len(programs), _PROGRAMS_IN_A_RESPONSE):
            yield pb.ListProgramsResponse(programs=programs[start : start + _PROGRAMS_IN_A_RESPONSE])

    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:  # type: ignore[override]
        # Written rather than yielded: gRPC never closes a generator, whose consumer would then linger.
        async with self._call(request, context):
            with WATCHES.track_inprogress():
                await Watch(self._store, self.listings, self.executors, request, self._stopping).run(
                    context.write
                )

    async def Push(self, request: pb.PushRequest, context: Context) -> pb.PushResponse:
        async with self._call(request, context):
            await feeds.push(self._store, self.listings.team, request.subject, request.messages)
            return pb.PushResponse(stored=len(request.messages))

    async def ListReaders(self, request: pb.ListReadersRequest, context: Context) -> pb.ListReadersResponse:
        async with self._call(request, context):
            return pb.ListReadersResponse(readers=await feeds.readers(self.listings, request.subject))

    async def Pause(self, request: pb.PauseRequest, context: Context) -> pb.PauseResponse:
        async with self._call(request, context):
            return pb.PauseResponse(change=await self.changes.pause(request.name))

    async def Resume(self, request: pb.ResumeRequest, context: Context) -> pb.ResumeResponse:
        async with self._call(request, context):
            return pb.ResumeResponse(
                change=await self.changes.resume(request.name, silently=request.silently)
            )

    async def Remove(self, request: pb.RemoveRequest, context: Context) -> pb.RemoveResponse:
        async with self._call(request, context):
            return pb.RemoveResponse(change=await self.changes.remove(request.name))

    async def GetFleetStatus(
        self, request: pb.GetFleetStatusRequest, context: Context
    ) -> pb.GetFleetStatusResponse:
        async with self._call(request, context):
            return await self._rollouts.status()

    async def AcceptRelease(
        self, request: pb.AcceptReleaseRequest, context: Context
    ) -> pb.AcceptReleaseResponse:
        async with self._call(request, context):
            return await self._rollouts.accept(request.release)

    async def Finalize(self, request: pb.FinalizeRequest, context: Context) -> pb.FinalizeResponse:
        async with self._call(request, context):
            return await self._rollouts.finalize()

    async def GetRetention(
        self, request: pb.GetRetentionRequest, context: Context
    ) -> pb.GetRetentionResponse:
        async with self._call(request, context):
            return pb.GetRetentionResponse(retention=await retention.read(self._store))

    async def SetRetention(
        self, request: pb.SetRetentionRequest, context: Context
    ) -> pb.SetRetentionResponse:
        async with self._call(request, context):
            return pb.SetRetentionResponse(retention=await retention.change(self._store, request))
