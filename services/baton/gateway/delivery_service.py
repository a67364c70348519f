"""The methods of `baton.v1.DeliveryService`."""

from functools import partial

from baton.gateway.deliveries import TeamDeliveries
from baton.gateway.refusals import Context
from baton.gateway.secrets import TeamSecrets
from baton.gateway.service import Service
from baton.store import Store
from baton.v1 import delivery_pb2 as pb
from baton.v1.delivery_pb2_grpc import DeliveryServiceServicer


class DeliveryService(DeliveryServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self.deliveries = TeamDeliveries(store, main.listings)
        self._secrets = TeamSecrets(store, main.listings)
        self._main = main

    async def ListDeliveries(
        self, request: pb.ListDeliveriesRequest, context: Context
    ) -> pb.ListDeliveriesResponse:
        work = partial(self.deliveries.standing, request.name)
        return pb.ListDeliveriesResponse(deliveries=await self._main.repeating(request, context, work))

    async def ListDeadLetters(self, request: pb.ListDeadLettersRequest, context: Context) -> None:  # type: ignore[override]
        async with self._main.call(request, context):
            choose = partial(self.deliveries.choose, request.choice, of_any_program=True)
            async for letters in self.deliveries.letters(await self._main.outages.repeating(choose)):
                await context.write(pb.ListDeadLettersResponse(letters=letters))

    async def RetryDeadLetters(
        self, request: pb.RetryDeadLettersRequest, context: Context
    ) -> pb.RetryDeadLettersResponse:
        work = partial(self.deliveries.retry, request.choice)
        return pb.RetryDeadLettersResponse(count=await self._main.repeating(request, context, work))

    async def DropDeadLetters(
        self, request: pb.DropDeadLettersRequest, context: Context
    ) -> pb.DropDeadLettersResponse:
        work = partial(self.deliveries.drop, request.choice)
        return pb.DropDeadLettersResponse(count=await self._main.repeating(request, context, work))

    async def SetSecret(self, request: pb.SetSecretRequest, context: Context) -> pb.SetSecretResponse:
        await self._main.repeating(request, context, partial(self._secrets.put, request.name, request.value))
        return pb.SetSecretResponse()

    async def ListSecrets(self, request: pb.ListSecretsRequest, context: Context) -> pb.ListSecretsResponse:
        return pb.ListSecretsResponse(secrets=await self._main.repeating(request, context, self._secrets.all))

    async def RemoveSecret(
        self, request: pb.RemoveSecretRequest, context: Context
    ) -> pb.RemoveSecretResponse:
        work = partial(self._secrets.remove, request.name, force=request.force)
        await self._main.repeating(request, context, work)
        return pb.RemoveSecretResponse()
