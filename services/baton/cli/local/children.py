"""The gateway and the executors of a local fleet, each a `baton` process with a log."""

import math
import os
import socket
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Final

from baton.cli.errors import Failure
from baton.cli.local.ports import HOST, claimable, kept_if_free
from baton.cli.local.tether import spawn
from baton.graph.faults import printable
from baton.protocol.build import build_digest

# -P keeps the working folder's files from being imported in place of the installed ones.
BATON: Final = (sys.executable, "-P", "-m", "baton")
START_SECONDS: Final = 60
REHEARSAL_SECONDS: Final = 30 * 60
STOP_SECONDS: Final = 40  # longer than an executor's drain
_POLL_SECONDS: Final = 0.02
_REMINDER_SECONDS: Final = 10
_LOG_LINES_SHOWN: Final = 12
_FLEET_SETTINGS: Final = (  # as they may be exported for another fleet
    *(
        "BATON_ADMIN_TOKEN",
        "BATON_REPLICAS",
        "BATON_SERVER",
        "BATON_TOKEN",
        "BATON_TLS_CERT",
        "BATON_TLS_KEY",
    ),
    *("BATON_NATS_USER", "BATON_NATS_PASSWORD", "BATON_NATS_CREDS", "BATON_NATS_CA"),
    *("BATON_INGEST", "BATON_INGEST_TOKEN"),
)

# How an executor's answers to /readyz begin.
_REHEARSING: Final = "rehearsing"
_WAYS_ON: Final = {
    "it computes differently": "If the change is intended, run `baton rollout accept`, and the fleet goes on "
    "by itself.\nIf it is not, fix the code and run `baton rollout` again.",
    "the fleet": "Install a release that can work with this fleet's data, and run `baton rollout`.",
}


class HeldBack(Failure):
    """An executor runs, but may take no lanes. Waiting will not change that."""


class Child(ABC):
    """Secrets reach it through `settings`, its environment, as any user can read its arguments."""

    process: subprocess.Popen[bytes]

    def __init__(
        self, name: str, logs: Path, port: int, settings: dict[str, str], code: Path | None = None
    ) -> None:
        self.name = name
        self.code = code  # a variant that it runs in place of the installed package
        self.port = port
        self.log_path = logs / f"{name}.log"
        self.has_been_ready = False  # since its last launch
        self._settings = settings
        self._awaited_since: float | None = None
        self._log_start = 0
        self._asked_to_stop = False

    def launch(self) -> None:
        self.has_been_ready, self._awaited_since = False, None
        inherited = {name: value for name, value in os.environ.items() if name not in _FLEET_SETTINGS}
        if self.code:
            inherited["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.code), os.getenv("PYTHONPATH")]))
        try:
            command = [*BATON, *self._arguments()]
            self.log_path.parent.mkdir(mode=0o700, exist_ok=True)
            with self.log_path.open("ab") as log:
                self._log_start, self._asked_to_stop = log.tell(), False
                self.process = spawn(command, log, env=inherited | self._settings)
        except OSError as error:
            raise Failure(f"Cannot start {self.name}: {error}") from None

    def check_start(self) -> bool:
        """Whether it is ready yet. Raises `Failure`, with the end of its log, and then leaves it stopped."""
        self.has_been_ready = self._is_ready()
        if not self.has_been_ready:
            if (status := self.process.poll()) is not None:
                raise self.failure(f"stopped as it started, with status {status}")
            self._awaited_since = self._awaited_since or time.monotonic()
            if time.monotonic() - self._awaited_since > (patience := self._patience()):
                self.stop()
                raise self.failure(f"was not ready in {patience} s")
        return self.has_been_ready

    def wait_until_ready(self) -> None:
        while not self.check_start():
            time.sleep(_POLL_SECONDS)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def ask_to_stop(self) -> None:
        # Once: a second SIGTERM could come after it has taken its handler down, and kill it.
        if not self._asked_to_stop:
            self._asked_to_stop = True
            self.process.terminate()

    def stop(self) -> int:
        """Wait for it to end, and give its exit status."""
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_SECONDS)
        self.process.kill()
        return self.process.wait()

    def failure(self, what: str) -> Failure:
        try:
            lines = self.log_path.read_bytes()[self._log_start :].decode(errors="replace").splitlines()
        except OSError as error:
            lines = [str(error)]
        end = "".join(f"\n  {line}" for line in lines[-_LOG_LINES_SHOWN:])
        return Failure(f"{self.name} {what}. The end of {self.log_path}:{end or ' (empty)'}")

    def _patience(self) -> float:
        return START_SECONDS

    @abstractmethod
    def _arguments(self) -> list[str]: ...

    @abstractmethod
    def _is_ready(self) -> bool: ...


