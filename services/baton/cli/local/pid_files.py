"""A locked pid file keeps a second process out of a directory."""

import fcntl
from typing import IO


def lock_or_holder(pid_file: IO[str]) -> str | None:
    """Lock the file and give None, or else give the process id that its holder wrote in it."""
    try:
        fcntl.flock(pid_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pid_file.seek(0)
        return pid_file.read().strip()
    return None
