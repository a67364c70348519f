"""Restarts the processes of a local fleet when they die."""

import logging
import time
from dataclasses import dataclass
from typing import Final

from baton.cli.errors import Failure
from baton.cli.local.children import Child
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.nats_server import NatsServer

FIRST_WAIT_SECONDS: Final = 0.25
LONGEST_WAIT_SECONDS: Final = 30.0
HEALTHY_SECONDS: Final = 60.0  # a process that has lasted this long starts again from the first wait

_log: Final = logging.getLogger(__name__)


@dataclass
class Backoff:
    due: float | None = None  # when the next restart is
    _wait: float = 0.0
    _started: float = 0.0

    def schedule(self, now: float) -> float:
        """Note a death, and give the wait before the restart."""
        doubled = 2 * self._wait if now - self._started < HEALTHY_SECONDS else 0
        self._wait = min(max(doubled, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
        self.due = now + self._wait
        return self._wait

    def restarted(self, now: float) -> None:
        self.due, self._started = None, now


class Supervisor:
    def __init__(self, fleet: LocalFleet) -> None:
        self._fleet = fleet
        self._backoffs: dict[str, Backoff] = {}

    def check(self) -> None:
        """Call it often. It blocks while a process starts."""
        fleet = self._fleet
        if self._keep_running(fleet.nats):  # the others cannot start without it
            for child in (fleet.gateway_child, *fleet.executors):
                self._keep_running(child)

    def _keep_running(self, child: Child | NatsServer) -> bool:
        if child.process and child.process.poll() is None:
            return True
        backoff, now = self._backoffs.setdefault(child.name, Backoff()), time.monotonic()
        if backoff.due is None:
            wait = backoff.schedule(now)
            _log.warning("%s has stopped; restarting it in %g s. See %s", child.name, wait, child.log_path)
        elif now >= backoff.due:
            try:
                child.start()
            except Failure as failure:
                _log.warning("%s", failure.message)
            else:
                _log.info("%s is running again", child.name)
            backoff.restarted(time.monotonic())
        return False
