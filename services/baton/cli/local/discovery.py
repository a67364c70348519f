"""How client commands find a running `baton up`: by a private pointer in the user's state folder.

A pointer counts only while its fleet holds a lock on it, so one that a crash left behind is ignored.
"""

import fcntl
import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs


class LocalAccess(NamedTuple):
    gateway: str  # HOST:PORT
    token: str
    directory: str


def find_local_fleet(gateway: str | None = None) -> LocalAccess | None:
    """The running fleet that was started last, or the one that listens at `gateway`."""
    address = gateway and gateway.replace("localhost:", "127.0.0.1:")
    return next((fleet for fleet in running_fleets() if address in (None, fleet.gateway)), None)


def running_fleets() -> list[LocalAccess]:
    """Newest first."""
    return [access for pointer in _pointers() if (access := _read_if_held(pointer))]


@contextmanager
def advertised(access: LocalAccess) -> Iterator[None]:
    """Let clients find a fleet while the block lasts. Raises OSError if the state folder is not writable."""
    folder = _folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for stale in _pointers():
        if _read_if_held(stale) is None:
            stale.unlink(missing_ok=True)
    pointer = folder / f"{time.time_ns()}-{os.getpid()}.json"
    descriptor, draft = tempfile.mkstemp(dir=folder)
    with open(descriptor, "w", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        print(json.dumps(access._asdict()), file=file, flush=True)
        os.replace(draft, pointer)  # only now, so that nobody sees it unlocked or half written
        try:
            yield
        finally:
            pointer.unlink(missing_ok=True)


def _folder() -> Path:
    return platformdirs.user_state_path("baton") / "fleets"


def _pointers() -> list[Path]:
    return sorted(_folder().glob("*.json"), reverse=True)


def _read_if_held(pointer: Path) -> LocalAccess | None:
    with suppress(OSError, ValueError, KeyError), pointer.open(encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            fields = json.load(file)  # may hold more, from a newer release
            return LocalAccess(*(fields[name] for name in LocalAccess._fields))
    return None
