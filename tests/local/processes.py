"""Looks at the processes that a command has started."""

import subprocess
from pathlib import Path
from typing import NamedTuple


class Up(NamedTuple):
    process: subprocess.Popen
    ready: dict
    log: Path


def _living():
    listing = subprocess.check_output(["ps", "-Aww", "-o", "pid=,ppid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return [(int(pid), int(parent), command) for pid, parent, state, command in rows if state[0] != "Z"]


def children(process, containing=""):
    """Their command lines, by process id."""
    return {
        pid: command for pid, parent, command in _living() if parent == process.pid and containing in command
    }


def survivors(pids):
    return set(pids) & {pid for pid, _, _ in _living()}
