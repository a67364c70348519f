"""What all the couriers of one executor share."""

import asyncio
import logging
import time
from collections import Counter
from typing import Final

from baton.delivery.egress import Egress
from baton.delivery.filling import UnfitError
from baton.delivery.secrets import MissingSecretError, Secrets, named_by
from baton.delivery.sinks import Parcel, RejectedError, RetryError, SendError, Sink, sink_class
from baton.graph.program import Node
from baton.graph.times import SECOND, format_duration
from baton.nodes.sinks import SinkKind
from baton.protocol import codec
from baton.protocol.deliveries import DeliveryQuestion, Letter, Route
from baton.protocol.members import Roster
from baton.store import Store
from baton.store.errors import StoreError, UnheardError

# Thousands of couriers may wake together, and the lanes must get their turns at the event loop in between.
_STORE_CALLS_AT_ONCE: Final = 32
_CALLS_FOR_RETRIES: Final = 4  # apart, so that routes which work never queue behind those that fail
_OVERTIME_SECONDS: Final = 2.0  # past a node's timeout, for a sink to notice that itself
_ASKING_SECONDS: Final = (0.005, 0.25)  # between questions: at first, and at most
_log: Final = logging.getLogger(__name__)


class Depot:
    def __init__(self, me: str, store: Store, roster: Roster, egress: Egress, secrets: Secrets) -> None:
        self.me, self.store = me, store
        self.turn = asyncio.Semaphore(_STORE_CALLS_AT_ONCE)
        self.turn_of_failing = asyncio.Semaphore(_CALLS_FOR_RETRIES)
        self.outcomes: Counter[str] = Counter()
        self._roster, self._egress, self._secrets = roster, egress, secrets
        self._sinks: dict[str, Sink] = {}
        self._opening = asyncio.Lock()

    async def send(self, route: Route, node: Node, letter: Letter) -> SendError | None:
        """One try, and why it failed. Raises StoreError only before anything is sent."""
        kind, settings = node.outline.kind, node.settings
        assert isinstance(kind, SinkKind)
        try:
            secrets = await self._secrets.values(route.team, named_by(kind, settings))
        except MissingSecretError as error:
            return RetryError(str(error))
        parcel = Parcel(
            route.team, settings, secrets, letter.output, f"{route.uid}-{route.node}-{letter.seq}"
        )
        try:
            sink = self._sinks.get(kind.name) or await self._open(kind.name)
            async with asyncio.timeout(settings["timeout"] / SECOND + _OVERTIME_SECONDS):
                await sink.send(parcel)
        except SendError as error:
            return error.with_traceback(None)
        except UnfitError as error:
            return RejectedError(str(error))
        except TimeoutError:
            return RetryError(f"no answer within {format_duration(settings['timeout'])}")
        except Exception as error:  # its text may hold a secret
            _log.error("the %s sink raised %s for %s", kind.name, type(error).__name__, route.program)
            return RetryError(f"an error within Baton: {type(error).__name__}")
        return None

    async def _open(self, kind: str) -> Sink:
        async with self._opening:
            if kind not in self._sinks:
                # Its libraries take longer to import than a lane should wait.
                self._sinks[kind] = (await asyncio.to_thread(sink_class, kind))(self._egress)
        return self._sinks[kind]

    async def wait_for(self, holder: str, route: Route, seconds: float) -> None:
        """Until another executor has finished what it may be sending, or has died."""
        deadline, (pause, longest) = time.monotonic() + seconds + 2 * _OVERTIME_SECONDS, _ASKING_SECONDS
        while time.monotonic() < deadline and not self._roster.is_gone(holder):
            try:
                async with self.turn:
                    if not (await self.store.deliveries.ask(holder, DeliveryQuestion(route))).is_sending:
                        return
            except UnheardError:
                return
            except (StoreError, codec.FormatError) as error:
                _log.debug("%s does not say whether it is sending: %s", holder, error)
            await asyncio.sleep(pause)
            pause = min(2 * pause, longest)

    async def close(self) -> None:
        for sink in self._sinks.values():
            await sink.close()
