"""Keeps a copy of a collection: lists it, watches it from there, and lists again when the watch expires."""

import asyncio
import logging
import time
from typing import Final, Generic, TypeVar

import msgspec

from baton.controller import metrics
from baton.controller.api import Api, ApiError, Change
from baton.controller.objects import Object, Part
from baton.controller.pacing import Backoff

_Kind = TypeVar("_Kind", bound=Object)
_PAGE: Final = 100  # a program may have a megabyte
_EXPIRED: Final = (410, 504)  # the version is too old for the server, or too new
_SHORTEST_WATCH_SECONDS: Final = 0.5
_SOUND_WATCH_SECONDS: Final = 3.0  # one that breaks later, as behind an impatient proxy, is no outage
_RELIST_SECONDS: Final = 600.0  # once etcd is restored, a watch from a later version is merely silent
_log: Final = logging.getLogger(__name__)


class _Place(Part, frozen=True):
    resource_version: str
    rest: str = msgspec.field(name="continue", default="")


class _Page(Part, frozen=True):
    metadata: _Place
    items: list[msgspec.Raw]


class Mirror(Generic[_Kind]):
    """`items` is always a state that the collection really had: a failed list changes nothing."""

    def __init__(self, api: Api, path: str, kind: type[_Kind], news: asyncio.Event, **selectors: str) -> None:
        self.path = path
        self.items: dict[str, _Kind] = {}  # by name
        self.listed = False
        self._plural = path.rpartition("/")[2]
        self.trouble: str | None = f"the {self._plural} have yet to be listed"  # why `items` may be old
        self._api, self._kind, self._news, self._selectors = api, kind, news, selectors
        self._version = ""
        self._relist_at = 0.0

    async def run(self) -> None:
        backoff = Backoff(f"watching {self._plural}")
        while True:
            began = time.monotonic()
            afresh = began >= self._relist_at
            try:
                if afresh:
                    await self._list()
                await self._watch()
                backoff.succeeded()
            except ApiError as error:
                if not self.trouble and time.monotonic() - began > _SOUND_WATCH_SECONDS:
                    backoff.succeeded()
                self.trouble = str(error)
                if error.code in _EXPIRED:
                    self._relist_at = 0.0
                if error.code == 410 and not afresh:
                    _log.info("listing again: %s", error)
                else:
                    await backoff.failed(error)

    async def fetch(self) -> tuple[dict[str, _Kind], str]:
        """The collection as it is now, and its version."""
        items: dict[str, _Kind] = {}
        rest = ""
        while True:
            query = {**self._selectors, "limit": str(_PAGE), "continue": rest}
            page = await self._api.get(self.path, _Page, query)
            items |= {each.metadata.name: each for each in map(self._decoded, page.items)}
            if not (rest := page.metadata.rest):
                return items, page.metadata.resource_version

    async def _list(self) -> None:
        self.items, self._version = await self.fetch()
        self.listed, self._relist_at = True, time.monotonic() + _RELIST_SECONDS
        metrics.LISTS.labels(self._plural).inc()
        self._news.set()

    async def _watch(self) -> None:
        began, version = time.monotonic(), self._version
        async with self._api.watch(self.path, {**self._selectors, "resourceVersion": version}) as changes:
            if self.trouble:
                self.trouble = None
                self._news.set()
            async for change in changes:
                self._apply(change)
        if self._version == version and time.monotonic() - began < _SHORTEST_WATCH_SECONDS:
            raise ApiError(f"the watch of {self.path} was closed at once")

    def _apply(self, change: Change) -> None:
        metadata = msgspec.json.decode(change.object, type=Object).metadata
        if change.type == "DELETED":
            self.items.pop(metadata.name, None)
        elif change.type != "BOOKMARK":
            self.items[metadata.name] = self._decoded(change.object)
        self._version = metadata.resource_version
        if change.type != "BOOKMARK":
            self._news.set()

    def _decoded(self, item: msgspec.Raw) -> _Kind:
        try:
            return msgspec.json.decode(item, type=self._kind)
        except msgspec.DecodeError as error:
            raise ApiError(f"{self.path} does not follow this release's schema: {error}") from None
