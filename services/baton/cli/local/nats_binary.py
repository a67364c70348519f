"""Finds a nats-server that is new enough, fetching one into Baton's cache if there is none."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import click
import platformdirs

from baton.cli.errors import Failure
from baton.cli.local.nats_sources import Unavailable, fetch_debian_package, fetch_release

OLDEST_VERSION = (2, 15)
OLDEST_NAME = "nats-server {}.{}".format(*OLDEST_VERSION)
VERSION_TIMEOUT_SECONDS = 10

Source = Callable[[Path], Path]  # given an empty folder, returns the program that it unpacked there


def ensure_nats_server(sources: Sequence[Source] = (fetch_debian_package, fetch_release)) -> Path:
    """Return the program from PATH, else from the cache, else from the first source that has it."""
    on_path = shutil.which("nats-server")
    if on_path and _is_new_enough(Path(on_path)):
        return Path(on_path)
    cached = platformdirs.user_cache_path("baton") / "nats-server"
    if not _is_new_enough(cached):
        click.echo(f"Fetching nats-server into {cached.parent} (needed only once)", err=True)
        _install(cached, sources)
    return cached


def _is_new_enough(program: Path) -> bool:
    try:
        answer = subprocess.run([program, "--version"], capture_output=True, timeout=VERSION_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return False
    version = re.search(rb"v(\d+)\.(\d+)", answer.stdout)
    return version is not None and (int(version[1]), int(version[2])) >= OLDEST_VERSION


def _install(target: Path, sources: Sequence[Source]) -> None:
    reasons = []
    for fetch in sources:
        try:
            _install_from(fetch, target)
        except (Unavailable, OSError) as error:
            reasons.append(f"  {error}\n")
        else:
            return
    raise Failure(
        f"Baton needs {OLDEST_NAME} or newer, and could neither find nor fetch one:\n{''.join(reasons)}"
        "Put one on PATH: `brew install nats-server`, or see https://github.com/nats-io/nats-server/releases"
    )


def _install_from(fetch: Source, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, so that the rename is atomic and other callers never see half a program.
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        program = fetch(Path(scratch))
        if not _is_new_enough(program):
            raise Unavailable("the fetched program is too old or does not run on this machine")
        program.replace(target)
