"""A connection to NATS, and the few JetStream calls that Baton makes."""

import asyncio
import base64
import logging
import math
import re
import ssl
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, repeat
from typing import Any, Final, TypeVar

import msgspec
import nats.errors
from nats.aio.msg import Msg

from baton.graph.times import parse_time
from baton.protocol import formats
from baton.protocol.entries import Entry
from baton.store.access import Access
from baton.store.client import Consumer, MendedClient
from baton.store.errors import (
    ConflictError,
    StoreError,
    TooLargeError,
    UnansweredError,
    UnheardError,
    UnusableError,
)

OLDEST_SERVER: Final = (2, 15)
TIMEOUT_SECONDS: Final = 5.0
EXPECT_LAST: Final = "Nats-Expected-Last-Subject-Sequence"

_T = TypeVar("_T")
_FIRST_TRIES_SECONDS: Final = (0.5, 1.0)
_GRACE_SECONDS: Final = 0.2  # for an answer that may have been lost with a leader or a connection
_MOVING_SECONDS: Final = 1.0  # for the other clients of a lost server to connect again
_ELECTIONS: Final = "$JS.EVENT.ADVISORY.STREAM.LEADER_ELECTED.*"
_CONFLICTS: Final = (10071, 10164)
_NO_SUCH_MESSAGE: Final = 10037
_log: Final = logging.getLogger(__name__)


@contextmanager
def translated() -> Iterator[None]:
    """Around every call of nats-py, which may also swallow a cancellation that comes with its answer."""
    task = asyncio.current_task()
    assert task
    cancellations = task.cancelling()
    try:
        yield
    except (nats.errors.Error, OSError) as error:
        if task.cancelling() <= cancellations:
            if isinstance(error, TimeoutError):
                raise UnansweredError("NATS gave no answer in time") from None
            if isinstance(error, nats.errors.MaxPayloadError):
                raise TooLargeError("the message is larger than the max_payload of NATS") from None
            kind = UnheardError if isinstance(error, nats.errors.NoRespondersError) else StoreError
            raise kind(f"NATS: {str(error).removeprefix('nats: ')}") from None
    if task.cancelling() > cancellations:
        raise asyncio.CancelledError


async def _quietly(call: Callable[[], Awaitable[None]]) -> None:
    with suppress(StoreError), translated():
        await call()


