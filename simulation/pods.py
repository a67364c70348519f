"""Executors of several releases, each in a process of its own."""

import asyncio

from baton.executor.executor import Executor
from baton.executor.probes import Vitals
from baton.protocol.accord import Release
from baton.protocol.holding import Holding, Identity
from baton.protocol.members import Member
from baton.store.connection import persistently
from simulation.ledger import Ledger
from simulation.network import Network
from simulation.releases import ALTERED
from simulation.scheduler import Process


class Pod(Process):
    def __init__(self, network: Network, ledger: Ledger, name: str, release: Release, misreads: str) -> None:
        """`misreads` names the program that the altered release gets wrong."""
        super().__init__(network.scheduler, name)
        self.ledger, self.release = ledger, release
        self.misreads = misreads if release == ALTERED else None
        self.throws: type[Exception] | None = None  # out of the next cycle that it runs
        self.cpu_time = 0.0
        self.costs: dict[str, float] = {}  # by program: the CPU time that a cycle seems to take here
        self.store = network.connect(self)
        self.link = network.links[name]
        self.stopping = asyncio.Event()
        self.draining = False
        self._executor = Executor(Identity(name, release, name), self.store, Vitals(), drain_seconds=2.0)

    async def serve(self) -> None:
        await persistently(self.store.accord.read)
        await self._executor.run(self.stopping)

    def drain(self) -> None:
        self.draining = True
        self.call_later(0, self.stopping.set)

    @property
    def standing(self) -> Member:
        return self._executor._steward.heartbeat()

    @property
    def has_rehearsed(self) -> bool:
        return self._executor._steward.rehearsal.done

    @property
    def holdings(self) -> list[Holding]:
        return [keeper.holding for keeper in self._executor._keepers.values() if keeper.holding]
