"""Runs other programs, and waits for conditions."""

import shlex
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import click

from baton.cli.errors import Failure

_T = TypeVar("_T")

ROOT = Path(__file__).parents[1]
PATIENCE_SECONDS = 300  # for any one thing to happen
TIMEOUT = f"--timeout={PATIENCE_SECONDS}s"
_COMMAND_SECONDS = 900
_POLL_SECONDS = 0.5
_BEGAN = time.monotonic()


def say(news: str) -> None:
    click.echo("{}:{:02}  {}".format(*divmod(int(time.monotonic() - _BEGAN), 60), news), err=True)


def run(*command: str | Path, given: str = "") -> str:
    """Its standard output. If it fails, the Failure holds all that it printed."""
    shown = shlex.join(map(str, command))
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, text=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except OSError as error:
        raise Failure(f"Cannot run {command[0]}: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise Failure(f"`{shown}` did not end in {_COMMAND_SECONDS} s.") from None
    if done.returncode:
        raise Failure(f"`{shown}` failed:\n{done.stdout}{done.stderr}".rstrip())
    return done.stdout


def wait_until(what: str, condition: Callable[[], _T]) -> _T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"Waited {PATIENCE_SECONDS} s in vain until {what}.")
        time.sleep(_POLL_SECONDS)
    return result