class Connection:
    def __init__(self) -> None:
        self.client = MendedClient()
        self.reconnections = 0
        self.format = formats.FIRST  # in which to write; the fleet's accord sets it
        self._last_error: Exception | None = None
        self._lost_at = -math.inf
        self._unanswered: set[asyncio.Timeout] = set()
        self.consumers: set[asyncio.Event] = set()  # each is set when its consumer may have been lost
        self.pushes: set[asyncio.Future[None]] = set()  # each is done when its ticks have their acks

    async def open(self, access: Access | str, name: str) -> None:
        """Connect to one of the servers; a URL alone will do. Once connected, it reconnects for ever."""
        where = Access(access) if isinstance(access, str) else access
        self.client.on_departure = self._note_loss
        try:
            await self.client.connect(
                **where.client_options(),
                name=name,
                inbox_prefix="_BATON",  # apart from `_INBOX`, which clients must be allowed to hear
                error_cb=self._note_error,
                reconnected_cb=self._note_reconnection,
                lame_duck_mode_cb=self._note_lame_duck,
                max_reconnect_attempts=1,
                reconnect_time_wait=0.1,  # type: ignore[arg-type]
                ping_interval=0.5,  # type: ignore[arg-type]
                max_outstanding_pings=4,
                pending_size=16 * 2**20,
            )
        except (nats.errors.Error, OSError, ValueError) as error:
            cause = str(self._last_error or error).removeprefix("nats: ") or "no answer in time"
            if "authorization" in cause.lower():
                raise UnusableError(
                    f"NATS at {where} refused the credentials; "
                    "check BATON_NATS_USER and BATON_NATS_PASSWORD, --nats-creds, or those within --nats"
                ) from None
            if isinstance(self._last_error, ssl.SSLError | nats.errors.SecureConnWantedError):
                raise StoreError(f"cannot speak TLS to NATS at {where} ({cause}); check --nats-ca") from None
            raise StoreError(
                f"cannot reach NATS at {where} ({cause}); check --nats, or start one with `baton up`"
            ) from None
        self.client.options["max_reconnect_attempts"] = -1
        if problem := self._unsuitability():
            await self.close()
            raise UnusableError(f"NATS at {where} {problem}")
        await self.listen(_ELECTIONS, self._note_election)

    def _unsuitability(self) -> str | None:
        info = self.client.server_info
        if tuple(map(int, re.findall(r"\d+", info["version"])[:2])) < OLDEST_SERVER:
            oldest = ".".join(map(str, OLDEST_SERVER))
            return f"is {info['version']}, too old for atomic commits; upgrade it to {oldest} or newer"
        # One of a cluster, whose disk is full perhaps, still passes requests on to the others.
        if not info.get("jetstream") and not self.is_clustered:
            return "has JetStream switched off; start nats-server with --jetstream"
        if info["max_payload"] < 2**20:
            return f"takes messages of only {info['max_payload']:,} bytes; set its max_payload to 1MB or more"
        return None

    async def _note_error(self, error: Exception) -> None:
        if self.client.is_connected or (self.client.is_reconnecting and self._last_error is None):
            _log.warning("NATS: %s", error or repr(error))
        self._last_error = error

    async def _note_reconnection(self) -> None:
        _log.info("connected to NATS again")
        self._last_error = None
        self.reconnections += 1
        self._note_loss()

    async def _note_lame_duck(self) -> None:
        """Its JetStream has stopped already, and it would hang up some time later."""
        _log.info("this NATS server is shutting down; moving to another")
        self._moving = asyncio.create_task(self._move())  # the caller is what reads the socket

    async def _move(self) -> None:
        if self.pushes:  # their acks would be lost, and they cannot be repeated
            await asyncio.wait(self.pushes, timeout=_MOVING_SECONDS)
        await self.has_caught_up(_GRACE_SECONDS)  # what has been published is not left behind
        await self.client.force_reconnect()

    def _note_loss(self) -> None:
        """Of the connection or of some server. Silence would tell which consumers went with it, but later."""
        self._lost_at = time.monotonic()
        for consumer in self.consumers:
            consumer.set()
        self._hurry()

    @property
    def is_clustered(self) -> bool:
        return bool(self.client.server_info.get("cluster"))

    @property
    def others_may_be_moving(self) -> bool:
        """A server was just lost, so a subject with no listener proves no one dead."""
        return time.monotonic() < self._lost_at + _MOVING_SECONDS

    async def _note_election(self, advisory: Msg) -> None:
        if advisory.subject.rpartition(".")[2].startswith("BATON_"):
            self._hurry()

    def _hurry(self) -> None:
        """What was asked before now may be lost. So time-outs can be generous, and cost little."""
        soon = asyncio.get_running_loop().time() + _GRACE_SECONDS
        while self._unanswered:
            if not (limit := self._unanswered.pop()).expired():
                limit.reschedule(soon)

    async def close(self) -> None:
        with suppress(nats.errors.Error, OSError):
            if self.client.is_connected:
                await self.client.flush(1)
        with suppress(nats.errors.Error, OSError):
            await self.client.close()

    async def has_caught_up(self, seconds: float) -> bool:
        """Whether all that the server had queued for this connection arrives within so long."""
        with suppress(StoreError), translated():
            await self.client.flush(seconds)  # type: ignore[arg-type]
            return True
        return False

    async def send(self, subject: str, data: bytes = b"") -> None:
        with translated():
            await self.client.publish(subject, data)

    async def listen(
        self, subject: str, hear: Callable[[Msg], Awaitable[None]]
    ) -> Callable[[], Awaitable[None]]:
        """Subscribe; the result ends the subscription."""
        with translated():
            return partial(_quietly, (await self.client.subscribe(subject, cb=hear)).unsubscribe)

    async def consume(self, inbox: str, consumer: Consumer) -> Callable[[], Awaitable[None]]:
        """The same for what a JetStream consumer delivers."""
        with translated():
            return partial(_quietly, await self.client.consume(inbox, consumer))

    async def request(
        self,
        subject: str,
        data: bytes,
        headers: dict[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> bytes:
        with translated():
            async with asyncio.timeout(None) as limit:
                self._unanswered.add(limit)
                try:
                    return (await self.client.request(subject, data, timeout, headers=headers)).data
                finally:
                    self._unanswered.discard(limit)

    async def call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        """One call of JetStream's API. A leader change loses some, and all of Baton's can be repeated."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        for seconds in chain(_FIRST_TRIES_SECONDS, repeat(TIMEOUT_SECONDS)):
            try:
                return await self.call_once(operation, seconds, arguments)
            except UnansweredError:
                if time.monotonic() > deadline:
                    raise
        raise AssertionError

    async def call_once(self, operation: str, seconds: float, arguments: dict[str, Any]) -> dict[str, Any]:
        body = msgspec.json.encode(arguments) if arguments else b""
        return answer(await self.request(f"$JS.API.{operation}", body, timeout=seconds))

    async def append(self, subject: str, data: bytes, *, after: int | None = None) -> int:
        """Store a message and give its position; with `after`, only if that is still the subject's last."""
        headers = None if after is None else {EXPECT_LAST: str(after)}
        return int(answer(await self.request(subject, data, headers))["seq"])

    async def get(self, stream: str, **which: Any) -> Entry | None:
        """One stored message. The stream's leader answers, since a replica may not have it yet."""
        try:
            found = (await self.call(f"STREAM.MSG.GET.{stream}", **which))["message"]
        except StoreError as error:
            if error.code == _NO_SUCH_MESSAGE:
                return None
            raise
        return Entry(
            found["seq"], parse_time(found["time"]), found["subject"], base64.b64decode(found.get("data", ""))
        )

    async def purge(self, stream: str, subject: str, before: int) -> None:
        """Remove a subject's messages before a position. It may hold wildcards."""
        if before > 1:  # to the server, a lower bound is no bound
            await self.call(f"STREAM.PURGE.{stream}", filter=subject, seq=before)

    async def subjects(self, stream: str, subject: str) -> list[str]:
        """Those that match and hold a message."""
        info = await self.call(f"STREAM.INFO.{stream}", subjects_filter=subject)
        return list(info["state"].get("subjects", ()))

    async def first_position(self, stream: str) -> int:
        return int((await self.call(f"STREAM.INFO.{stream}"))["state"]["first_seq"])

    async def last_position(self, stream: str) -> int:
        return int((await self.call(f"STREAM.INFO.{stream}"))["state"]["last_seq"])


def answer(reply: bytes) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.json.decode(reply)
    if error := fields.get("error"):
        kind = ConflictError if error.get("err_code") in _CONFLICTS else StoreError
        raise kind(f"JetStream: {error.get('description')}", error.get("err_code", 0))
    return fields


async def persistently(attempt: Callable[[], Awaitable[_T]]) -> _T:
    """Try until NATS answers."""
    while True:
        try:
            return await attempt()
        except StoreError as error:
            _log.debug("trying again: %s", error)
            await asyncio.sleep(0.1)
