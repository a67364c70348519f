"""Stands in for the parts of `baton.store` that hold a socket. The rest of the store runs as it is."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any, Final, Self, TypeVar, cast

from baton.protocol.entries import Entry
from baton.protocol.members import SILENCE_SECONDS, Cordons, Member
from baton.store import Store
from baton.store.connection import TIMEOUT_SECONDS, Connection
from baton.store.errors import ConflictError, StoreError, UnansweredError
from baton.store.fleet import Fleet
from simulation.scheduler import Process, Scheduler, settle
from simulation.server import Publication, Server

_T = TypeVar("_T")
_PATIENCE: Final = 0.15  # of the real time-outs, so that more happens in a short run
_MISHAPS: Final = ("lost requests", "lost acks", "late requests", "misleading refusals")


class Network:
    def __init__(self, scheduler: Scheduler) -> None:
        self.scheduler, self.server = scheduler, Server(scheduler)
        self.process = Process(scheduler, "nats")
        self.latency = scheduler.chance.choice([0.002, 0.01, 0.03])
        self.unreliability = 0.0  # how likely a mishap is for each write, delivery and heartbeat
        self.late_until = 0.0  # a request that has timed out may land until then
        self.links: dict[str, Link] = {}

    def delay(self) -> float:
        return self.latency * self.scheduler.chance.random()

    def falters(self) -> bool:
        return self.scheduler.chance.random() < self.unreliability

    def tell(self, cordons: Cordons) -> None:
        for link in self.links.values():
            if link.gossip.heed and not link.deaf and not self.falters():
                link.process.call_later(self.delay(), link.gossip.heed, cordons)

    def connect(self, process: Process) -> Store:
        link = self.links[process.name] = Link(self, process)
        store = Store(link)
        store.fleet = cast(Fleet, link.gossip)
        return store


class Link(Connection):
    """A process's connection, and its own NATS client."""

    is_connected = True

    def __init__(self, network: Network, process: Process) -> None:
        super().__init__()
        self.client = cast(Any, self)
        self.server_info: dict[str, str] = {}
        self.network, self.process = network, process
        self.gossip = Gossip(self)
        self.mute_until = self.deaf_until = 0.0
        self._scheduler, self._server = network.scheduler, network.server
        self._unflushed: list[Publication] = []

    @property
    def mute(self) -> bool:
        return self.process.dead or self._scheduler.now < self.mute_until

    @property
    def deaf(self) -> bool:
        return self.process.dead or self._scheduler.now < self.deaf_until

    async def publish(self, subject: str, data: bytes, headers: dict[str, str]) -> None:
        """A batch's messages travel with its commit."""
        if not subject.endswith(".abandoned"):
            self._unflushed.append(Publication(subject, data, headers))
        elif not self.mute:
            self.network.process.call_later(self.network.delay(), self._server.abandon, headers)

    async def listen(self, subject: str, hear: object) -> Any:
        """Beside gossip there are only couriers' questions, and no simulated program has a sink."""

    async def request(
        self,
        subject: str,
        data: bytes,
        headers: dict[str, str] | None = None,
        timeout: float = TIMEOUT_SECONDS,
    ) -> bytes:
        sent, self._unflushed = [*self._unflushed, Publication(subject, data, headers or {})], []
        action = partial(self._server.publish, self.process.name, sent)
        position = await self._exchange(action, timeout * _PATIENCE, subject)
        return b'{"seq":%d}' % position if position else b""

    async def call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        writes = operation if "PURGE" in operation else None
        return await self._exchange(partial(self._server.call, operation, arguments), 2 * _PATIENCE, writes)

    async def get(self, stream: str, **which: Any) -> Entry | None:
        return await self._exchange(partial(self._server.streams[stream].get, **which), 2 * _PATIENCE, None)

    async def _exchange(self, action: Callable[[], _T], seconds: float, writes: str | None) -> _T:
        network, chance, outcome = self.network, self._scheduler.chance, self.process.create_future()
        mishap, delay = None, network.delay()
        if not (writes or self.mute or self.deaf or network.process.frozen_until > self._scheduler.now):
            # A short cut for most requests: one step, and an answer as stale as it can be.
            self.process.call_later(2 * delay, settle, outcome, action())
            return cast(_T, await outcome)
        if writes and network.falters():
            mishap = chance.choice(_MISHAPS)
            self._scheduler.note(mishap, f"{self.process.name} writes {writes}: one of the {mishap}")
            if mishap == "late requests":
                delay = seconds + chance.expovariate(4)
                network.late_until = max(network.late_until, self._scheduler.now + delay)
        if not self.mute and mishap != "lost requests":
            network.process.call_later(delay, self._serve, action, outcome, mishap)
        timer = self.process.call_later(seconds, settle, outcome, UnansweredError("NATS gave no answer"))
        result = await outcome
        timer.cancel()
        if isinstance(result, StoreError):
            raise result
        return cast(_T, result)

    def _serve(
        self, action: Callable[[], object], outcome: "asyncio.Future[Any]", mishap: str | None
    ) -> None:
        try:
            if mishap == "misleading refusals":  # it is stored all the same, or nothing stood in its way
                if self._scheduler.happens(0.5):
                    action()
                raise ConflictError("JetStream: another write to the subject is in flight")
            result = action()
        except StoreError as error:
            result = error
        if not self.deaf and mishap != "lost acks":
            self.process.call_later(self.network.delay(), settle, outcome, result)