class LocalGateway(Child):
    def __init__(self, logs: Path, port: int, nats_url: str, token: str, code: Path | None = None) -> None:
        super().__init__("gateway", logs, port, {"BATON_NATS": nats_url, "BATON_ADMIN_TOKEN": token}, code)
        self.ingest_port: int | None = None  # as `port`; None for no HTTP ingest
        self._build: str | None = None

    def launch(self) -> None:
        self._build = None if self.code else _installed_build()
        super().launch()

    def runs_installed_code(self) -> bool:
        return self.process.poll() is None and self._build == _installed_build()

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    @property
    def ingest_url(self) -> str:
        return f"http://{HOST}:{self.ingest_port}"

    def _arguments(self) -> list[str]:
        self.port = claimable(self.port)  # or another program's listener would pass for its own
        if self.ingest_port is None:
            return ["gateway", "--listen", self.address]
        with socket.create_server((HOST, self.port)):  # so that the two differ
            self.ingest_port = claimable(self.ingest_port)
        return ["gateway", "--listen", self.address, "--ingest", f"{HOST}:{self.ingest_port}"]

    def _is_ready(self) -> bool:
        with suppress(OSError), socket.create_connection((HOST, self.port), timeout=1):
            return True
        return False


class LocalExecutor(Child):
    def __init__(self, name: str, logs: Path, nats_url: str, release: str, code: Path | None = None) -> None:
        super().__init__(name, logs, 0, {"BATON_NATS": nats_url}, code)
        self.release = release
        self.held_back: str | None = None  # why, until `check_start` finds it ready
        self._answer = ""  # to /readyz

    def launch(self) -> None:
        self.held_back, self._answer = None, ""
        super().launch()

    def wait_until_ready(self, still_rehearsing: Callable[[], object] = lambda: None) -> None:
        """Raises `HeldBack` as soon as it is, and then leaves it running."""
        reminded = time.monotonic()
        while not self.check_start():
            if self.held_back:
                raise HeldBack(self.why_held_back)
            if self._answer.startswith(_REHEARSING) and time.monotonic() - reminded > _REMINDER_SECONDS:
                reminded = time.monotonic()
                still_rehearsing()
            time.sleep(_POLL_SECONDS)

    @property
    def why_held_back(self) -> str:
        return f"{self.name} ({self.release}) is held back, as {self.held_back}"

    @property
    def ways_on(self) -> str:
        return next(ways for start, ways in _WAYS_ON.items() if (self.held_back or "").startswith(start))

    @property
    def http(self) -> str:
        """HOST:PORT of /readyz, /healthz and /metrics."""
        return f"{HOST}:{self.port}"

    def _arguments(self) -> list[str]:
        self.port = claimable(kept_if_free(self.port))
        return ["executor", f"--release={self.release}", "--http", self.http]

    def _is_ready(self) -> bool:
        with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, self.port, timeout=1)) as probe:
            probe.request("GET", "/readyz")
            response = probe.getresponse()
            if (answer := printable(response.read().decode(errors="replace").strip())) != self._answer:
                self._answer, self._awaited_since = answer, None  # it has got further
            if response.status == 200:
                self.held_back = None
            elif answer.startswith(tuple(_WAYS_ON)):  # a passing trouble, such as losing NATS, lifts no hold
                self.held_back = answer
            return response.status == 200
        return False

    def _patience(self) -> float:
        if self.held_back:
            return math.inf
        return REHEARSAL_SECONDS if self._answer.startswith(_REHEARSING) else START_SECONDS


def _installed_build() -> str:
    """As the files are now, and not as they were when this process started."""
    try:
        return build_digest.__wrapped__()
    except OSError as error:
        raise Failure(f"Cannot read the installed code: {error}") from None
