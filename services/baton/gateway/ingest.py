"""Takes ticks over HTTP: `POST /v1/feeds/SUBJECT`, answered once they are stored."""

import asyncio
import codecs
import hashlib
import logging
import ssl
from collections.abc import Iterator
from functools import partial
from http import HTTPStatus
from typing import Final

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from baton.gateway.auth import Tokens
from baton.gateway.limits import MESSAGE_BYTES
from baton.gateway.metrics import INGESTS
from baton.gateway.service import Service
from baton.graph import settings
from baton.graph.values import UnreadableError
from baton.protocol import subjects
from baton.runtime import messages
from baton.store import Store
from baton.store.errors import StoreError
from baton.store.feed import Once, ReusedIdError
from baton.store.journal import BATCH_BYTES, BATCH_MESSAGES

_PATH: Final = "/v1/feeds/"
_LINE_TYPES: Final = ("application/x-ndjson", "application/jsonl")
_WHOLE: Final = "the body"
_KEY_LENGTH: Final = 255
_BODY_SECONDS: Final = 30.0
_GRACE_SECONDS: Final = 2.0  # for requests under way when the gateway stops
_ADVICE: Final[dict[int, dict[str, str]]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
}
_items: Final = msgspec.json.Decoder(list[msgspec.Raw]).decode
_log: Final = logging.getLogger(__name__)


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log each malformed request, with lines of it that may hold a token."""
    return not (
        record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError)
    )


_log.addFilter(_is_our_fault)


class _TurnedAwayError(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Ingest:
    def __init__(self, store: Store, service: Service, tokens: Tokens) -> None:
        self._store, self._service, self._tokens = store, service, tokens
        app = web.Application(client_max_size=BATCH_BYTES, middlewares=[self._answered])
        app.router.add_post(_PATH + "{subject:[^/]+}", self._post)
        self._runner = web.AppRunner(app, access_log=None, logger=_log, shutdown_timeout=_GRACE_SECONDS)

    async def listen(self, host: str, port: int, tls: ssl.SSLContext | None) -> int:
        """Gives the port. Raises OSError if it cannot be had."""
        await self._runner.setup()
        await web.TCPSite(self._runner, host, port, ssl_context=tls).start()
        return int(self._runner.addresses[0][1])

    async def stop(self) -> None:
        await self._runner.cleanup()

    @web.middleware
    async def _answered(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if not self._tokens.admit(request.headers.get("Authorization", "")):
                cause = "the token is missing or wrong; send the header `Authorization: Bearer TOKEN`"
                raise _TurnedAwayError(HTTPStatus.UNAUTHORIZED, cause)
            response = await handler(request)
        except _TurnedAwayError as error:
            response = _error(error.status, str(error))
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            response = _error(error.status, f"POST to {_PATH}SUBJECT, such as {_PATH}prices.acme")
        INGESTS.labels(response.status).inc()
        return response

    async def _post(self, request: web.Request) -> web.Response:
        name = _subject(request.match_info["subject"])
        subject, outages = subjects.feed(self._service.listings.team, name), self._service.outages
        values = _values(await _body(request), in_lines=request.content_type in _LINE_TYPES)
        once = _once(subject, request.headers.get("Idempotency-Key"), values)
        if misfit := self._service.misfit:
            cause = f"this gateway cannot serve the fleet: {misfit}"
            raise _TurnedAwayError(HTTPStatus.SERVICE_UNAVAILABLE, cause)
        work = partial(self._store.feed.append, subject, values, once)
        try:
            repeated = bool(values) and await (outages.repeating if once else outages.once)(work) is None
        except ReusedIdError:
            cause = "this Idempotency-Key was used for other values; give each request a key of its own"
            raise _TurnedAwayError(HTTPStatus.UNPROCESSABLE_ENTITY, cause) from None
        except StoreError as error:
            advice = "send it again" if once else "it may be stored; with an Idempotency-Key a retry is safe"
            raise _TurnedAwayError(HTTPStatus.SERVICE_UNAVAILABLE, f"{error}; {advice}") from None
        return web.json_response({"stored": len(values), "repeated": repeated})


def _error(status: int, cause: str) -> web.Response:
    return web.json_response({"error": cause}, status=status, headers=_ADVICE.get(status))


def _too_large(cause: str) -> _TurnedAwayError:
    return _TurnedAwayError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, cause)


def _bad(cause: str) -> _TurnedAwayError:
    return _TurnedAwayError(HTTPStatus.BAD_REQUEST, cause)


def _subject(name: str) -> str:
    try:
        return settings.subject(name)
    except ValueError as error:
        raise _bad(f"the path names no subject: {error}") from None


async def _body(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise _too_large(f"a body has at most {BATCH_BYTES:,} bytes") from None
    except TimeoutError:
        cause = f"the body did not arrive within {_BODY_SECONDS:g} s"
        raise _TurnedAwayError(HTTPStatus.REQUEST_TIMEOUT, cause) from None
    except (web.RequestPayloadError, ConnectionError):
        raise _bad("the body is cut short, or is not in its Content-Encoding") from None


def _values(body: bytes, *, in_lines: bool) -> list[bytes]:
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _bad("the body is in UTF-16; send it in UTF-8")
    body, values = body.removeprefix(codecs.BOM_UTF8), list[bytes]()
    for place, value in _lines(body) if in_lines else _whole_or_items(body.strip()):
        if len(values) == BATCH_MESSAGES:
            raise _too_large(f"a request has at most {BATCH_MESSAGES:,} values")
        if len(value) > MESSAGE_BYTES:
            raise _too_large(f"{place} has {len(value):,} bytes; the limit is {MESSAGE_BYTES:,}")
        try:
            messages.decode(value)
        except UnreadableError as error:
            advice = f"; for a value on each line, send `Content-Type: {_LINE_TYPES[0]}`"
            may_be_lines = b"\n" in value and place == _WHOLE
            raise _bad(f"{place}: {error}{advice if may_be_lines else ''}") from None
        values.append(value)
    return values


def _lines(body: bytes) -> Iterator[tuple[str, bytes]]:
    return (
        (f"line {number:,}", line.strip()) for number, line in enumerate(body.splitlines(), 1) if line.strip()
    )


def _whole_or_items(body: bytes) -> Iterator[tuple[str, bytes]]:
    if not body:
        raise _bad("the body is empty; send a JSON value, such as 21.5")
    if not body.startswith(b"["):
        yield _WHOLE, body
        return
    try:
        items = _items(body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _bad(f"the body is not a JSON list: {error}") from None
    for number, item in enumerate(items, 1):
        yield f"item {number:,}", bytes(item)


def _once(subject: str, key: str | None, values: list[bytes]) -> Once | None:
    if key is None:
        return None
    if not 0 < len(key) <= _KEY_LENGTH:
        raise _bad(f"an Idempotency-Key has 1 to {_KEY_LENGTH} characters")
    return Once(_digest([subject.encode(), key.encode(errors="surrogateescape")]), _digest(values))


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:32]
