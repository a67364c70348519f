"""Tells the executors which of them run on cordoned nodes, so that their lanes leave before an eviction."""

import asyncio
import logging
from collections.abc import Container, Iterable
from typing import Final

from baton.controller import metrics
from baton.controller.api import Api
from baton.controller.mirror import Mirror
from baton.controller.objects import Object, Pod
from baton.controller.pacing import until
from baton.store.fleet import Fleet

_REPEAT_SECONDS: Final = 1.0
_log: Final = logging.getLogger(__name__)


def cordoned_hosts(pods: Iterable[Pod], cordoned_nodes: Container[str]) -> list[str]:
    return sorted(pod.metadata.name for pod in pods if pod.spec.node_name in cordoned_nodes)


class Cordons:
    def __init__(self, api: Api, fleet: Fleet, namespace: str, selector: str) -> None:
        self._fleet = fleet
        self._news = asyncio.Event()
        self.pods = Mirror(
            api, f"/api/v1/namespaces/{namespace}/pods", Pod, self._news, labelSelector=selector
        )
        # The server filters, so a large cluster costs no more than a small one.
        self.nodes = Mirror(api, "/api/v1/nodes", Object, self._news, fieldSelector="spec.unschedulable=true")

    async def run(self) -> None:
        """While the API is away, what was last known stands."""
        told: list[str] = []
        while True:
            await until(self._news, _REPEAT_SECONDS)
            if not (self.pods.listed and self.nodes.listed):
                continue  # an empty set would lift the cordons of the controller before this one
            hosts = cordoned_hosts(self.pods.items.values(), self.nodes.items)
            if hosts != told:
                _log.info("executors on cordoned nodes: %s", ", ".join(hosts) or "none")
                metrics.CORDONED.set(len(told := hosts))
            await self._fleet.cordon(hosts)
