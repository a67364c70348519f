"""Starts processes that never outlive this one, and that a terminal's Ctrl-C does not reach.

They join the process group of a small shell, which kills the group once its pipe from this process closes.
That holds after SIGKILL too, and unlike Linux's parent-death signal it does not depend on a thread's life.
"""

import atexit
import subprocess
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any


class _Tether:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._shell: subprocess.Popen[bytes] | None = None

    def group(self) -> int:
        with self._lock:
            if self._shell is None or self._shell.poll() is not None:
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", "read _; kill -KILL 0"],
                    cwd="/",
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    process_group=0,
                )
                atexit.register(self._shell.communicate)
            return self._shell.pid


_TETHER = _Tether()


def spawn(command: Sequence[str | Path], log: IO[bytes], **options: Any) -> subprocess.Popen[bytes]:
    """`options` are those of `Popen`."""
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    return subprocess.Popen(command, process_group=_TETHER.group(), **streams | options)
