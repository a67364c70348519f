"""`baton executor`."""

import asyncio
import gc
import re
import secrets
import socket
import sys
from importlib.metadata import version

import click

from baton.cli.errors import Failure
from baton.cli.serving import Address, AddressType, nats_options, serve
from baton.executor.executor import Executor
from baton.executor.probes import Vitals, serve_probes
from baton.executor.watchdog import Watchdog
from baton.protocol.accord import Release
from baton.protocol.build import build_digest
from baton.protocol.holding import Identity
from baton.store import Store


@click.command()
@nats_options
@click.option("--release", metavar="NAME", envvar="BATON_RELEASE", help="[default: Baton's version]")
@click.option("--http", type=AddressType(), help="Serve /readyz, /healthz and /metrics here.")
def executor(nats: str, replicas: int | None, release: str | None, http: Address | None) -> None:
    """Run one executor.

    On SIGTERM it hands its programs over, or with no peer checkpoints them, and exits 0.
    """
    host = re.sub(r"[^A-Za-z0-9-]+", "-", socket.gethostname())[:40]
    me = Identity(
        f"{host}-{secrets.token_hex(4)}", Release(release or version("baton-fleet"), build_digest())
    )
    vitals = Vitals()
    if http:
        try:
            serve_probes(*http, vitals)
        except OSError as error:
            raise Failure(
                f"cannot listen on {http}: {error.strerror}; choose another --http address"
            ) from None

    async def work(store: Store, stopping: asyncio.Event) -> None:
        # A full collection stops every lane for 100 ms or more. Lanes hold no reference cycles, so it can
        # be rare, and the ones at exit would only take the processor from the heirs.
        gc.freeze()
        gc.set_threshold(700, 5, 10_000)
        sys.setswitchinterval(0.0005)  # a tick needs the interpreter several times while a thread compiles
        with Watchdog():
            await Executor(me, store, vitals).run(stopping)
        gc.freeze()

    serve(f"baton executor {me.id}", nats, replicas, work)
