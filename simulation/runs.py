"""Runs seeds in worker processes."""

import gc
import logging
import multiprocessing
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from typing import Final, NamedTuple, Self
from unittest.mock import patch

from baton.protocol.rehearsal import rehearse_lane
from simulation.episode import Outcome, run_episode
from simulation.plants import PLANTS
from simulation.rehearsals import judged
from simulation.substitutes import replaced, substituted

_SEEDS_AT_ONCE: Final = 20


class Batch(NamedTuple):
    outcomes: list[Outcome]
    cpu_seconds: float


class Workers:
    """New interpreters with a fixed hash seed, since Baton sends some requests in the order of a set."""

    def __init__(self, processes: int = 1) -> None:
        with patch.dict(os.environ, PYTHONHASHSEED="0"):
            self._pool = multiprocessing.get_context("spawn").Pool(processes, _prepare)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.terminate()

    def run(self, seeds: range, plant: str | None = None, *, trace: bool = False) -> Iterator[Batch]:
        """In the order of the seeds."""
        parts = (seeds[at : at + _SEEDS_AT_ONCE] for at in range(0, len(seeds), _SEEDS_AT_ONCE))
        return self._pool.imap(partial(_run, plant, trace), parts)


def _prepare() -> None:
    gc.freeze()
    gc.disable()


def _run(plant: str | None, trace: bool, seeds: range) -> Batch:
    began = time.process_time()
    logging.getLogger("baton").setLevel(logging.INFO if trace else logging.WARNING)
    with substituted(), replaced((rehearse_lane, judged)), PLANTS[plant]() if plant else nullcontext():
        outcomes = [run_episode(seed, trace=trace) for seed in seeds]
    gc.collect()
    return Batch(outcomes, time.process_time() - began)
