"""The kinds of fault. Each strikes, lasts a while, heals what it broke, and returns."""

import asyncio
import random
import signal
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from baton.protocol import subjects
from loadtest.chaos.posts import ExecutorPost, Post
from loadtest.chaos.stage import Stage
from loadtest.hosts import Host

_STREAMS = (subjects.FEED_STREAM, subjects.OUT_STREAM, subjects.CATALOGUE_STREAM, subjects.CHECKPOINT_STREAM)
_OFFER_SECONDS = 3


@dataclass
class Blow:
    """What one fault works with. It calls `struck` once it has really happened."""

    stage: Stage
    chance: random.Random
    posts: Sequence[Post]  # no other fault has these
    struck: Callable[[str], None]

    @property
    def post(self) -> Post:
        return self.posts[0]

    async def last(self, least: float, most: float) -> None:
        await asyncio.sleep(self.chance.uniform(least, most))


async def _kill(blow: Blow) -> None:
    for post in blow.posts:
        post.kill()
    blow.struck(", ".join(post.name for post in blow.posts))
    await blow.last(0, 2)
    await asyncio.gather(*(post.start() for post in blow.posts))


async def _terminate(blow: Blow) -> None:
    blow.struck(blow.post.name)
    await blow.post.stop()
    await blow.post.start()


async def _replace(blow: Blow) -> None:
    """Begins a rollout: the successor is ready before the old one is told to go. Later starts carry it on."""
    post, old = blow.post, blow.post.child
    release = "green" if old.release == "blue" else "blue"
    for each in blow.stage.executors:
        each.release = release
    blow.struck(post.name)
    await post.start()
    await post.dismiss(old)


async def _kill_in_handover(blow: Blow, side: Literal["giver", "heir"]) -> None:
    """SIGTERM starts hand-overs. One side dies within moments of an offer, so at any step of that move."""
    heard = blow.stage.heartbeats
    heir, giver = sorted(blow.posts, key=lambda post: len(heard[post.member].lanes))
    giver_id, heir_id, victim = giver.member, heir.member, giver if side == "giver" else heir
    giver.child.ask_to_stop()
    deadline = time.monotonic() + _OFFER_SECONDS
    while not (offered := heir_id in heard[giver_id].offers.values()):
        if time.monotonic() > deadline or giver.process.poll() is not None:
            break
        await asyncio.sleep(0.002)
    await blow.last(0, 0.03)
    restarts = []
    if offered and giver.process.poll() is None:
        victim.kill()
        blow.struck(victim.name)
        restarts.append(victim.start())
    if not (restarts and victim is giver):
        restarts.append(_restart(giver))
    await asyncio.gather(*restarts)


async def _restart(post: ExecutorPost) -> None:
    await post.dismiss(post.child)
    await post.start()


async def _freeze(blow: Blow, least: float, most: float) -> None:
    blow.post.process.send_signal(signal.SIGSTOP)
    blow.struck(blow.post.name)
    await blow.last(least, most)
    blow.post.process.send_signal(signal.SIGCONT)


async def _step_down_stream(blow: Blow) -> None:
    (stream,) = blow.chance.choices(_STREAMS, weights=(3, 3, 1, 1))
    if await blow.stage.call(f"STREAM.LEADER.STEPDOWN.{stream}"):
        blow.struck(stream)


async def _step_down_meta(blow: Blow) -> None:
    if await blow.stage.step_down_meta_leader():
        blow.struck("the cluster")


async def _fill_disk(blow: Blow) -> None:
    """At its first failed write the server switches JetStream off, until it is restarted."""
    with blow.stage.disk.full():
        blow.struck(blow.post.name)
        await blow.last(2, 6)
    await blow.post.stop()
    await blow.post.start()


async def _partition(blow: Blow, others: Callable[[Blow], list[Host]], one_way: bool = False) -> None:
    host, hosts = blow.post.host, others(blow)
    outward, inward = [(host, other) for other in hosts], [(other, host) for other in hosts]
    choices = [("to", outward), ("from", inward)] if one_way else [("to and from", outward + inward)]
    direction, ways = blow.chance.choice(choices)
    with blow.stage.network.cut(ways):
        blow.struck(f"{host.name} {direction} {', '.join(other.name for other in hosts)}")
        await blow.last(0.5, blow.chance.choice([3, 3, 14]))


def _servers(blow: Blow) -> list[Host]:
    return [server.host for server in blow.stage.servers if server is not blow.post]


def _one_server(blow: Blow) -> list[Host]:
    return [blow.chance.choice(_servers(blow))]


def _clients(blow: Blow) -> list[Host]:
    stage = blow.stage
    return [stage.network.outside, *(post.host for post in (*stage.executors, *stage.gateways))]


@dataclass(frozen=True)
class Kind:
    name: str
    weight: float
    strike: Callable[[Blow], Awaitable[None]]
    among: Callable[[Stage], Sequence[Post]] = lambda _: ()
    takes: int = 1  # so many of those, if there are any
    needs_sandbox: bool = False


def _executors(stage: Stage) -> Sequence[Post]:
    return stage.executors


def _gateways(stage: Stage) -> Sequence[Post]:
    return stage.gateways


def _nats(stage: Stage) -> Sequence[Post]:
    return stage.servers


def _cut(name: str, weight: float, among: Callable[[Stage], Sequence[Post]], **how: object) -> Kind:
    return Kind(name, weight, partial(_partition, **how), among, needs_sandbox=True)


# A short freeze ends about when the others give up on a silent executor; a long one may outlast a connection.
_SHORT, _LONG = partial(_freeze, least=0.1, most=1.5), partial(_freeze, least=3, most=13)

# Most faults of a server stall JetStream for an election, so they are rarer.
KINDS = (
    Kind("executor killed", 14, _kill, _executors),
    Kind("all executors killed", 1, _kill, _executors, takes=3),
    Kind("giver killed in a hand-over", 5, partial(_kill_in_handover, side="giver"), _executors, takes=2),
    Kind("heir killed in a hand-over", 5, partial(_kill_in_handover, side="heir"), _executors, takes=2),
    Kind("executor terminated", 3, _terminate, _executors),
    Kind("executor replaced by another release", 4, _replace, _executors),
    Kind("executor frozen briefly", 12, _SHORT, _executors),
    Kind("executor frozen long", 3, _LONG, _executors),
    Kind("gateway killed", 7, _kill, _gateways),
    Kind("gateway terminated", 2, _terminate, _gateways),
    Kind("gateway frozen briefly", 3, _SHORT, _gateways),
    Kind("gateway frozen long", 1, _LONG, _gateways),
    Kind("server killed", 3, _kill, _nats),
    Kind("all servers killed", 0.5, _kill, _nats, takes=3),
    Kind("server terminated", 1.5, _terminate, _nats),
    Kind("server frozen briefly", 4, _SHORT, _nats),
    Kind("server frozen long", 1, _LONG, _nats),
    Kind("stream leader stepped down", 10, _step_down_stream),
    Kind("meta leader stepped down", 3, _step_down_meta),
    Kind("server's disk full", 1.5, _fill_disk, lambda stage: stage.servers[-1:], needs_sandbox=True),
    _cut("executor cut off", 4, _executors, others=_servers),
    _cut("executor cut off one way", 3, _executors, others=_servers, one_way=True),
    _cut("gateway cut off", 2, _gateways, others=_servers),
    _cut("server cut from its peers", 1.5, _nats, others=_servers),
    _cut("server cut from one peer one way", 1.5, _nats, others=_one_server, one_way=True),
    _cut("server cut from its clients", 1.5, _nats, others=_clients),
)
