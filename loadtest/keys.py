"""Measures a program with many keys: alone, and in a fleet beside a small program in another lane."""

import gc
import json
import random
import tempfile
import threading
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import click

from baton.cli.local.fleet import LocalFleet
from baton.compiler import Compiled, compile_program
from baton.compiler.files import compile_files
from baton.graph.times import SECOND
from baton.runtime import running
from baton.runtime.instance import Instance
from baton.runtime.keys import KEY
from baton.runtime.running import Running
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb

_EXAMPLE: Final = Path(__file__).parents[1] / "examples" / "busy-hosts.yaml"
_SMALL: Final = b"{name: small, nodes: {x: {type: feed, subject: beat}, out: {type: output, x: $x}}}"
_TICKS: Final = 100_000


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _tick(program: Running, hosts: list[str]) -> None:
    for host in hosts:
        program.tick(program.clock + 1, [(KEY, host), ("cpu", 50.0)])


def _unkeyed(compiled: Compiled) -> Callable[[], None]:
    instance = Instance(compiled, key="web")

    def work() -> None:
        for now in range(_TICKS):
            instance.tick(now, [("cpu", 50.0)])

    return work


def _alone(count: int) -> None:
    (compiled,) = compile_files([(_EXAMPLE.name, _EXAMPLE.read_bytes())]).programs
    hosts, program = [f"web{number}" for number in range(count)], running.start(compiled)
    program.start(0)
    figures = {"begin": _seconds(lambda: _tick(program, hosts)) / count}
    figures["tick"] = _seconds(lambda: _tick(program, random.choices(hosts, k=_TICKS))) / _TICKS
    figures["tick without each"] = _seconds(_unkeyed(compiled)) / _TICKS
    figures["checkpoint"] = _seconds(program.save) / count
    saved = program.save()
    figures["restore"] = _seconds(lambda: running.start(compiled, saved)) / count
    heir = running.start(compiled, saved)
    figures["first tick after a restore"] = _seconds(lambda: _tick(heir, hosts)) / count
    nodes = compiled.program.definition["nodes"]
    slower = nodes | {"health": nodes["health"] | {"for": "3m"}}
    heir = running.edit(heir, compile_program(compiled.program.definition | {"nodes": slower}), {})
    heir.start(heir.clock)
    figures["edit"] = _seconds(lambda: heir.advance(heir.clock)) / count
    figures["timer"] = _seconds(lambda: program.advance(program.clock + 301 * SECOND)) / count
    shown = ", ".join(f"{name} {1e6 * seconds:.1f}" for name, seconds in figures.items())
    click.echo(f"{count:,} keys, µs of CPU for one: {shown}")
    click.echo(f"  a checkpoint holds {sum(map(len, saved['keys']['pages'])) / count:.0f} bytes for each")


def _memory(count: int) -> None:
    (compiled,) = compile_files([(_EXAMPLE.name, _EXAMPLE.read_bytes())]).programs
    tracemalloc.start()
    program = running.start(compiled)
    program.start(0)
    _tick(program, [f"web{number}" for number in range(count)])
    saved = program.save()
    live = tracemalloc.get_traced_memory()[0]
    program = running.start(compiled, saved)
    click.echo(
        f"bytes for a key: {live // count}; restored and idle: {tracemalloc.get_traced_memory()[0] // count}"
    )
    tracemalloc.stop()


class _Bystander:
    """Sends ticks to the small program, and times its outputs."""

    def __init__(self, client: Client) -> None:
        self._client, self._delays = client, list[float]()
        self.stop = threading.Event()
        self.thread = threading.Thread(target=self._run)

    def _run(self) -> None:
        outputs = iter(self._client.watch("small"))
        while not self.stop.wait(0.02):
            began = time.monotonic()
            self._client.push("beat", [b"1"])
            next(outputs)
            self._delays.append(time.monotonic() - began)

    @contextmanager
    def during(self, what: str) -> Iterator[None]:
        first, began = len(self._delays), time.monotonic()
        yield
        delays = sorted(self._delays[first:]) or [0]
        waits = f"{1000 * delays[len(delays) // 2]:.0f} ms in the median, {1000 * delays[-1]:.0f} ms at most"
        click.echo(f"{what}: {time.monotonic() - began:.1f} s; the small program took {waits}")


def _in_a_fleet(count: int, fleet: LocalFleet, client: Client) -> None:
    text = _EXAMPLE.read_bytes().replace(b"max_age: 5m", b"max_age: 1h")
    client.submit([("hosts.yaml", text), ("small.yaml", _SMALL)])

    def settled(revision: int = 1) -> pb.Program:
        while (
            (found := client.get("busy-hosts")).unread > 100
            or found.state != pb.STATE_RUNNING
            or found.running_revision < revision
        ):
            if found.state == pb.STATE_FAILED:
                raise click.ClickException(found.details.failure)
            time.sleep(0.2)
        return found

    def tick_all() -> None:
        messages = (json.dumps({"host": f"web{number}", "value": 50}).encode() for number in range(count))
        client.push("hosts.*.cpu", messages, key_field="host")
        settled()

    bystander = _Bystander(client)
    bystander.thread.start()
    try:
        with bystander.during(f"{count:,} keys begin"):
            tick_all()
        with bystander.during("a rollout, with checkpoint, rehearsal and hand-over"):
            fleet.rollout("next")
            settled()
        with bystander.during("every key ticks"):
            tick_all()
        with bystander.during("a shared tick"):
            client.push("limits.cpu", [b"80"])
            settled()
        with bystander.during("an edit of a threshold"):
            client.submit([("hosts.yaml", text.replace(b"limit - 10", b"limit - 5"))])
            settled(revision=2)
        with bystander.during("another, after which every key turns stale at one instant and pages"):
            client.submit(
                [("hosts.yaml", text.replace(b"max_age: 1h", b"max_age: 1s").replace(b"for: 2m", b"for: 0"))]
            )
            while (found := settled(revision=3)).emitted < count:
                time.sleep(0.2)
    finally:
        bystander.stop.set()
        bystander.thread.join()
    (executor,) = client.fleet_status().executors
    click.echo(
        f"{found.keys.count:,} keys, cycle {found.cycle:,}; {executor.rehearsal.cycles:,} cycles rehearsed"
    )


@click.command()
@click.option("--keys", "count", type=click.IntRange(10), default=100_000, show_default=True)
@click.option("--fleet", "with_fleet", is_flag=True, help="In a fleet of one executor, and not alone.")
def main(count: int, with_fleet: bool) -> None:
    if with_fleet:
        with (
            tempfile.TemporaryDirectory() as folder,
            LocalFleet(Path(folder), executors=1, sync_always=False) as fleet,
            Client(fleet.gateway, fleet.token) as client,
        ):
            _in_a_fleet(count, fleet, client)
        return
    gc.set_threshold(700, 5, 10_000)  # as in an executor
    _memory(min(count, 2_000))
    for each in (10, count):
        _alone(each)


if __name__ == "__main__":
    main()
