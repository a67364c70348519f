"""Tells which member of the fleet a process is."""

import re

from baton.cli.local.children import LocalExecutor


def member_id(executor: LocalExecutor) -> str:
    """It must have been ready."""
    return re.findall(r"executor (\S+) of release", executor.log_path.read_text())[-1]
