"""Small helpers that tests of every layer share."""

import asyncio
import inspect
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from loadtest.hosts import Host

ROOT = Path(__file__).resolve().parents[2]
SHARED_DATA = ROOT.parent / "shared" / "data"
needs_shared_data = pytest.mark.skipif(
    not SHARED_DATA.is_dir(), reason="the real series in ../shared/data are absent"
)

BATON = (sys.executable, "-m", "baton")
PATIENCE_SECONDS = 30
POLL_SECONDS = 0.01


def needs_program(name):
    """A mark that skips a test where `name` is not on PATH. In CI the test runs, and so fails."""
    return pytest.mark.skipif(not (shutil.which(name) or os.getenv("CI")), reason=f"{name} is not on PATH")


def eventually(predicate, timeout=PATIENCE_SECONDS):
    """Return the first true result of `predicate()`; fail if none comes in time."""
    deadline = time.monotonic() + timeout
    while not (result := predicate()):
        _fail_after(deadline, predicate, result)
        time.sleep(POLL_SECONDS)
    return result


async def eventually_async(predicate, timeout=PATIENCE_SECONDS):
    """`eventually` for async tests; `predicate()` may return an awaitable."""
    deadline = time.monotonic() + timeout
    while True:
        result = predicate()
        if inspect.isawaitable(result):
            result = await result
        if result:
            return result
        _fail_after(deadline, predicate, result)
        await asyncio.sleep(POLL_SECONDS)


def _fail_after(deadline, predicate, result):
    if time.monotonic() > deadline:
        raise AssertionError(f"gave up waiting for {predicate!r}, which last gave {result!r}")


def free_port():
    """Never the same twice, as a test may take several before any has its server."""
    return Host("tests").port(0)


def baton_environment(**overrides):
    """This environment without the developer's own BATON_ settings, which could point at a real fleet."""
    kept = (name for name in os.environ if name == "BATON_CACHE" or not name.startswith("BATON_"))
    return {name: os.environ[name] for name in kept} | overrides


def baton(*args, env=None, timeout=120, **options):
    """Run the baton command to its end and capture its text. `env` adds to the environment."""
    return subprocess.run(
        [*BATON, *map(str, args)],
        env=baton_environment(**(env or {})),
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
