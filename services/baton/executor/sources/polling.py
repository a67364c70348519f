"""Fetches a source once in each of its slots."""

import asyncio
import inspect
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Final, NamedTuple

import msgspec

from baton.delivery.egress import Egress
from baton.delivery.filling import Filler, UnfitError
from baton.delivery.secrets import MissingSecretError
from baton.delivery.threads import off_loop
from baton.executor.sources.workers import Worker, shown
from baton.executor.surroundings import Surroundings
from baton.graph.kinds import Settings
from baton.graph.times import HOUR, SECOND
from baton.graph.types import Value
from baton.nodes.external import MESSAGE_BYTES, ExternalKind, FetchError
from baton.protocol.sources import Arrival, Slot

if TYPE_CHECKING:
    from baton.delivery.http import Http

_SCHEMES: Final = ("http", "https")
_LONGEST_SLEEP_SECONDS: Final = 60.0  # the machine's clock may be set meanwhile
_STORING_SECONDS: Final = 10.0  # or to the slot's end; a value that is stored later would pass for new
_LONGEST_BREAK: Final = HOUR  # that a server may ask for


class Fetcher:
    """Keeps the connections of all of an executor's polls."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._http: Http | None = None

    async def get(
        self,
        url: str,
        headers: Mapping[str, str],
        most_bytes: int,
        seconds: float,
        secrets: Mapping[str, str],
    ) -> bytes:
        from baton.delivery.http import Http, HttpError, Request

        self._http = self._http or Http(self._egress)
        address = Filler({"url": url}).url("{secret.url}", _SCHEMES)  # which takes it as it is
        try:
            request = Request("GET", address, headers, secrets=secrets.values())
            answer = await self._http.fetch(request, seconds, most_bytes)
        except HttpError as error:
            raise FetchError(str(error)) from None
        if not HTTPStatus.OK <= answer.status < HTTPStatus.MULTIPLE_CHOICES:
            raise FetchError(answer.summary, answer.retry_after)
        if not answer.is_whole:
            is_long = len(answer.body) == most_bytes
            raise FetchError(
                f"the answer has over {most_bytes:,} bytes" if is_long else "the answer broke off"
            )
        return answer.body

    async def close(self) -> None:
        if self._http:
            await self._http.close()


class _Outside(NamedTuple):
    fetcher: Fetcher
    seconds: float
    secrets: Mapping[str, str]

    async def get(self, url: str, headers: Mapping[str, str] = {}, most_bytes: int = MESSAGE_BYTES) -> bytes:
        return await self.fetcher.get(url, headers, most_bytes, self.seconds, self.secrets)


def slot_at(now: int, filled_until: int, every: int) -> Slot:
    """The next slot that is still to fill. Slots keep the pace of the first, and missed ones are skipped."""
    start = filled_until + max(now - filled_until, 0) // every * every if filled_until else now
    return Slot(start, start + every)


class Poller(Worker):
    kind: ExternalKind

    def __init__(self, around: Surroundings, subject: str, kind: ExternalKind, fetcher: Fetcher) -> None:
        super().__init__(around, subject, kind)
        self._fetcher = fetcher
        self._filled_until = 0  # by itself, which a paused program has not read
        self._in_thread = threading.Lock()

    async def step(self) -> None:
        now, source = time.time_ns() // 1000, self.hosted.standing.sources.get(self.subject)
        slot = slot_at(
            now, max(self._filled_until, source.filled_until if source else 0), self.settings["every"]
        )
        if slot.start > now:
            await self.rest(min((slot.start - now) / SECOND + 0.001, _LONGEST_SLEEP_SECONDS))
            return
        arrival = await self._fetch(slot)
        self._filled_until = (arrival.slot or slot).end
        with suppress(TimeoutError):
            async with asyncio.timeout(max(slot.end / SECOND - time.time(), _STORING_SECONDS)):
                await self.tell(arrival)

    async def _fetch(self, slot: Slot) -> Arrival:
        seconds, secrets = self.settings["timeout"] / SECOND, {}
        try:
            secrets = await self.secrets()
            async with asyncio.timeout(seconds):
                message = await self._call(self._filled(secrets), _Outside(self._fetcher, seconds, secrets))
            return Arrival(_encoded(message), slot=slot)
        except TimeoutError:
            cause = f"no answer within {seconds:g}s"
        except FetchError as error:
            cause = str(error)
            if asked := error.not_before_seconds:
                until = time.time_ns() // 1000 + int(min(asked * SECOND, _LONGEST_BREAK))
                slot = slot._replace(end=slot_at(until - 1, slot.start, slot.end - slot.start).end)
        except (MissingSecretError, UnfitError) as error:
            cause = str(error)
        except (Exception, SystemExit, asyncio.CancelledError) as error:  # a package may raise anything
            if self.task and self.task.cancelling():
                raise
            cause = _described(error)
        return Arrival(failure=shown(cause, secrets), slot=slot)

    def _filled(self, secrets: Mapping[str, str]) -> Settings:
        filler, filled = Filler(secrets), dict(self.settings)
        for key in (key for key in self.kind.with_blanks if filled[key] is not None):
            if key == getattr(self.kind, "address", None):
                filled[key] = filler.url(filled[key])
            else:
                filled[key] = (filler.headers if isinstance(filled[key], dict) else filler.data)(filled[key])
        return filled

    async def _call(self, settings: Settings, outside: _Outside) -> Value:
        if inspect.iscoroutinefunction(self.kind.fetch):
            return await self.kind.fetch(settings, outside)
        # A thread cannot be stopped, so one that hangs must not be joined by more.
        if not self._in_thread.acquire(blocking=False):
            raise FetchError("an earlier fetch has still not returned")

        def fetch() -> Value:
            try:
                return self.kind.fetch(settings, outside)
            except SystemExit as error:  # which would just end the thread
                raise FetchError(_described(error)) from None
            finally:
                self._in_thread.release()

        return await off_loop(fetch)


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _encoded(message: Value) -> bytes | None:
    try:
        payload = message if message is None or isinstance(message, bytes) else msgspec.json.encode(message)
    except TypeError as error:
        raise FetchError(f"what it fetched is not plain data: {error}") from None
    if payload and len(payload) > MESSAGE_BYTES:
        raise FetchError(f"what it fetched has over {MESSAGE_BYTES:,} bytes")
    return payload
