"""The places in a fleet. Each has one process at a time, and notes any that ends unasked."""

import asyncio
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from itertools import count
from pathlib import Path

from baton.cli.errors import Failure
from baton.cli.local.children import Child, LocalExecutor, LocalGateway
from loadtest.cluster import Peer
from loadtest.hosts import Host
from loadtest.members import member_id

_START_SECONDS = 180
_ABOUT_NATS = ("NATS", "JetStream")


class Post(ABC):
    def __init__(self, host: Host) -> None:
        self.host, self.name = host, host.name
        self.busy = False  # a fault has it
        self.troubles: list[str] = []
        self.refusals: list[str] = []  # why a process would not start

    @property
    @abstractmethod
    def process(self) -> subprocess.Popen[bytes]: ...

    @abstractmethod
    async def start(self) -> None: ...

    def kill(self) -> None:
        self.died()
        self.process.kill()
        self.process.wait()

    def died(self) -> bool:
        if (status := self.process.poll()) is not None:
            self.troubles.append(
                f"{self.name} ended unasked with status {status}, seen at {time.strftime('%X')}"
            )
        return status is not None

    async def stop(self) -> None:
        """With SIGTERM."""
        if not self.died():
            await self._stop()

    @abstractmethod
    async def _stop(self) -> None: ...


class ServerPost(Post):
    def __init__(self, peer: Peer) -> None:
        super().__init__(peer.place)
        self.peer = peer

    @property
    def process(self) -> subprocess.Popen[bytes]:
        return self.peer.process

    async def start(self) -> None:
        await asyncio.to_thread(self.peer.start)

    async def _stop(self) -> None:
        await asyncio.to_thread(self.peer.stop)


class _BatonPost(Post):
    child: Child

    def __init__(self, host: Host, launched: list[Child]) -> None:
        super().__init__(host)
        self._launched = launched

    @property
    def process(self) -> subprocess.Popen[bytes]:
        return self.child.process

    @abstractmethod
    def _new_child(self) -> Child: ...

    async def start(self) -> None:
        """A process that cannot use NATS as it starts exits 1. Like any supervisor, this tries again."""
        deadline = time.monotonic() + _START_SECONDS
        while True:
            child = self._new_child()
            try:
                with self.host.entered():
                    child.launch()
                self._launched.append(child)
                await asyncio.to_thread(self._wait_until_ready, child)
            except Failure as failure:
                last_line = failure.message.rpartition("\n")[2]
                if child.process.returncode == 1 and any(word in last_line for word in _ABOUT_NATS):
                    self.refusals.append(last_line.strip())
                else:
                    self.troubles.append(failure.message)
                    child.process.kill()  # one that its rehearsal holds back is still running
                if time.monotonic() > deadline:
                    raise
            else:
                self.child = child
                return

    def _wait_until_ready(self, child: Child) -> None:
        with self.host.entered():
            child.wait_until_ready()

    async def _stop(self) -> None:
        await self.dismiss(self.child)

    async def dismiss(self, child: Child) -> None:
        if status := await asyncio.to_thread(child.stop):
            self.troubles.append(child.failure(f"left with status {status} after SIGTERM").message)


class ExecutorPost(_BatonPost):
    child: LocalExecutor

    def __init__(self, host: Host, launched: list[Child], logs: Path, nats_url: str) -> None:
        super().__init__(host, launched)
        self.release = "blue"
        self._logs, self._nats_url, self._numbers = logs, nats_url, count(1)

    def _new_child(self) -> Child:
        return LocalExecutor(f"{self.name}.{next(self._numbers)}", self._logs, self._nats_url, self.release)

    @property
    def member(self) -> str:
        return member_id(self.child)


class _Gateway(LocalGateway):
    host: Host

    @property
    def address(self) -> str:
        return f"{self.host.address}:{self.port}"

    def _is_ready(self) -> bool:
        with suppress(OSError), socket.create_connection((self.host.address, self.port), timeout=1):
            return True
        return False


class GatewayPost(_BatonPost):
    def __init__(self, host: Host, launched: list[Child], logs: Path, nats_url: str, token: str) -> None:
        super().__init__(host, launched)
        self._port = host.port(7400)
        self.address = f"{host.address}:{self._port}"
        self._logs, self._nats_url, self._token = logs, nats_url, token

    def _new_child(self) -> Child:
        gateway = _Gateway(self._logs, self._port, self._nats_url, self._token)
        gateway.host, gateway.name, gateway.log_path = self.host, self.name, self._logs / f"{self.name}.log"
        return gateway
