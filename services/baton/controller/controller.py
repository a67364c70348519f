"""The controller's three jobs, side by side: programs, cordons and Events. None waits for another."""

import asyncio
import logging
import time
from typing import Final, NamedTuple

from baton.controller.api import Api
from baton.controller.changes import Changes
from baton.controller.cordons import Cordons
from baton.controller.events import Events
from baton.controller.programs import Programs
from baton.controller.witness import Witness
from baton.protocol.members import HEARTBEAT_SECONDS
from baton.sdk.client import Client
from baton.store import Store

_log: Final = logging.getLogger(__name__)


class Scope(NamedTuple):
    namespace: str
    executors: str  # a label selector for pods
    programs: str  # one for resources


class Controller:
    def __init__(self, api: Api, store: Store, client: Client, scope: Scope) -> None:
        self._store, self._scope = store, scope
        self._witness = Witness()
        self._cordons = Cordons(api, store.fleet, scope.namespace, scope.executors)
        self._events = Events(api, scope.namespace, self._cordons.pods)
        self._programs = Programs(api, Changes(client, self._events.post), scope.namespace, scope.programs)
        self._mirrors = self._programs.mirror, self._cordons.pods, self._cordons.nodes

    @property
    def unready_because(self) -> str | None:
        if not self._store.connected:
            return "not connected to NATS"
        return next(filter(None, (mirror.trouble for mirror in self._mirrors)), None)

    async def run(self, stopping: asyncio.Event) -> None:
        await self._store.fleet.hear_members(lambda member: self._witness.hear(member, time.monotonic()))
        async with asyncio.TaskGroup() as tasks:
            work = [each.run() for each in (*self._mirrors, self._cordons, self._events, self._programs)]
            running = [tasks.create_task(each) for each in (*work, self._pass_on_notices())]
            _log.info("the controller watches the namespace %s", self._scope.namespace)
            await stopping.wait()
            for task in running:
                task.cancel()

    async def _pass_on_notices(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if not self._store.connected:
                self._witness.forget_owners()
            for notice in self._witness.collect(time.monotonic()):
                self._events.post(notice)
