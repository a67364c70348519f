"""Ends the MQTT sessions that no program needs any more.

Each is recorded before it subscribes, so it is ended even if the broker or every executor is down for now.
"""

import asyncio
import hashlib
import logging
import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Final

import msgspec

from baton.delivery.mqtt import Broker, Link, MqttError, Session
from baton.delivery.secrets import MissingSecretError
from baton.executor.sources.workers import Worker
from baton.executor.surroundings import Surroundings
from baton.graph.blanks import secrets_in
from baton.nodes.mqtt import BROKER_KEYS
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.sessions import BrokerSession
from baton.store.connection import persistently
from baton.store.errors import StoreError

KEEP_SECONDS: Final = 7 * 24 * 60 * 60  # for which a broker keeps a session that no executor is connected to
_LONGEST_WAIT_SECONDS: Final = 60.0

_log: Final = logging.getLogger(__name__)


def client_id(subject: str) -> str:
    """Every broker takes 23 letters and digits."""
    return f"baton{hashlib.sha256(subject.encode()).hexdigest()[:18]}"


class Leftovers:
    def __init__(self, around: Surroundings, workers: Mapping[str, Worker]) -> None:
        self._around, self._workers = around, workers
        self._sessions: dict[str, BrokerSession] = {}  # those of its lanes, by their source's subject
        self._ending: dict[str, asyncio.Task[None]] = {}

    def note(self, session: BrokerSession) -> None:
        self._sessions.setdefault(session.subject, session)

    def spare(self, subject: str) -> None:
        """An edit may have brought its source back."""
        if ending := self._ending.pop(subject, None):
            ending.cancel()

    async def record(self, worker: Worker) -> None:
        standing, lane = worker.hosted.standing, worker.holding.lane
        access = {key: worker.settings[key] for key in BROKER_KEYS}
        session = BrokerSession(worker.subject, lane.id, standing.team, standing.uid, access)
        await persistently(partial(self._around.store.feed.sessions.put, session))
        self._sessions[session.subject] = session

    def tidy(self, owned: Mapping[int, Holding]) -> None:
        """`owned` are the executor's lanes that have caught up."""
        lanes = owned.keys() & {each.lane for each in self._sessions.values()}
        programs = {lane: _by_uid(owned[lane]) for lane in lanes}
        for subject, session in list(self._sessions.items()):
            if session.lane not in owned:  # it is noted again when the lane is back
                del self._sessions[subject]
                if ending := self._ending.pop(subject, None):
                    ending.cancel()
            elif subject not in self._ending and session.is_over(programs[session.lane].get(session.uid)):
                self._ending[subject] = self._around.tasks.create_task(self._end(session))

    def stop(self) -> None:
        self.tidy({})

    async def _end(self, session: BrokerSession) -> None:
        sessions, wait = self._around.store.feed.sessions, _LONGEST_WAIT_SECONDS / 128
        if (worker := self._workers.get(session.subject)) and worker.task and not worker.is_held:
            worker.task.cancel()
        while cause := await self._try_to_end(session):
            if not session.unneeded_since:
                _log.warning("an MQTT session that is no longer needed cannot be ended yet: %s", cause)
                session = msgspec.structs.replace(session, unneeded_since=int(time.time()))
                await persistently(partial(sessions.put, session))
            elif time.time() > session.unneeded_since + KEEP_SECONDS:
                break  # the broker has ended it
            await asyncio.sleep(wait := min(2 * wait, _LONGEST_WAIT_SECONDS))
        await persistently(partial(sessions.remove, session))
        del self._sessions[session.subject], self._ending[session.subject]

    async def _try_to_end(self, session: BrokerSession) -> str | None:
        around = self._around
        try:
            secrets = await around.secrets.values(session.team, secrets_in(session.access))
            with closing(Link(Session(client_id(session.subject)))) as link:
                await link.open(Broker.named_in(session.access, secrets), around.egress)
        except (MqttError, MissingSecretError, StoreError) as error:
            return str(error)
        return None


def _by_uid(holding: Holding) -> dict[str, Hosted]:
    return {each.standing.uid: each for each in holding.lane.programs.values() if each.takes_ticks}
