"""The fleet that faults are played on, and this process's own connections to it."""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from nats.aio.msg import Msg

from baton.cli.local.children import Child
from baton.protocol import subjects
from baton.protocol.members import Member
from baton.store.connection import Connection
from baton.store.errors import StoreError
from baton.store.fleet import Fleet
from loadtest.chaos.posts import ExecutorPost, GatewayPost, Post, ServerPost
from loadtest.chaos.sandbox import Disk, Network
from loadtest.cluster import SERVER_NAMES, Cluster
from loadtest.hosts import Host


class Stage:
    """Three servers, three executors and two gateways. With a network, the last server has a disk to fill."""

    def __init__(self, directory: Path, network: Network | None) -> None:
        self.directory, self.network = directory, network
        self.token = secrets.token_hex(24)
        self._launched: list[Child] = []
        place = network.add_host if network else Host
        self._cluster = Cluster(directory, list(map(place, SERVER_NAMES)))
        shared = self._launched, directory / "logs", self._cluster.url
        self.servers = list(map(ServerPost, self._cluster.peers))
        self.executors = [ExecutorPost(place(f"executor-{number}"), *shared) for number in (1, 2, 3)]
        self.gateways = [GatewayPost(place(f"gateway-{number}"), *shared, self.token) for number in (1, 2)]
        self.posts: list[Post] = [*self.servers, *self.executors, *self.gateways]
        self.disk = network and Disk(self.servers[-1].peer.directory / "jetstream")
        self.links = [
            Connection() for _ in self.servers
        ]  # one to each server, so that some link always works
        self.heartbeats: defaultdict[str, Member] = defaultdict(lambda: Member("", "", 0))  # the latest
        self.last_output_at = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            stack.callback(self.kill_all)
            await asyncio.to_thread(self._cluster.start)
            for link, server in zip(self.links, self.servers, strict=True):
                await link.open(server.peer.url, "chaos")
                stack.push_async_callback(link.close)
                await link.listen(subjects.output("*", "*", "entry"), self._note_output)
                await Fleet(link).hear_members(self._note_heartbeat)
            await asyncio.gather(*(post.start() for post in (*self.executors, *self.gateways)))
            yield

    def kill_all(self) -> None:
        for child in self._launched:
            child.process.kill()
            child.process.wait()
        self._cluster.stop()

    async def _note_output(self, _: Msg) -> None:
        self.last_output_at = time.monotonic()

    def _note_heartbeat(self, member: Member) -> None:
        self.heartbeats[member.id] = member

    async def call(self, operation: str, **arguments: Any) -> dict[str, Any] | None:
        """JetStream's answer through the first link that gives one."""
        for link in self.links:
            if link.client.is_connected:
                with suppress(StoreError, TimeoutError):
                    async with asyncio.timeout(1):
                        return await link.call(operation, **arguments)
        return None

    async def step_down_meta_leader(self) -> bool:
        connection = Connection()
        try:
            await connection.open(self._cluster.operator_url, "chaos")
            return bool(await connection.call("META.LEADER.STEPDOWN"))
        except StoreError:
            return False
        finally:
            await connection.close()

    async def revive(self) -> None:
        """Start again whatever has died while no fault had it."""
        for post in self.posts:
            if not post.busy and post.died():
                post.busy = True
                await post.start()
                post.busy = False

    def troubles(self) -> list[str]:
        """Processes that ended unasked, or printed a traceback."""
        logs = {each.log_path for each in (*self._launched, *self._cluster.peers)}
        signs = (b"Traceback (most recent call last)", b"panic: ", b"fatal error: ")
        return [trouble for post in self.posts for trouble in post.troubles] + [
            f"{log} holds a traceback"
            for log in sorted(logs)
            if any(map(log.read_bytes().__contains__, signs))
        ]
