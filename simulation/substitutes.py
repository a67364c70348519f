"""Takes from Baton's modules all that a seed does not decide: clocks, chance, threads and sockets."""

import asyncio
import json
import logging
import random
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, Final, cast
from unittest.mock import patch

from baton.compiler import Compiled, compile_program
from baton.executor import checkpointing, committer, executor, lookout, rehearsing, relay, retention, tracks
from baton.gateway import tasks
from baton.graph.times import SECOND
from baton.history.slices import in_slice
from baton.nodes.ema import Ema
from baton.protocol import (
    balancing,
    codec,
    directory,
    formats,
    hosted,
    links,
    loads,
    members,
    migrations,
    relaying,
    series,
    steward,
    warming,
)
from baton.protocol.build import build_digest
from baton.runtime.instance import Instance, Ticks
from baton.store import connection, feed, rationed, reader
from simulation import network, releases
from simulation.pods import Pod
from simulation.scheduler import running
from simulation.server import START

_HEARTBEAT_SECONDS: Final = 0.4
# A few simulated seconds must hold many checkpoints, trims and drains, and few idle heartbeats.
_SCALED: Final[dict[ModuleType, dict[str, float]]] = {
    members: {"HEARTBEAT_SECONDS": _HEARTBEAT_SECONDS},
    lookout: {"HEARTBEAT_SECONDS": _HEARTBEAT_SECONDS},
    steward: {"HEARTBEAT_SECONDS": _HEARTBEAT_SECONDS, "CORDON_SECONDS": 1.0},
    executor: {"HEARTBEAT_SECONDS": _HEARTBEAT_SECONDS, "_RELEASE_SECONDS": 1.0, "_READING_SECONDS": 0.2},
    loads: {"FIRST_SECONDS": 0.2, "SMOOTHING_SECONDS": 0.5},
    balancing: {"PATIENCE_SECONDS": 0.2},
    checkpointing: {"_BUSY_SECONDS": 0.6, "_QUIET_SECONDS": 0.6, "_TRIM_SECONDS": 1.0},
    series: {"_ALL_KEPT_FOR": SECOND},
    rehearsing: {"_FRESH_CHECKPOINT_SECONDS": 0.6, "_POLL_SECONDS": 0.1},
    relay: {"_RECEIPT_SECONDS": 0.1},
    warming: {"LONGEST_WAIT_SECONDS": 1.5, "SHARE_BYTES": 400},
    tasks: {"_AT_ONCE": 2},
}
# Each seed draws one value of each, so that small programs meet the bounds too.
_VARIED: Final = {
    (hosted, "TIMERS_AT_ONCE"): (256, 256, 1),
    (directory, "LANE_WEIGHT"): (16_000, 16_000, 1),
    (committer, "BATCH_MESSAGES"): (1000, 4),
    (tracks, "_CATCH_UP_BACKLOG"): (1000, 3),
    (links, "WINDOW"): (16_384, 2),
    (relaying, "_PART_BYTES"): (2**18, 2**18, 40),
    (retention, "_ROUND_SECONDS"): (60, 60, 60, 0.6),
}


class InjectedError(Exception):
    """A bug in a node, which only one executor meets."""


_EXPECTED: Final = (InjectedError, codec.FormatError)


def _modules() -> list[Any]:
    return [module for name, module in sys.modules.items() if name.startswith("baton.")]


@contextmanager
def replaced(*pairs: tuple[object, object]) -> Iterator[None]:
    """Each real thing by its substitute, in every module of Baton that has imported it."""
    substitutes = {id(real): substitute for real, substitute in pairs}
    with ExitStack() as stack:
        for module in _modules():
            for name, value in list(vars(module).items()):
                if id(value) in substitutes:
                    stack.enter_context(patch.object(module, name, substitutes[id(value)]))
        yield


