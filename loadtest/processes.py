"""What memory a process has, as Linux tells it."""

import re
from pathlib import Path

from baton.cli.errors import Failure


def resident_bytes(name: str, pid: int) -> int:
    if found := re.search(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text()):
        return int(found[1]) * 1024
    raise Failure(f"{name} has ended.")
