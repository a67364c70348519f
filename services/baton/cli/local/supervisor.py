"""Restarts the processes of a local fleet when they die, and follows those that are held back."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Final

from baton.cli.errors import Failure
from baton.cli.local.children import Child, LocalExecutor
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
        self._hold = ""  # as last told

    def check(self) -> None:
        """Call it often. It blocks while NATS starts, and while it finishes a rollout."""
        fleet = self._fleet
        if not self._keep_running(fleet.nats):  # the others cannot start without it
            return
        for child in (fleet.gateway_child, *fleet.executors):
            if self._keep_running(child) and not child.has_been_ready:
                _follow_start(child)
        self._tell_of_hold()
        with _logging_failure():
            fleet.resume_rollout(partial(_log.info, "%s"))

    def _tell_of_hold(self) -> None:
        fleet, hold = self._fleet, ""
        if fleet.is_held_back:
            latest = fleet.executors[-1]
            hold = f"No program is running: {latest.why_held_back}\n{latest.ways_on}"
            if hold != self._hold:
                _log.warning("%s", hold)
        self._hold = hold

    def _keep_running(self, child: Child | NatsServer) -> bool:
        if child.process and child.process.poll() is None:
            return True
        backoff, now = self._backoffs.setdefault(child.name, Backoff()), time.monotonic()
        if backoff.due is None:
            wait = backoff.schedule(now)
            _log.warning("%s has stopped; restarting it in %g s. See %s", child.name, wait, child.log_path)
        elif now >= backoff.due:
            with _logging_failure():
                if isinstance(child, NatsServer):
                    child.start()
                    _log.info("%s is running again", child.name)
                else:
                    child.launch()
            backoff.restarted(time.monotonic())
        return False


def _follow_start(child: Child) -> None:
    was_held_back = isinstance(child, LocalExecutor) and child.held_back
    with _logging_failure():
        if child.check_start():
            _log.info("%s is %s", child.name, "no longer held back" if was_held_back else "running again")
        elif isinstance(child, LocalExecutor) and child.held_back and not was_held_back:
            _log.warning("%s", child.why_held_back)


@contextmanager
def _logging_failure() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        _log.warning("%s", failure.message)
