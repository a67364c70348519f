"""Serves the API, health and reflection until it is told to stop."""

import asyncio
import logging
from typing import Final

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from baton.delivery.egress import Egress
from baton.gateway.auth import TokenCheck
from baton.gateway.delivery_service import DeliveryService
from baton.gateway.limits import REQUEST_BYTES
from baton.gateway.service import Service
from baton.gateway.services import SERVICES, serve
from baton.gateway.sweeping import Sweeper
from baton.gateway.vetting import Vetting
from baton.store import Store

_GRACE_SECONDS: Final = 1.0  # for calls under way, and then again for changes
_HEALTH_SECONDS: Final = 0.1
_DISMISSAL_SECONDS: Final = 0.01  # between watches, so that they do not all resume elsewhere at once
_ALL_DISMISSALS_SECONDS: Final = 10.0
_OPTIONS: Final = (
    ("grpc.so_reuseport", 0),  # or a second gateway would silently share the port
    ("grpc.max_receive_message_length", REQUEST_BYTES),
    # Calls then leave a pod that its Service has dropped before it stops. Open calls go on for any time.
    ("grpc.max_connection_age_ms", 2_000),
    ("grpc.keepalive_time_ms", 60_000),  # ends the watches of clients that have vanished
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
)
_log: Final = logging.getLogger(__name__)


class Gateway:
    def __init__(
        self, store: Store, token: str, stopping: asyncio.Event, egress: Egress | None = None
    ) -> None:
        self._store, self._stopping, self.service = store, stopping, Service(store)
        self.service.changes.vet = Vetting(store, self.service.listings.team, egress or Egress())
        self._delivery = DeliveryService(store, self.service)
        self.unready_because: str | None = "starting"
        self._health = health.aio.HealthServicer()
        self._server = grpc.aio.server(interceptors=[TokenCheck(token)], options=_OPTIONS)
        servicers = (self.service, self._delivery, *(make(store, self.service) for make in SERVICES))
        self._names = [serve(each, self._server) for each in servicers]
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            (*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME), self._server
        )

    def listen(self, address: str, tls: grpc.ServerCredentials | None) -> int:
        """Gives the port. Raises RuntimeError if it cannot be had."""
        return self._server.add_secure_port(address, tls) if tls else self._server.add_insecure_port(address)

    async def run(self) -> None:
        await self.service.executors.listen()
        self._heed_accord()
        sweeper = Sweeper(self._store, self.service.listings)
        async with asyncio.TaskGroup() as tasks:
            work = (
                self._keep_health(),
                sweeper.run(self._can_write),
                self._delivery.deliveries.keep_sweeping(self._can_write),
                self._store.accord.follow(self._heed_accord),
            )
            await self._server.start()
            chores = [tasks.create_task(each) for each in work]
            await self._stopping.wait()
            for chore in chores:
                chore.cancel()
        self.unready_because = "stopping"
        await self._health.enter_graceful_shutdown()
        await self._stop_serving()
        if under_way := self.service.changes.under_way:
            await asyncio.wait(under_way, timeout=_GRACE_SECONDS)

    async def _stop_serving(self) -> None:
        watches = list(self.service.watches)
        seconds = min(len(watches) * _DISMISSAL_SECONDS, _ALL_DISMISSALS_SECONDS)
        stopped = asyncio.create_task(self._server.stop(seconds + _GRACE_SECONDS))
        for number, watch in enumerate(watches, 1):
            delay = seconds * number / len(watches)
            asyncio.get_running_loop().call_later(delay, watch.dismiss, "it is stopping")
        await stopped

    def _can_write(self) -> bool:
        return self._store.connected and not self.service.misfit

    def _heed_accord(self) -> None:
        if misfit := self.service.misfit:
            _log.error("this gateway refuses every call: %s", misfit)

    async def _keep_health(self) -> None:
        """A short outage is no reason to be unready: it would take every gateway out of service at once."""
        statuses, was_serving = health_pb2.HealthCheckResponse, None
        while True:
            if not self._store.connected:
                self.service.executors.listen_afresh()
            if is_cut_off := self.service.outages.is_cut_off():
                for watch in self.service.watches:
                    watch.dismiss("NATS is out of reach")
            self.unready_because = "not connected to NATS" if is_cut_off else self.service.misfit
            if (serving := not self.unready_because) != was_serving:
                for service in (health.OVERALL_HEALTH, *self._names):
                    await self._health.set(service, statuses.SERVING if serving else statuses.NOT_SERVING)
            was_serving = serving
            await asyncio.sleep(_HEALTH_SECONDS)
