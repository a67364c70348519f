"""Writes notices as Events: one for each subject and reason, with a count, and few at a time."""

import asyncio
import logging
from itertools import islice
from typing import Any, Final

import msgspec

from baton.controller.api import Api, ApiError, timestamp
from baton.controller.mirror import Mirror
from baton.controller.notices import Notice
from baton.controller.objects import API_VERSION, GROUP, Part, Pod
from baton.controller.pacing import Backoff

_PERIOD_SECONDS: Final = 2.0
_WRITES_IN_A_PERIOD: Final = 10
_MOST_WAITING: Final = 200  # past this the oldest are dropped
_MARKS: Final = f"{GROUP}/counted"
_log: Final = logging.getLogger(__name__)


class _Metadata(Part, frozen=True):
    resource_version: str
    annotations: dict[str, str] = msgspec.field(default_factory=dict)


class _Event(Part, frozen=True):
    metadata: _Metadata
    count: int = 0


class Events:
    def __init__(self, api: Api, namespace: str, pods: Mirror[Pod]) -> None:
        self._api, self._namespace, self._pods = api, namespace, pods
        self._path = f"/api/v1/namespaces/{namespace}/events"
        self._waiting: dict[str, Notice] = {}

    def post(self, notice: Notice) -> None:
        earlier = self._waiting.get(notice.event_name)
        self._waiting[notice.event_name] = notice.on_top_of(earlier.marks) if earlier else notice
        if len(self._waiting) > _MOST_WAITING:
            del self._waiting[next(iter(self._waiting))]

    async def run(self) -> None:
        backoff = Backoff("writing events")
        while True:
            await asyncio.sleep(_PERIOD_SECONDS)
            if self._pods.trouble:
                continue
            for key, notice in list(islice(self._waiting.items(), _WRITES_IN_A_PERIOD)):
                try:
                    await self._write(notice)
                    backoff.succeeded()
                except ApiError as error:
                    await backoff.failed(error)
                    if error.is_outage or error.code == 409:
                        break
                if self._waiting.get(key) is notice:
                    del self._waiting[key]

    async def _write(self, notice: Notice) -> None:
        if notice.kind == "Pod":
            if notice.name not in self._pods.items:  # it is gone, or runs outside this release
                return
            notice = notice._replace(uid=self._pods.items[notice.name].metadata.uid)
        path = f"{self._path}/{notice.event_name}"
        try:
            event = await self._api.get(path, _Event)
        except ApiError as error:
            if error.code != 404:
                raise
            await self._api.create(self._path, self._first(notice))
        else:
            counted = msgspec.json.decode(event.metadata.annotations.get(_MARKS, "{}"))
            if not (news := notice.news_since(counted)):
                return
            tally = _tally(notice.on_top_of(counted), event.count + news)
            await self._api.patch(path, event.metadata.resource_version, tally)
        _log.info("%s %s: %s", notice.name, notice.reason, notice.message)

    def _first(self, notice: Notice) -> dict[str, Any]:
        tally = _tally(notice, len(notice.marks))
        return tally | {
            "involvedObject": {
                "apiVersion": "v1" if notice.kind == "Pod" else API_VERSION,
                "kind": notice.kind,
                "namespace": self._namespace,
                "name": notice.name,
                "uid": notice.uid,
            },
            "type": notice.type,
            "reason": notice.reason,
            "source": {"component": "baton-controller"},
            "firstTimestamp": tally["lastTimestamp"],
        }


def _tally(notice: Notice, count: int) -> dict[str, Any]:
    marks = msgspec.json.encode(notice.marks).decode()
    return {
        "metadata": {"name": notice.event_name, "annotations": {_MARKS: marks}},
        "message": notice.message,
        "count": count,
        "lastTimestamp": timestamp(),
    }
