"""What the work for one source has in common, whatever its kind."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Final
from urllib.parse import quote

from baton.delivery.secrets import named_by
from baton.executor.signals import Signal
from baton.executor.surroundings import Surroundings
from baton.graph.faults import printable
from baton.graph.kinds import Settings
from baton.nodes.external import SourceKind
from baton.protocol import codec
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.sources import Arrival
from baton.store.connection import persistently

_LINGER_SECONDS: Final = 5.0
_RETRY_SECONDS: Final = 1.0
_CAUSE_LENGTH: Final = 300

_log: Final = logging.getLogger(__name__)


class Worker:
    """Once released it starts nothing new, but goes on for a moment: until the lane's heir has taken over, or
    the program's next revision holds it again."""

    settings: Settings
    hosted: Hosted
    holding: Holding

    def __init__(self, around: Surroundings, subject: str, kind: SourceKind) -> None:
        self.around, self.subject, self.kind = around, subject, kind
        self.task: asyncio.Task[None] | None = None
        self.is_held = False
        self.holds = 0  # one more with each edit
        self.is_failing = False
        self.changed = Signal()
        self._lingering: asyncio.TimerHandle | None = None

    @property
    def is_working(self) -> bool:
        return self.task is not None and not (self.task.done() or self.task.cancelling())

    def hold(self, settings: Settings, hosted: Hosted, holding: Holding) -> None:
        self.settings, self.hosted, self.holding, self.is_held = settings, hosted, holding, True
        if not self.holds and (source := hosted.standing.sources.get(self.subject)):
            self.is_failing = source.failing_since is not None
        self.holds += 1
        if self._lingering:
            self._lingering.cancel()
        self.task = self.task or self.around.tasks.create_task(self._run())
        self.changed.notify()

    def release(self) -> None:
        self.is_held = False
        if self.task:
            self._lingering = asyncio.get_running_loop().call_later(_LINGER_SECONDS, self.task.cancel)
        self.changed.notify()

    async def _run(self) -> None:
        while self.is_held:
            try:
                await self.step()
            except Exception:  # one source's trouble must not end the executor
                _log.exception("a source of %s cannot be filled", self.hosted.standing.name)
                await asyncio.sleep(_RETRY_SECONDS)

    async def step(self) -> None:
        """Called again and again while it is held."""
        raise NotImplementedError

    async def rest(self, seconds: float) -> None:
        await self.changed.until(lambda: not self.is_held, seconds)

    async def secrets(self) -> dict[str, str]:
        """Raises MissingSecretError."""
        names = named_by(self.kind, self.settings)
        return await persistently(partial(self.around.secrets.values, self.hosted.standing.team, names))

    async def tell(self, outcome: Arrival) -> None:
        """Store how a fetch or a connection has turned out."""
        if outcome.failure is not None and not self.is_failing:
            _log.warning("a source of %s is failing: %s", self.hosted.standing.name, outcome.failure)
        self.is_failing = outcome.failure is not None
        await self.store([outcome])

    async def store(self, arrivals: Sequence[Arrival]) -> int:
        """Gives the position of the last. A try whose answer is lost leaves copies, which lanes drop."""
        store = self.around.store
        payloads = [codec.encode(each, store.format) for each in arrivals]
        return await persistently(partial(store.feed.append, self.subject, payloads)) or 0


def shown(cause: str, secrets: Mapping[str, str]) -> str:
    for name, value in sorted(secrets.items(), key=lambda secret: -len(secret[1])):
        for spelling in filter(None, (value, value.strip(), repr(value)[1:-1], quote(value, ""))):
            cause = cause.replace(spelling, f"{{secret.{name}}}")
    return printable(cause[:_CAUSE_LENGTH])
