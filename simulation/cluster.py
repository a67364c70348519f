"""The executors of one run, and the operator who replaces them, accepts differences and finalizes."""

from itertools import combinations
from typing import Final

import msgspec

from baton.protocol.accord import Release, Retention
from baton.store import Store
from simulation.ledger import Ledger
from simulation.network import Network
from simulation.pods import Pod
from simulation.releases import ALIKE, ALTERED, FIRST, FORMAT, LATER, LATER_FORMAT

_MIXES: Final = ([FIRST], [FIRST, ALIKE, ALIKE], [ALIKE, ALTERED], [ALTERED], [FIRST, LATER, LATER])
_BRIEF: Final = Retention(feed_seconds=1, output_seconds=1)


class Cluster:
    def __init__(self, network: Network, ledger: Ledger, misread: str) -> None:
        self._network, self._ledger, self._scheduler = network, ledger, network.scheduler
        self.releases = self._scheduler.chance.choice(_MIXES)
        self._scheduler.mixes_formats = LATER in self.releases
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
        await _agree(store, accepted=pairs)

    async def found(self, store: Store, *, trimming: bool) -> None:
        await _agree(store, writes=FORMAT, retention=_BRIEF if trimming else Retention())

    async def finalize(self, store: Store) -> None:
        """Whoever is up: an older executor may have started just after the gateway looked."""
        await _agree(store, writes=LATER_FORMAT)

    def ensure_one_can_serve(self) -> None:
        finalized = self._ledger.format == LATER_FORMAT
        fit = [LATER] if finalized else [FIRST, ALIKE, LATER]
        if not any(pod.release in fit and not pod.draining for pod in self.living):
            self.add(fit[0])


async def _agree(store: Store, **changes: object) -> None:
    await store.accord.change(lambda accord: msgspec.structs.replace(accord, **changes))