class Reader:
    """Gives every message in order, as the real one does, but may lag and may stop within a batch."""

    def __init__(self, link: Link, stream: str, after: int, subject: str | None = None) -> None:
        self._link, self._network, self._stream = link, link.network, link.network.server.streams[stream]
        self._position, self._pattern = after, subject or ">"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    async def read(self) -> list[Entry]:
        while not (entries := await self._delivery(patient=True)):
            pass
        if len(entries) > 1 and self._network.scheduler.happens(0.2):
            del entries[self._network.scheduler.chance.randrange(1, len(entries)) :]
        self._position = entries[-1].seq
        return entries

    async def read_to_end(self) -> list[Entry]:
        entries = await self._delivery(patient=False)
        self._position = len(self._stream.history)
        return entries

    async def read_through(self, position: int) -> AsyncIterator[list[Entry]]:
        yield [entry for entry in await self.read_to_end() if entry.seq <= position]

    async def _delivery(self, *, patient: bool) -> list[Entry]:
        network, process, stream = self._network, self._link.process, self._stream
        arrival = process.create_future()

        def send() -> None:
            lag = network.scheduler.chance.expovariate(6) if network.falters() else network.delay()
            held_until = max(process.time(), self._link.deaf_until, network.process.frozen_until)
            process.call_at(held_until + lag, settle, arrival)

        if patient and not next(stream.after(self._position, self._pattern), None):
            self._position = max(self._position, len(stream.history))
            stream.waiting[self._pattern].append(send)
        else:
            send()
        await arrival
        return [Entry(*message) for message in stream.after(self._position, self._pattern)]


class LastOfEach(Reader):
    async def read_to_end(self) -> list[Entry]:
        last = {entry.subject: entry for entry in await super().read_to_end()}
        return sorted(last.values(), key=lambda entry: entry.seq)


class Gossip:
    """Heartbeats go over core NATS, so they go on while JetStream stalls. One sender's stay in order."""

    def __init__(self, link: Link) -> None:
        self.hear: Callable[[Member], None] | None = None
        self.heed: Callable[[Cordons], None] | None = None
        self._link, self._network = link, link.network
        self._arrives_at = 0.0

    async def announce(self, member: Member) -> None:
        network = self._network
        if self._link.mute:
            return
        network.scheduler.totals["heartbeats with a load"] += any(member.loads.values())
        network.scheduler.totals["offers under a cordon"] += member.cordoned and bool(member.offers)
        delay = network.scheduler.chance.expovariate(4) if network.falters() else network.delay()
        self._arrives_at = max(self._arrives_at, network.scheduler.now + delay)
        for link in network.links.values():
            if link.gossip.hear and not link.deaf and not network.falters():
                link.process.call_at(self._arrives_at, link.gossip.hear, member)

    async def hear_members(self, hear: Callable[[Member], None]) -> None:
        self.hear = hear

    async def hear_cordons(self, hear: Callable[[Cordons], None]) -> None:
        self.heed = hear

    async def is_disconnected(self, executor: str) -> bool:
        """True also of a living executor whose connection has broken."""
        other = self._network.links[executor]
        unanswered = self._link.mute or self._link.deaf or other.process.frozen_until > other.process.time()
        await asyncio.sleep(SILENCE_SECONDS if unanswered else self._network.delay())
        return not unanswered and other.mute and (other.process.dead or other.deaf)

    async def answer(self, executor: str, report: object) -> None:
        """No one asks."""
