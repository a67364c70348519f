"""A whole fleet on loopback: NATS, a gateway and executors, each a process of its own."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Annotated, Final, Self

import msgspec

from baton.cli.errors import Failure
from baton.cli.local.children import HeldBack, LocalExecutor, LocalGateway
from baton.cli.local.nats_server import Credentials, NatsServer
from baton.cli.local.rollout import Progress, Rollout

_Secret = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_-]{16,256}\Z")]  # safe in a URL and a header
_Port = Annotated[int, msgspec.Meta(ge=0, lt=2**16)]

_log: Final = logging.getLogger(__name__)


class Settings(msgspec.Struct, frozen=True):
    """What a fleet's clients depend on. Port 0 is any free one."""

    token: _Secret = msgspec.field(default_factory=lambda: secrets.token_hex(24))
    nats_password: _Secret = msgspec.field(default_factory=lambda: secrets.token_hex(24))
    gateway_port: _Port = 0
    nats_port: _Port = 0
    ingest_port: _Port | None = None  # None for no HTTP ingest


class LocalFleet:
    """Keeps its data and logs in `directory`. As a context manager, starts and stops.

    Its methods block, and raise `Failure`. They may be called from any one thread at a time.
    A `code` is a folder from `make_variant`, to be run in place of the installed package.
    """

    def __init__(
        self,
        directory: Path,
        executors: int = 2,
        sync_always: bool = True,
        *,
        release: str | None = None,
        settings: Settings | None = None,
        code: Path | None = None,
    ) -> None:
        self._settings = settings = settings or Settings()
        self.directory = directory.absolute()
        self.logs = self.directory / "logs"
        self.token = settings.token
        self.nats = NatsServer(
            self.directory / "nats",
            port=settings.nats_port,
            credentials=Credentials("baton", settings.nats_password),
            sync_always=sync_always,
        )
        self.executors: list[LocalExecutor] = []  # oldest first
        self._first_releases = [release or version("baton-fleet")] * executors
        self._first_code = code
        self._numbers = count(1)
        self._rollout: Rollout | None = None
        self._gateway: LocalGateway | None = None

    @property
    def nats_url(self) -> str:
        return self.nats.url

    @property
    def gateway_child(self) -> LocalGateway:
        assert self._gateway, "the fleet is not running"
        return self._gateway

    @property
    def gateway(self) -> str:
        """HOST:PORT."""
        return self.gateway_child.address

    @property
    def is_held_back(self) -> bool:
        """Whether every executor is, so that no program runs."""
        return all(executor.held_back for executor in self.executors)

    def start(self) -> None:
        """Return once every process is ready or held back, or else leave none running."""
        try:
            self.nats.start()
            port, code = self._settings.gateway_port, self._first_code
            gateway = LocalGateway(self.logs, port, self.nats_url, self.token, code)
            gateway.ingest_port = self._settings.ingest_port
            gateway.launch()
            self._gateway = gateway
            for executor in [self.launch_executor(release, code) for release in self._first_releases]:
                with suppress(HeldBack):
                    executor.wait_until_ready(partial(_log.info, "%s is still rehearsing", executor.name))
            gateway.wait_until_ready()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self.stop_executors()
        if self._gateway:
            self._gateway.stop()
        self.nats.stop()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def restart_gateway(self, code: Path | None = None) -> None:
        """On the same port."""
        self.gateway_child.stop()
        self.gateway_child.code = code
        self.gateway_child.start()

    def launch_executor(self, release: str, code: Path | None = None) -> LocalExecutor:
        """Start one, and do not wait for it."""
        executor = LocalExecutor(f"executor-{next(self._numbers)}", self.logs, self.nats_url, release, code)
        executor.launch()
        self.executors.append(executor)
        return executor

    def add_executor(self, release: str, code: Path | None = None) -> LocalExecutor:
        """Start one, and wait until it is ready. One that is `HeldBack` stays."""
        executor = self.launch_executor(release, code)
        try:
            executor.wait_until_ready()
        except Failure:
            if executor.process.poll() is not None:
                self.executors.remove(executor)
            raise
        return executor

    def stop_executor(self, executor: LocalExecutor) -> int:
        """Let it drain, and give its exit status."""
        status = executor.stop()
        self.executors.remove(executor)
        if self._rollout and self._rollout.newcomer is executor:
            self._rollout = None
        return status

    def stop_executors(self) -> None:
        """All at once, so that they checkpoint their lanes and do not pass them round first."""
        for executor in self.executors:
            executor.ask_to_stop()
        while self.executors:
            self.stop_executor(self.executors[0])

    def rollout(
        self,
        release: str,
        on_progress: Callable[[Progress], object] = lambda _: None,
        code: Path | None = None,
    ) -> None:
        """Replace every executor. It takes the place of an earlier rollout that was `HeldBack`."""
        if self._rollout and self._rollout.newcomer:
            self.stop_executor(self._rollout.newcomer)
        launch = partial(self.launch_executor, release, code)
        self._rollout = Rollout(list(self.executors), launch, self.stop_executor)
        self._rollout.run(on_progress)

    def resume_rollout(self, on_progress: Callable[[Progress], object]) -> None:
        """Go on with one that was held back, if its new executor has since been found ready."""
        if self._rollout and self._rollout.newcomer and self._rollout.newcomer.has_been_ready:
            self._rollout.run(on_progress)
