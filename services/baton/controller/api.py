"""Requests to the Kubernetes API, each with a time limit and one kind of error.

The client brings the credentials, their renewal and TLS. Its `Watch` is not used, as that answers a 410 by
asking for the same version again; nor are its models, which take long to load and to fill.
"""

import asyncio
import warnings
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, Final, TypeVar

import aiohttp
import msgspec
import yaml
from kubernetes.aio import client, config

from baton.controller import metrics
from baton.controller.objects import Part

_T = TypeVar("_T")
_AT_ONCE: Final = 8


class ConfigurationError(Exception):
    """There are no usable credentials for a cluster."""


class ApiError(Exception):
    def __init__(self, message: str, code: int = 0, retry_after: float = 0) -> None:
        """`code` is the HTTP status, or 0 if there was no answer."""
        super().__init__(message)
        self.code, self.retry_after = code, retry_after

    @property
    def is_outage(self) -> bool:
        """Whether a request about any other object would fail too."""
        return self.code in (0, 401, 429) or self.code >= 500


class _Details(Part, frozen=True):
    retry_after_seconds: int = 0


class _Failure(Part, frozen=True):
    code: int = 0
    message: str = ""
    details: _Details = _Details()


class Change(Part, frozen=True):
    type: str  # ADDED, MODIFIED, DELETED or BOOKMARK
    object: msgspec.Raw


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class Api:
    def __init__(self, connection: client.ApiClient, timeout: float) -> None:
        self._connection, self._timeout = connection, timeout
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def get(self, path: str, kind: type[_T], query: Mapping[str, str] | None = None) -> _T:
        return await self._call("GET", path, kind, query or {})

    async def create(self, path: str, body: object) -> None:
        await self._call("POST", path, Part, {}, body)

    async def patch(self, path: str, version: str, changes: Mapping[str, Any]) -> None:
        """Merge `changes` into the object. Fails with 409 unless it is still at `version`."""
        metadata = {**changes.get("metadata", {}), "resourceVersion": version}
        await self._call("PATCH", path, Part, {}, {**changes, "metadata": metadata})

    @asynccontextmanager
    async def watch(self, path: str, query: Mapping[str, str]) -> AsyncIterator[AsyncIterator[Change]]:
        """The server is asked to end it after the time limit. So one that lasts twice as long is dead."""
        seconds = max(1, round(self._timeout))
        query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        async with self._request("GET", path, query, None, 2 * seconds) as response:
            yield _changes(path, response)

    async def _call(
        self, method: str, path: str, kind: type[_T], query: Mapping[str, str], body: object = None
    ) -> _T:
        async with self._turns, self._request(method, path, query, body, self._timeout) as response:
            return msgspec.json.decode(await response.read(), type=kind)

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, query: Mapping[str, str], body: object, timeout: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with _as_api_error(method, path):
            request = await self._connection.param_serialize(
                method,
                path,
                query_params=[(key, value) for key, value in query.items() if value],
                header_params={"Accept": "application/json", "Content-Type": content},
                body=msgspec.to_builtins(body),
                auth_settings=["BearerToken"],
            )
            limit = aiohttp.ClientTimeout(total=timeout)
            answer = await self._connection.call_api(*request, _request_timeout=limit)
            async with answer.response as response:
                metrics.REQUESTS.labels(method, response.status).inc()
                if not response.ok:
                    raise await _refusal(f"{method} {path}", response)
                yield response


@asynccontextmanager
async def connect(timeout: float) -> AsyncIterator[Api]:
    """As KUBECONFIG says, or else as the pod's service account."""
    settings = client.Configuration()
    try:
        with warnings.catch_warnings(action="ignore"):  # that it turns to the service account
            await config.load_config(client_configuration=settings)  # type: ignore[no-untyped-call]
        connection = client.ApiClient(settings)
    except (config.ConfigException, OSError, ValueError, TypeError, yaml.YAMLError) as error:
        # A parser's message quotes the file, which holds credentials.
        cause = "it is not YAML" if isinstance(error, yaml.YAMLError) else error
        raise ConfigurationError(f"there is no usable Kubernetes configuration ({cause})") from None
    connection.user_agent = "baton-controller"  # also names it as the manager of its fields
    async with connection:
        yield Api(connection, timeout)


@contextmanager
def _as_api_error(method: str, path: str) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, OSError, msgspec.DecodeError, config.ConfigException) as error:
        metrics.REQUESTS.labels(method, 0).inc()
        raise ApiError(f"{method} {path}: {str(error) or 'no answer in time'}") from None


async def _refusal(request: str, response: aiohttp.ClientResponse) -> ApiError:
    body = await response.read()
    message = body[:200].decode(errors="replace").strip()
    with suppress(msgspec.DecodeError):  # a 429, or a proxy's answer, is plain text
        message = msgspec.json.decode(body, type=_Failure).message
    wait = response.headers.get("Retry-After", "")
    seconds = int(wait) if wait.isdecimal() else 0
    return ApiError(f"{request}: {response.status} {message}", response.status, seconds)


async def _changes(path: str, response: aiohttp.ClientResponse) -> AsyncIterator[Change]:
    rest = b""
    async for chunk in response.content.iter_any():  # its `readline` refuses the largest objects
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            change = msgspec.json.decode(line, type=Change)
            if change.type == "ERROR":
                failure = msgspec.json.decode(change.object, type=_Failure)
                message = f"the watch of {path}: {failure.code} {failure.message}"
                raise ApiError(message, failure.code, failure.details.retry_after_seconds)
            yield change
