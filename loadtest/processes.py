"""What a process has used, as Linux tells it."""

import re
from pathlib import Path

from baton.cli.errors import Failure


def resident_bytes(name: str, pid: int) -> int:
    if found := re.search(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) * 1024
    raise Failure(f"{name} has ended.")


def cpu_seconds(pid: int) -> float:
    """Of all its threads, in user and kernel mode."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9
