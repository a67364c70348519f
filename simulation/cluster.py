"""The executors of one run, and the operator who replaces them and accepts their differences."""

from itertools import combinations

import msgspec

from baton.protocol.accord import Release
from baton.store import Store
from simulation.ledger import Ledger
from simulation.network import Network
from simulation.pods import ALIKE, ALTERED, FIRST, Pod


class Cluster:
    def __init__(self, network: Network, ledger: Ledger, misread: str) -> None:
        self._network, self._ledger, self._scheduler = network, ledger, network.scheduler
        self.releases = self._scheduler.chance.choice([[FIRST], [FIRST, ALIKE, ALIKE], [ALIKE, ALTERED]])
        self.misread = misread
        self.pods: dict[str, Pod] = {}

    @property
    def living(self) -> list[Pod]:
        return [pod for pod in self.pods.values() if not pod.dead]

    def add(self, release: Release | None = None) -> None:
        release = release or self._scheduler.chance.choice(self.releases)
        name = f"e{len(self.pods) + 1}"
        pod = self.pods[name] = Pod(self._network, self._ledger, name, release, self.misread)
        self._scheduler.note(None, f"{name} starts, with the {release.name} release")
        pod.start(pod.serve())

    async def accept(self, store: Store) -> None:
        """Once the altered release has run a lane, even the other two may find each other's history wrong."""
        pairs = list(combinations((FIRST, ALIKE, ALTERED), 2))
        await store.accord.change(lambda accord: msgspec.structs.replace(accord, accepted=pairs))
