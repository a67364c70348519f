"""HTTP requests that obey the address rule, and whose failures name no secret."""

import asyncio
import os
import socket
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Final, NamedTuple
from urllib.parse import unquote

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from baton.delivery.egress import Egress, ForbiddenError

SCHEMES: Final = ("http", "https")
MOST_REDIRECTS: Final = 5
# The others of the caller's headers may hold credentials, so they stay with the origin that they were for.
_HEADERS_FOR_ALL: Final = ("accept", "content-type", "idempotency-key", "user-agent")


class HttpError(Exception):
    """No answer was had. The text says why, with no part of the URL."""


class Request(NamedTuple):
    method: str
    url: str  # percent-encoded, as `Filler.url` gives it
    headers: Mapping[str, str] = {}
    body: bytes | None = None
    secrets: Collection[str] = ()  # the values that went into it
    has_secret_body: bool = False


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    is_whole: bool  # else the body was too long, or broke off

    @property
    def summary(self) -> str:
        """Not in the server's own words, which may repeat a secret."""
        phrase = next((each.phrase for each in HTTPStatus if each == self.status), "")
        return f"HTTP {self.status} {phrase}".rstrip()

    @property
    def retry_after(self) -> float | None:
        """In seconds from now. A date is held against the server's own clock, if it tells that."""
        asked = self.headers.get("Retry-After", "").strip()
        if asked.isascii() and asked.replace(".", "", 1).isdecimal():
            return float(asked)
        if (then := _instant(asked)) is None:
            return None
        return max(then - (_instant(self.headers.get("Date", "")) or time.time()), 0.0)


def _instant(date: str) -> float | None:
    with suppress(ValueError, OverflowError):
        parsed = parsedate_to_datetime(date)
        return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    return None


class _Resolver(AbstractResolver):
    def __init__(self, egress: Egress) -> None:
        self._egress = egress

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self._egress.resolve(host)
        ]

    async def close(self) -> None:
        pass


class Http:
    """One serves all programs. It keeps no cookies, and heeds neither proxy variables nor `.netrc`."""

    def __init__(self, egress: Egress) -> None:
        self._egress = egress
        self._session = aiohttp.ClientSession(
            # No limit: requests to dead servers would take up the places of the others.
            connector=aiohttp.TCPConnector(resolver=_Resolver(egress), limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            headers={"User-Agent": "Baton"},
        )

    async def close(self) -> None:
        await self._session.close()

    async def fetch(self, request: Request, seconds: float, most_bytes: int) -> Answer:
        """Raises HttpError. A redirect keeps the method and the body; but a 303 is followed only by a GET."""
        deadline = asyncio.get_running_loop().time() + seconds
        try:
            url, headers = _without_login(_parsed(request.url), request.headers)
            for redirects in range(MOST_REDIRECTS + 1):  # noqa: B007
                answer = await self._once(url, request._replace(headers=headers), deadline, most_bytes)
                is_moved = answer.status in (301, 302, 307, 308, 303 if request.method == "GET" else 0)
                if not (is_moved and (location := answer.headers.get("Location"))):
                    return answer
                before, url = url, url.join(URL(location, encoded=location.isascii())).with_user(None)
                if not keeps_origin(before, url):
                    headers = _for_another_origin(request, url)
        except ForbiddenError as error:
            raise HttpError(f"it was redirected, and {error}" if redirects else str(error)) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise HttpError(cause_of(error, seconds)) from None
        raise HttpError(f"it was redirected more than {MOST_REDIRECTS} times")

    async def _once(self, url: URL, request: Request, deadline: float, most_bytes: int) -> Answer:
        if url.scheme not in SCHEMES or not url.raw_host:
            raise ValueError
        self._egress.check(url.raw_host)  # aiohttp asks its resolver only about names
        async with asyncio.timeout_at(deadline):
            response = await self._session.request(
                request.method, url, headers=request.headers, data=request.body, allow_redirects=False
            )
        body, is_whole = bytearray(), False
        async with response:
            with suppress(aiohttp.ClientError, OSError):  # the status stands, whatever comes of the body
                async with asyncio.timeout_at(deadline):
                    while not is_whole and len(body) <= most_bytes:
                        body += (part := await response.content.read(most_bytes + 1 - len(body)))
                        is_whole = not part
        return Answer(response.status, response.headers, bytes(body[:most_bytes]), is_whole)


def _parsed(address: str) -> URL:
    """Its path and query go out as they are, since a signature may cover them."""
    exact = URL(address, encoded=True)
    return URL.build(
        scheme=exact.scheme.lower(),
        authority=URL(address).raw_authority,
        path=exact.raw_path,
        query_string=exact.raw_query_string,
        encoded=True,
    )


def _without_login(url: URL, headers: Mapping[str, str]) -> tuple[URL, Mapping[str, str]]:
    if (url.user or url.password) and "authorization" not in map(str.lower, headers):
        headers = {**headers, "Authorization": aiohttp.encode_basic_auth(url.user or "", url.password or "")}
    return url.with_user(None), headers


def keeps_origin(before: URL, after: URL) -> bool:
    """A move from HTTP to HTTPS does too, on the usual ports."""
    ends = [(each.scheme, each.port) for each in (before, after)]
    return before.raw_host == after.raw_host and (
        ends[0] == ends[1] or ends == [("http", 80), ("https", 443)]
    )


def _for_another_origin(request: Request, url: URL) -> dict[str, str]:
    """The headers that may follow a redirect there. Raises HttpError if the request may not."""
    target, known = unquote(str(url)), [unquote(each) for each in request.secrets]
    # Of a secret that is a whole URL, a redirect would repeat the path or the query.
    known += [part for each in known if "://" in each for part in each.split("/", 3)[-1].split("?") if part]
    if request.has_secret_body or any(each in target for each in known):
        raise HttpError("it was redirected to another origin, where its secret may not go")
    return {
        name: value
        for name, value in request.headers.items()
        if name.lower() in _HEADERS_FOR_ALL and not any(each in unquote(value) for each in known)
    }


def cause_of(error: Exception, seconds: float) -> str:
    """The errors' own texts name the URL or its host."""
    if isinstance(error, TimeoutError):
        return f"no answer within {seconds:g}s"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its host name cannot be resolved"
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", "").partition(",")[0]
        return f"its TLS certificate is not trusted: {cause}"
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientResponseError):
        return "its answer is not valid HTTP"
    if isinstance(error, ValueError):
        return "its URL, or the one that it was redirected to, is not valid"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    is_unreached = isinstance(error, aiohttp.ClientConnectorError)
    return "no connection could be made" if is_unreached else "the connection closed before an answer"