@contextmanager
def substituted() -> Iterator[None]:
    clocks = SimpleNamespace(
        monotonic=lambda: running().time(),
        time=_wall_clock,
        time_ns=lambda: int(_wall_clock() * 10**9),
        perf_counter=_Stopwatch.read,
        thread_time=lambda: cast(Pod, running()).cpu_time,
    )
    with ExitStack() as stack:
        for module, values in _SCALED.items():
            stack.enter_context(patch.multiple(module, **cast(Any, values)))
        for module, name in _VARIED:
            stack.enter_context(patch.object(module, name, None))
        stack.enter_context(
            replaced(
                (time, clocks),
                (time.perf_counter, _Stopwatch.read),
                (random, SimpleNamespace(uniform=lambda *ends: running().scheduler.chance.uniform(*ends))),
                (secrets, SimpleNamespace(token_hex=lambda _: f"{next(running().scheduler.order):x}")),
                (reader.Reader, network.Reader),
                (rationed.RationedReader, network.Reader),
                (feed._LastOfEach, network.LastOfEach),
                (tasks.off_loop, _without_thread),
                (in_slice, _without_thread),
                (build_digest, lambda: releases.FIRST.build),
                (compile_program, compiled),
            )
        )
        stack.enter_context(patch.object(connection, "MendedClient", object))
        stack.enter_context(patch.object(asyncio, "to_thread", _without_thread))
        stack.enter_context(patch.object(Instance, "_take", _take))
        stack.enter_context(patch.object(Instance, "_run", _run))
        stack.enter_context(_later_format())
        log = logging.getLogger("baton")
        stack.enter_context(patch.multiple(log, handlers=[_Transcriber()], propagate=False))
        yield


@contextmanager
def _later_format() -> Iterator[None]:
    """All processes share the classes of the later release, but the others refuse its format."""

    def newest() -> int:
        pod = running()
        is_older = isinstance(pod, Pod) and pod.release != releases.LATER
        return releases.FORMAT if is_older else releases.LATER_FORMAT

    def converter(*arguments: Any) -> object:
        """Converting is slow, so a run that has no later release does without."""
        return migrations.converter(*arguments) if running().scheduler.mixes_formats else None

    with (
        patch.dict(migrations.STEPS, {releases.LATER_FORMAT: releases.LATER_STEPS}),
        patch.object(Ema, "migrations", {**Ema.migrations, releases.LATER_FORMAT: releases.LATER_EMA}),
        replaced((migrations.newest, lambda: releases.LATER_FORMAT)),
        patch.object(codec, "converter", converter),
        patch.object(codec, "newest", newest),
        patch.object(formats, "newest", newest),
    ):
        yield


def vary(chance: random.Random) -> dict[str, float]:
    """At the start of each seed."""
    _Stopwatch.reading = 0.0
    for (module, name), values in _VARIED.items():
        setattr(module, name, chance.choice(values))
    return {name: getattr(module, name) for module, name in _VARIED}


def _wall_clock() -> float:
    process = running()
    return START / SECOND + process.time() + process.skew


class _Stopwatch:
    """Now and then some work seems to have been slow, so that it gives way to other tasks half done."""

    reading = 0.0

    @classmethod
    def read(cls) -> float:
        if running().scheduler.chance.random() < 0.01:
            cls.reading += 0.025
        return cls.reading


async def _without_thread(work: Callable[..., Any], *arguments: Any) -> Any:
    await asyncio.sleep(0)
    return work(*arguments)


def compiled(definition: Any) -> Compiled:
    return _compiled(json.dumps(definition))


@cache
def _compiled(text: str) -> Compiled:
    return compile_program(json.loads(text))


_real_take: Final = Instance._take
_real_run: Final = Instance._run


def _take(instance: Instance, time: int, ticks: Ticks) -> None:
    pod = running()
    if isinstance(pod, Pod) and pod.misreads == instance.compiled.program.name:
        ticks = [(node, value + 0.25) for node, value in ticks]
    _real_take(instance, time, ticks)


def _run(instance: Instance, *arguments: Any) -> None:
    _real_run(instance, *arguments)
    pod = running()
    if not isinstance(pod, Pod):
        return
    pod.cpu_time += pod.costs.get(instance.compiled.program.name, 0)
    if error := pod.throws:
        pod.throws = None
        pod.ledger.to_be_halted.add(instance.compiled.program.name)
        pod.scheduler.note("torn cycles", f"{pod.name} throws in {instance.compiled.program.name}")
        raise error("injected")


class _Transcriber(logging.Handler):
    """An exception that Baton logs and survives is still a bug, unless the simulation has caused it."""

    def emit(self, record: logging.LogRecord) -> None:
        process, text = running(), record.getMessage()
        if process.dead:
            return
        total = "fallbacks" if "falls back" in text else None
        process.scheduler.note(total, f"{process.name} logs: {self.format(record)}")
        if "cannot go from format" in text:
            process.scheduler.fail(f"format: {process.name}: {text}")
        if record.exc_info and not isinstance(error := cast(Any, record.exc_info)[1], _EXPECTED):
            process.scheduler.fail(f"exception: {process.name}: {text}: {error!r}")
