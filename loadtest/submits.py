"""Times one call that submits many programs, and `baton ls` with them, through the CLI and the SDK."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import click

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb
from loadtest.figures import cpu_seconds

_EXAMPLE: Final = Path(__file__).parents[1] / "examples" / "breakout.yaml"
_FEEDS: Final = 100


def _programs(count: int, window: int) -> bytes:
    """Each has a threshold of its own, so that none is checked for free."""
    text = _EXAMPLE.read_text().replace("n: 20", f"n: {window}")
    return "---\n".join(
        text.replace("name: breakout", f"name: breakout-{number}")
        .replace("acme", f"s{number % _FEEDS}")
        .replace("1.0", f"1.{number}")
        for number in range(count)
    ).encode()


@contextmanager
def _timed(what: str, fleet: LocalFleet) -> Iterator[None]:
    def spent() -> dict[str, float]:
        assert fleet.nats.process
        return {
            "client": sum(os.times()[:4]),
            "gateway": cpu_seconds(fleet.gateway_child.process.pid),
            "NATS": cpu_seconds(fleet.nats.process.pid),
            "executors": sum(cpu_seconds(each.process.pid) for each in fleet.executors),
        }

    before, began = spent(), time.monotonic()
    yield
    took = time.monotonic() - began
    shares = ", ".join(f"{name} {now - before[name]:.2f}" for name, now in spent().items())
    click.echo(f"{what}: {took:.2f} s; CPU seconds: {shares}")


@click.command()
@click.option("--programs", "count", type=click.IntRange(1), default=10_000, show_default=True)
@click.option("--executors", type=click.IntRange(0), default=1, show_default=True)
@click.option("--sdk", is_flag=True, help="Submit through the SDK, and not the CLI.")
@click.option("--sync-always", is_flag=True, help="Have NATS sync every write.")
def main(count: int, executors: int, sdk: bool, sync_always: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalFleet(Path(folder), executors, sync_always) as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        file, access = Path(folder, "many.yaml"), {"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}

        def baton(*arguments: str) -> None:
            command = [sys.executable, "-m", "baton", *arguments]
            subprocess.run(command, env=os.environ | access, stdout=subprocess.DEVNULL, check=True)

        for what, window in (("create", 20), ("submit unchanged", 20), ("edit", 21)):
            file.write_bytes(content := _programs(count, window))
            with _timed(f"{what} {count:,}", fleet):
                client.submit([(file.name, content)]) if sdk else baton("submit", str(file))
            while executors and any(
                each.state != pb.STATE_RUNNING or each.running_revision < each.revision
                for each in client.list()
            ):
                time.sleep(0.5)
        for arguments in (["ls"], ["ls", "--json"], ["--help"]):
            with _timed(f"baton {' '.join(arguments)}", fleet):
                baton(*arguments)


if __name__ == "__main__":
    main()
