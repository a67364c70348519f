"""What goes wrong, besides the network's mishaps with single messages."""

import math
from collections.abc import Callable
from typing import Final

from baton.graph.halts import OverLimitError
from baton.protocol import series, subjects
from baton.protocol.members import Cordons
from baton.protocol.records import Record
from simulation.cluster import Cluster
from simulation.ledger import Ledger
from simulation.network import Network
from simulation.pods import Pod
from simulation.substitutes import InjectedError
from simulation.users import Users

_AMBUSH: Final = 0.12  # how likely it is that an executor is struck in the middle of a move


class Faults:
    def __init__(self, network: Network, cluster: Cluster, ledger: Ledger, users: Users) -> None:
        self._network, self._cluster, self._ledger, self._users = network, cluster, ledger, users
        self._scheduler, self._chance = network.scheduler, network.scheduler.chance
        self._active, self._damaged = False, 0
        self._cordons = Cordons([])
        self._blows: list[Callable[[Pod], None]] = [self._crash, self._crash, self._freeze, self._partition]
        others = [
            self._drain,
            self._drain,
            self._skew,
            self._elect,
            self._damage,
            self._cordon,
            self._burden,
            *[self._throw, self._slow] * 2,
        ]
        # Runs that leave out some kinds go deeper into the others.
        self._kinds = self._chance.sample([*self._blows, *others], 6)

    def begin(self) -> None:
        self._active = True
        self._network.unreliability = self._chance.choice([0.0, 0.02, 0.05, 0.1])

    def end(self) -> None:
        """Freezes, partitions and stalls run out by themselves; wrong clocks stay, and so may cordons."""
        self._active, self._network.unreliability = False, 0.0
        for pod in self._cluster.living:
            pod.throws = None

    def inject(self) -> None:
        if pods := self._cluster.living:
            busy = [pod for pod in pods if pod.holdings]
            self._chance.choice(self._kinds)(self._chance.choice(pods + 2 * busy))

    def ambush(self, record: Record) -> None:
        """A checkpoint in mid-output is rare, so that chance is seldom missed."""
        pod = self._cluster.pods.get(self._chance.choice([record.writer, record.owner]) or "")
        if pod and self._active and self._scheduler.happens(0.7 if record.series else _AMBUSH):
            self._network.process.call_later(self._network.delay(), self._strike, pod)

    def _strike(self, pod: Pod) -> None:
        if self._active and not pod.dead:
            self._scheduler.totals["ambushes"] += 1
            self._chance.choice(self._blows)(pod)

    def _lasting(self) -> float:
        return self._scheduler.now + self._chance.uniform(0.1, 1.6)

    def _replace(self, pod: Pod) -> None:
        if not pod.draining:
            self._network.process.call_later(self._chance.uniform(0, 0.2), self._cluster.add)

    def _crash(self, pod: Pod) -> None:
        self._scheduler.note("crashes", f"{pod.name} crashes")
        self._replace(pod)
        pod.kill()

    def _drain(self, pod: Pod) -> None:
        self._scheduler.note("drains", f"{pod.name} is told to stop")
        self._replace(pod)
        pod.drain()

    def _freeze(self, pod: Pod) -> None:
        pod.frozen_until = max(pod.frozen_until, self._lasting())
        self._scheduler.note("freezes", f"{pod.name} is frozen until {pod.frozen_until:.4f}")

    def _partition(self, pod: Pod) -> None:
        until, way = self._lasting(), self._chance.choice(["mute", "deaf", "mute and deaf"])
        self._scheduler.note("partitions", f"{pod.name} is {way} until {until:.4f}")
        if "mute" in way:
            pod.link.mute_until = until
        if "deaf" in way:
            pod.link.deaf_until = until

    def _skew(self, pod: Pod) -> None:
        pod.skew = self._chance.uniform(-1, 1)
        self._scheduler.note("clock jumps", f"the clock of {pod.name} is off by {pod.skew:.3f} s")

    def _cordon(self, pod: Pod) -> None:
        """Perhaps every executor, and for good. Else the cordon is lifted, or the controller falls silent."""
        others = [
            each.name for each in self._cluster.living if each is not pod and self._scheduler.happens(0.4)
        ]
        self._cordons = cordons = Cordons([pod.name, *others])
        until = self._lasting() if self._scheduler.happens(0.6) else math.inf
        self._scheduler.note("cordons", f"{', '.join(cordons.hosts)} cordoned until {until:.4f}")
        self._repeat(cordons, until)

    def _repeat(self, cordons: Cordons, until: float) -> None:
        if cordons is not self._cordons:
            return
        if self._scheduler.now < until:
            self._network.tell(cordons)
            self._network.process.call_later(0.2, self._repeat, cordons, until)
        elif self._scheduler.happens(0.5):
            self._network.tell(Cordons([]))

    def _burden(self, pod: Pod) -> None:
        """Programs become costly, on every executor or on one that is slow."""
        costs = {name: self._chance.choice([0, 0.01, 0.2]) for name in self._users.names}
        for each in self._cluster.living if self._scheduler.happens(0.5) else [pod]:
            each.costs = costs
            self._scheduler.note("uneven loads", f"on {each.name}, cycles cost {costs}")

    def _elect(self, _: Pod) -> None:
        nats, skew = self._network.process, self._chance.uniform(-0.5, 0.5)
        nats.frozen_until = self._scheduler.now + self._chance.uniform(0.05, 0.8)
        self._network.server.change_leader(skew)
        text = (
            f"JetStream stalls until {nats.frozen_until:.4f}; its new leader's clock is off by {skew:.3f} s"
        )
        self._scheduler.note("leader changes", text)

    def _damage(self, pod: Pod) -> None:
        """No more than a lane is meant to survive."""
        if not self._ledger.namings or self._damaged == series.ALWAYS_KEPT - 1:
            return
        lane, record = self._chance.choice(list(self._ledger.namings.items()))
        stream, subject = self._network.server.checkpoints, subjects.checkpoint(lane, record.series[-1].id)
        for chunk in list(stream.after(0, subject)):
            stream.held[chunk.seq] = chunk._replace(data=chunk.data[:-1] + b"?")
            if self._scheduler.happens(0.5):
                del stream.held[chunk.seq]
        self._damaged += 1
        self._scheduler.note("damaged checkpoints", f"{subject} is damaged")
        if self._scheduler.happens(0.5):
            self._crash(pod)

    def _throw(self, pod: Pod) -> None:
        """Or else its successor does, in replaying what is stored. Never a rehearsal, which would object."""
        if self._scheduler.happens(0.3):
            self._chance.choice([self._crash, self._drain])(pod)
        for each in self._cluster.living:
            if each.has_rehearsed and (each is pod or pod.dead or pod.draining):
                each.throws = self._chance.choice([InjectedError, OverLimitError])
        self._resume_soon(self._chance.choice(self._users.names))

    def _slow(self, pod: Pod) -> None:
        """As the watchdog does."""
        running = [(each.lane, hosted) for each in pod.holdings for hosted in each.lane.programs.values()]
        if not running:
            return
        lane, hosted = self._chance.choice(running)
        name = hosted.standing.name
        if self._scheduler.happens(0.3):
            self._scheduler.note("programs set aside", f"{pod.name} sets {name} aside")
            self._ledger.set_aside.add(name)
            hosted.steps_aside = True
        else:
            self._scheduler.note("slow programs", f"{pod.name} finds {name} too slow")
            self._ledger.to_be_halted.add(name)
            lane.halt(hosted, "it is too slow")
            self._resume_soon(name)

    def _resume_soon(self, name: str) -> None:
        """Perhaps with an edit first, as a user would mend it."""
        seconds = self._chance.uniform(0.1, 0.7)
        if self._scheduler.happens(0.4):
            self._network.process.call_later(self._chance.uniform(0, seconds), self._ask, name, "edit")
        action = self._chance.choice(["resume", "resume", "resume silently"])
        self._network.process.call_later(seconds, self._ask, name, action)

    def _ask(self, name: str, action: str) -> None:
        if self._active:
            self._users.ask(name, action)
