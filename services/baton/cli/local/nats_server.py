"""One nats-server with JetStream on loopback, as a child process."""

import contextlib
import json
import socket
import subprocess
import time
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from baton.cli.errors import Failure
from baton.cli.local.nats_binary import ensure_nats_server
from baton.cli.local.pid_files import lock_or_holder
from baton.cli.local.ports import HOST
from baton.cli.local.tether import spawn

START_TIMEOUT_SECONDS = 120  # a large store is checked before the port opens
STOP_TIMEOUT_SECONDS = 30
POLL_SECONDS = 0.005


class Credentials(NamedTuple):
    """Both must be safe in a URL, as from `secrets.token_urlsafe`: nats-py decodes no escapes."""

    user: str
    password: str


class NatsServer:
    """Keeps its data, configuration and log in `directory`. As a context manager, starts and stops.

    Port 0 takes a free one at the first start and keeps it. With `sync_always=False` the server
    acknowledges a write before it is on disk, as it does by default.
    """

    name = "nats-server"
    host = HOST

    def __init__(
        self,
        directory: Path,
        *,
        port: int = 0,
        credentials: Credentials | None = None,
        sync_always: bool = True,
    ) -> None:
        self.directory = directory.absolute()
        self.port = port
        self.log_path = self.directory / "nats.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._credentials = credentials
        self._sync_always = sync_always
        self._log_start = 0

    @property
    def url(self) -> str:
        """What a client connects to. It holds the password, if there is one: keep it out of argv."""
        if self._credentials is None:
            return f"nats://{self.host}:{self.port}"
        user, password = self._credentials
        return f"nats://{user}:{password}@{self.host}:{self.port}"

    def start(self) -> None:
        """Return once the server greets clients, or raise `Failure` and leave nothing running."""
        try:
            process = self.process = self._spawn(ensure_nats_server())
        except OSError as error:
            raise Failure(f"Cannot run nats-server in {self.directory}: {error.strerror}.") from None
        try:
            self._wait_until_ready(process)
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(STOP_TIMEOUT_SECONDS)
        self.kill()

    def kill(self) -> None:
        """End the server as a crash would."""
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def restart(self) -> None:
        """Stop, then start on the same port and data."""
        self.stop()
        self.start()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _spawn(self, program: Path) -> subprocess.Popen[bytes]:
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (self.directory / "nats.pid").open("a+") as pid_file:
            self._claim_directory(pid_file)
            for stale in self.directory.glob("*.ports"):
                stale.unlink()
            config = self._write_config()
            with self.log_path.open("ab") as log:  # a restart keeps what explains a crash
                self._log_start = log.tell()
                return spawn(
                    [program, "--config", config],
                    log,
                    cwd=self.directory,
                    pass_fds=[pid_file.fileno()],  # so the lock lasts exactly as long as the server
                )

    def _claim_directory(self, pid_file: IO[str]) -> None:
        # nats-server does not lock its store, and two servers on one would corrupt it.
        if (holder := lock_or_holder(pid_file)) is not None:
            raise Failure(
                f"A nats-server (process {holder}) is already using {self.directory}. "
                "Stop it, or choose another directory."
            )

    def _settings(self) -> dict[str, Any]:
        jetstream = {"store_dir": "."}
        if self._sync_always:
            jetstream["sync_interval"] = "always"
        settings = {
            "host": self.host,
            "port": self.port or -1,  # -1 lets the server pick, so nobody can take the port in between
            "pid_file": "nats.pid",
            "ports_file_dir": ".",
            "jetstream": jetstream,
        }
        if self._credentials is not None:
            settings["authorization"] = self._credentials._asdict()
        return settings

    def _write_config(self) -> Path:
        path = self.directory / "nats.conf"
        path.unlink(missing_ok=True)
        path.touch(mode=0o600)
        path.write_text(json.dumps(self._settings(), indent=2, ensure_ascii=False), encoding="utf-8")
        return path

    def _wait_until_ready(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while (port := self._answering_port()) is None:
            if process.poll() is not None:
                raise Failure(self._why_it_exited())
            if time.monotonic() > deadline:
                raise Failure(f"nats-server did not answer in {START_TIMEOUT_SECONDS} s. See {self.log_path}")
            time.sleep(POLL_SECONDS)
        self.port = port

    def _answering_port(self) -> int | None:
        # The server writes this file once it listens, so another program on the port is never taken for it.
        for ports_file in self.directory.glob("*.ports"):
            with contextlib.suppress(OSError, ValueError):
                port = int(json.loads(ports_file.read_bytes())["nats"][0].rpartition(":")[2])
                with socket.create_connection((self.host, port), timeout=1) as connection:
                    if connection.recv(4) == b"INFO":
                        return port
        return None

    def _why_it_exited(self) -> str:
        log = self.log_path.read_bytes()[self._log_start :].decode(errors="replace").strip()
        if "address already in use" in log:
            return f"Port {self.port} is in use, so NATS cannot start. Free it, or choose another port."
        last_line = log.rpartition("\n")[2]
        return f"nats-server stopped as it started: {last_line}\nSee {self.log_path}"
