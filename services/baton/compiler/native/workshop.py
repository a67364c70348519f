"""Gets the object code of a job: from the cache on disk, or else from a child process that has numba."""

import hashlib
import os
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

import msgspec

from baton.compiler import disk_cache
from baton.compiler.native import kernels
from baton.compiler.native.records import Job

LONGEST_COMPILE: Final = 180  # seconds, on a machine that is busy with other work
_MOST_JOBS: Final = 40  # of one child, since numba forgets nothing
_NICENESS: Final = 5
_FOLDER: Final = "native"
# All that Python may need to start and to make the same bytecode.
_INHERITED: Final = (
    *("PYTHONHOME", "PYTHONOPTIMIZE", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX", "PYTHONUTF8"),
    *("HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE"),
)
_HERE: Final = Path(__file__).parent
# Read at once, since an upgrade may replace the files. The child then has another stamp, and refuses.
_OWN_CODE: Final = hashlib.sha256(
    b"".join(each.read_bytes() for each in sorted(_HERE.glob("*.py")))
).hexdigest()


class CompileError(Exception):
    pass


class Request(msgspec.Struct):
    stamp: str
    job: Job


@cache
def stamp() -> str:
    """All that object code depends on, beside its job."""
    from baton.compiler.native import loading

    if not ((numba := find_spec("numba")) and numba.origin):
        raise CompileError("numba is not installed")
    version = hashlib.sha256(Path(numba.origin).with_name("_version.py").read_bytes()).hexdigest()
    return " ".join([_OWN_CODE, kernels.digest(), version, sys.version, loading.platform()])


def _request(job: Job) -> bytes:
    return msgspec.msgpack.encode(Request(stamp(), job))


def cached(job: Job) -> bytes | None:
    return disk_cache.load(_FOLDER, _request(job))


class Child:
    """It starts with the first job, and keeps the kernels that it has compiled until it is stopped."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Any = None
        self._jobs = 0

    def start(self, *, urgent: bool) -> None:
        """Before each job. Unless the first is `urgent`, programs that run get the CPU first."""
        from multiprocessing import Pipe

        if self._process and (self._jobs >= _MOST_JOBS or self._process.poll() is not None):
            self.stop()
        self._jobs = self._jobs + 1 if self._process else 1
        if self._process is None:
            self._connection, theirs = Pipe()
            with theirs:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", f"{__package__}.child", str(0 if urgent else _NICENESS)],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=_environment(),
                )

    def compile(self, job: Job) -> bytes:
        """Raises CompileError."""
        try:
            self._connection.send_bytes(request := _request(job))
            if not self._connection.poll(LONGEST_COMPILE):
                raise TimeoutError("it took too long")
            answer = msgspec.msgpack.decode(self._connection.recv_bytes())
        except (OSError, EOFError) as error:
            self.stop()
            raise CompileError(f"the compiling process gave no answer: {error!r}") from None
        if not isinstance(answer, bytes):
            raise CompileError(answer)
        disk_cache.store(_FOLDER, request, answer)
        return answer

    def stop(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()


def _environment() -> dict[str, str]:
    """It finds the same modules, but gets no secret and no setting of numba."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"PYTHONPATH": os.pathsep.join(filter(None, [str(_HERE.parents[2]), *sys.path]))}
