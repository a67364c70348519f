"""`baton controller`."""

import asyncio
import re
from typing import Final

import click

from baton.cli.client_options import client_options
from baton.cli.errors import BadInput
from baton.cli.nats_options import seconds, setting
from baton.cli.probes import Probes
from baton.cli.serving import Settings, serve, serving_options
from baton.controller.api import ConfigurationError, connect
from baton.controller.controller import Controller, Scope
from baton.sdk.client import Client
from baton.store import Store

_NAMESPACE: Final = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


@click.command()
@serving_options
@client_options
@setting("--namespace", metavar="NAME", required=True, help="Of the Programs and the executors' pods.")
@setting(
    "--executor-selector",
    metavar="LABELS",
    default="app.kubernetes.io/component=executor",
    help="Which pods are this fleet's executors.",
)
@setting("--program-selector", metavar="LABELS", default="", help="Run only the Programs that match.")
@setting(
    "--api-timeout",
    type=seconds,
    metavar="TIME",
    default="30s",
    help="For a request to Kubernetes. A watch is renewed as often.",
)
def controller(
    settings: Settings,
    client: Client,
    namespace: str,
    executor_selector: str,
    program_selector: str,
    api_timeout: float,
) -> None:
    """Run Program resources, move lanes off cordoned nodes, and write Events.

    It reaches Kubernetes as KUBECONFIG says, or else as its pod's service account.
    """
    if not _NAMESPACE.fullmatch(namespace):
        raise BadInput(f"--namespace {namespace!r} is not the name of a namespace")
    if api_timeout < 1:
        raise BadInput("--api-timeout is at least 1s")
    scope = Scope(namespace, executor_selector, program_selector)

    async def work(store: Store, stopping: asyncio.Event, probes: Probes) -> None:
        async with connect(api_timeout) as api:
            running = Controller(api, store, client, scope)
            probes.unready_because = lambda: running.unready_because
            await running.run(stopping)

    try:
        serve("controller", settings, work)
    except ConfigurationError as error:
        raise BadInput(f"{error}; set KUBECONFIG, or run it in a pod with a service account") from None
