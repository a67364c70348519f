"""A network and mounts that only this process and its children see, and that go when they do."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from baton.cli.errors import Failure
from loadtest.hosts import Host

_UNSHARE = ("unshare", "--net", "--mount")
_ENTERED = "BATON_CHAOS_SANDBOX"
_NAMESPACES = Path("/run/netns")
_SUBNET = "10.77.0"
_NOBODY = "02:00:00:00:00:00"
_DISK_BYTES = 8 * 2**30  # a limit: memory is taken only for what is stored


def _run(*command: object) -> None:
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, process_group=0)
    if done.returncode:
        raise Failure(f"`{' '.join(words)}` failed: {done.stderr.strip()}")


def obstacle() -> str | None:
    """Why there can be no sandbox here."""
    if missing := [tool for tool in ("ip", "unshare", "mount") if not shutil.which(tool)]:
        return f"`{missing[0]}` is not installed"
    try:
        _run(*_UNSHARE, "mount", "-t", "tmpfs", "trial", "/run")
    except Failure:
        return "this user may not make namespaces or mounts"
    return None


def enter() -> None:
    """Start this program again inside the sandbox, as the same process, and return there."""
    if os.environ.get(_ENTERED) != str(os.getpid()):
        environment = os.environ | {_ENTERED: str(os.getpid())}
        os.execvpe(_UNSHARE[0], [*_UNSHARE, sys.executable, *sys.orig_argv[1:]], environment)


class Network:
    """A bridge in the sandbox's namespace, with no way out. This process is on it too."""

    def __init__(self) -> None:
        _NAMESPACES.mkdir(exist_ok=True)
        _run("mount", "-t", "tmpfs", "namespaces", _NAMESPACES)
        _run("ip", "link", "set", "lo", "up")
        _run("ip", "link", "add", "switch", "up", "address", "02:00:00:00:00:01", "type", "bridge")
        _run("ip", "address", "add", f"{_SUBNET}.1/24", "dev", "switch")
        self.outside = Host("clients", f"{_SUBNET}.1")
        self._hosts = 1
        self._cuts: Counter[tuple[Host, Host]] = Counter()

    def add_host(self, name: str) -> Host:
        self._hosts += 1
        host = Host(name, f"{_SUBNET}.{self._hosts}", _NAMESPACES / name)
        _run("ip", "netns", "add", name)
        _run(
            "ip", "link", "add", name, "up", "master", "switch", "type", "veth", "peer", "eth0", "netns", name
        )
        _run("ip", "-n", name, "address", "add", f"{host.address}/24", "dev", "eth0")
        for device in ("lo", "eth0"):
            _run("ip", "-n", name, "link", "set", device, "up")
        return host

    @contextmanager
    def cut(self, ways: Iterable[tuple[Host, Host]]) -> Iterator[None]:
        """Drop what the first of each pair sends to the second.

        The frames go to a hardware address that nobody has. Unlike a blackhole route, that tells the sender
        nothing.
        """
        ways = list(ways)
        self._cuts.update(ways)
        for way in ways:
            _neighbour("replace", *way, "lladdr", _NOBODY, "nud", "permanent")
        try:
            yield
        finally:
            self._cuts.subtract(ways)
            for way in ways:
                if not self._cuts[way]:
                    _neighbour("delete", *way)


def _neighbour(verb: str, sender: Host, receiver: Host, *details: str) -> None:
    where, device = (("-n", sender.name), "eth0") if sender.namespace else ((), "switch")
    _run("ip", *where, "neighbour", verb, receiver.address, "dev", device, *details)


class Disk:
    """A file system in memory at `folder`, which can be filled."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(parents=True)
        _run("mount", "-t", "tmpfs", "-o", f"size={_DISK_BYTES}", "disk", folder)

    @contextmanager
    def full(self) -> Iterator[None]:
        filler = self._folder / "filler"
        self._resize(shutil.disk_usage(self._folder).used + 32 * 2**20)
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
        try:
            yield
        finally:
            self._resize(_DISK_BYTES)
            filler.unlink()

    def _resize(self, size: int) -> None:
        _run("mount", "-o", f"remount,size={size}", self._folder)

    def unmount(self) -> None:
        """What it held stays in the folder."""
        copy = shutil.copytree(self._folder, self._folder.with_suffix(".copy"))
        _run("umount", "--lazy", self._folder)
        copy.replace(self._folder)
