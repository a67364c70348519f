"""Runs the peers, which have an environment of their own, and Baton's load tests."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_FIRST_TIME = 1_700_000_000_000_000


@dataclass(frozen=True)
class Setup:
    python: Path  # the peers'
    folder: Path
    scale: float  # of the sizes; 1 for the stated work
    repeats: int

    def sized(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def command(self, peer: str, *arguments: object) -> list[str]:
        return [str(self.python), str(Path(__file__).with_name(f"in_{peer}.py")), *map(str, arguments)]

    def csp(self, job: str, **arrays: Any) -> tuple[dict[str, float], Any]:
        """What it measured, and its outputs."""
        given, result = self.folder / "given.npz", self.folder / "result.npz"
        np.savez(given, **arrays)
        return json.loads(subprocess.check_output(self.command("csp", job, given, result))), dict(
            np.load(result)
        )


def load_test(name: str, *flags: object) -> dict[str, Any]:
    """In a process of its own. It fails if an output is lost, doubled or wrong."""
    command = [sys.executable, "-m", f"loadtest.{name}", "--json", *map(str, flags)]
    return json.loads(subprocess.check_output(command))


def random_walk(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Times in microseconds, ten a second, and prices that are drawn back towards 100."""
    steps = np.random.default_rng(0).normal(0, 0.1, count + 1000)
    prices = 100 + np.convolve(steps, np.linspace(1, 0, 1001), "valid")
    return _FIRST_TIME + 100_000 * np.arange(count), prices.round(6)
