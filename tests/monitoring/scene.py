"""A fleet that Prometheus scrapes through load, errors, a release and a failover."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import pytest

from baton.cli.local.children import LocalGateway
from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.sdk.errors import BatonError
from loadtest.reference import HERTZ, Load
from tests.fleet.user import User, metrics
from tests.monitoring.prometheus import STEP_SECONDS, Prometheus
from tests.support import eventually, free_port

LOAD = Load(programs=200, feeds=4)
NODE_ERRORS = 3  # in each of two programs, but the second pauses at its first
UNREADABLE_TICKS = 2


class Scene(NamedTuple):
    prometheus: Prometheus
    programs: int
    lanes: int


class ScrapedGateway(LocalGateway):
    def __init__(self, fleet):
        super().__init__(fleet.logs, 0, fleet.nats_url, fleet.token)
        self.name, self.http = "scraped-gateway", f"127.0.0.1:{free_port()}"

    def _arguments(self):
        return [*super()._arguments(), "--http", self.http]


@contextmanager
def played(folder):
    """The load goes on until the block ends."""
    with ExitStack() as stack:
        prometheus = stack.enter_context(Prometheus(folder).running())
        fleet = stack.enter_context(LocalFleet(folder, executors=1, sync_always=False, release="old"))
        gateway = ScrapedGateway(fleet)
        stack.callback(gateway.stop)
        gateway.start()
        prometheus.scrape([gateway, *fleet.executors])
        client = stack.enter_context(Client(gateway.address, fleet.token))
        programs = [*LOAD.definitions(), _heavy(), _inverse("skip"), _inverse("pause")]
        User(client).submit(*programs)
        stack.enter_context(_traffic(client))
        _misbehave(client)
        lanes = client.fleet_status().lanes
        shown = f'baton_unreadable_ticks_total{{job="ours"}} offset {2 * STEP_SECONDS}s'
        eventually(lambda: prometheus.value(shown) == UNREADABLE_TICKS)

        # As on Kubernetes, the new executors have their lanes before Prometheus has heard of them.
        doomed, survivor = fleet.launch_executor("new"), fleet.launch_executor("new")
        for each in (doomed, survivor):
            each.wait_until_ready()
        fleet.stop_executor(fleet.executors[0])
        eventually(lambda: _read(doomed, "baton_lanes") and not client.fleet_status().unowned_lanes)
        prometheus.scrape([gateway, doomed, survivor])
        eventually(lambda: prometheus.value('count(baton_lanes{job="ours", baton_release="new"})') == 2)

        doomed.process.kill()
        eventually(lambda: _read(survivor, "baton_lanes") == lanes)
        yield Scene(prometheus, len(programs), lanes)


def _read(executor, name):
    return sum(sample.value for sample in metrics(executor) if sample.name == name)


def _heavy():
    nodes = {"n0": {"type": "feed", "subject": "heavy"}}
    nodes |= {f"n{k + 1}": {"type": "rolling", "x": f"$n{k}" + ".mean" * bool(k), "n": 2} for k in range(100)}
    return {"name": "heavy", "nodes": nodes}


def _inverse(on_error):
    nodes = {
        "x": {"type": "feed", "subject": "divisors"},
        "inverse": {"type": "div", "a": 1, "b": "$x"},
        "out": {"type": "output", "x": "$inverse"},
    }
    return {"name": f"inverse-{on_error}", "on_error": on_error, "nodes": nodes}


def _misbehave(client):
    eventually(lambda: not client.fleet_status().unowned_lanes)
    client.push("divisors", [b"0"] * NODE_ERRORS + [b'"many"'] * UNREADABLE_TICKS)
    with pytest.raises(BatonError):
        client.get("no-such-program")


@contextmanager
def _traffic(client):
    """Ticks, and a watch."""
    stop = threading.Event()

    def publish():
        for _, feed, price in LOAD.schedule():
            if stop.wait(1 / HERTZ / LOAD.feeds):
                return
            client.push(LOAD.subject(feed), [repr(price).encode()])
            client.push("heavy", [repr(price).encode()] * 5)

    with ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        client.push("divisors", [b"1"])
        watch = client.watch("inverse-skip", after=0)
        try:
            next(watch)
            yield
        finally:
            stop.set()
            watch.close()
        publishing.result()
