"""`baton executor`."""

import asyncio
import gc
import os
import resource
import socket
import sys
from contextlib import suppress

import click
from prometheus_client import REGISTRY

from baton.cli.egress import configured_egress
from baton.cli.nats_options import seconds, setting
from baton.cli.probes import Probes
from baton.cli.serving import Settings, serve, serving_options
from baton.executor.executor import DRAIN_SECONDS, Executor
from baton.executor.probes import Vitals
from baton.executor.watchdog import Watchdog
from baton.protocol.accord import Release
from baton.protocol.build import build_digest
from baton.protocol.holding import Identity
from baton.runtime import engines
from baton.runtime.native import preload
from baton.store import Store


@click.command()
@serving_options
@setting(
    "--drain",
    type=seconds,
    metavar="TIME",
    default=f"{DRAIN_SECONDS:g}s",
    help="How long it waits for heirs when it is stopped.",
)
@setting("--host", metavar="NAME", help="The name by which it is cordoned, if not the host's.")
@setting(
    "--engine",
    type=click.Choice(engines.ENGINES),
    default=engines.AUTO,
    help="Busy programs move to native code; with python none does, and with native all that can.",
)
def executor(settings: Settings, drain: float, host: str | None, engine: str) -> None:
    """Run one executor.

    On SIGTERM it hands its programs over, or with no peer checkpoints them, and exits 0.
    """
    me = Identity(settings.id, Release(settings.release, build_digest()), host or socket.gethostname())
    vitals, egress = Vitals(), configured_egress()
    REGISTRY.register(vitals.metrics)
    os.environ[engines.VARIABLE] = engine
    preload()
    with suppress(OSError, ValueError):  # each source and each webhook may have a connection open
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    async def work(store: Store, stopping: asyncio.Event, probes: Probes) -> None:
        probes.unready_because = lambda: vitals.unready_because
        # A full collection stops every lane for 100 ms or more. Lanes hold no reference cycles, so it can
        # be rare, and the ones at exit would only take the processor from the heirs.
        gc.freeze()
        gc.set_threshold(700, 5, 10_000)
        sys.setswitchinterval(0.0005)  # a tick needs the interpreter several times while a thread compiles
        with Watchdog(vitals.metrics.profile):
            await Executor(me, store, vitals, drain, egress).run(stopping)
        gc.freeze()

    serve("executor", settings, work)
