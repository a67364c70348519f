"""Writes the test fixture of the newest stored format: `python -m ops.format_fixture`. It needs mosquitto."""

import asyncio
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import click
import msgpack

from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import Replace, make_variant
from baton.protocol import formats
from baton.protocol.links import Receipt
from baton.sdk.client import Client
from baton.store import Store
from baton.v1 import baton_pb2 as pb
from tests.fleet.user import User
from tests.formats import outside, sample, shapes, streams
from tests.formats.fixture import Fixture
from tests.support import eventually

# Only a release with a bug halts a program. This one trips over the program `halted`.
BUG = Replace("nodes/ema.py", "    seen = ints[0]\n", "    seen = ints[0]\n    assert n != 13 or seen < 12\n")
SHORT_STRIDES = Replace(
    "protocol/trailing.py", "_STRIDE: Final = ", "_STRIDE: Final = 0.02 * "
)  # for waypoints
TICKS = [sample.tick(number) for number in range(70)]
STORED = 45  # the rest are the sequel's


@click.command(help=__doc__)
@click.option("--replace", is_flag=True, help="Write it anew. Only for a format that no release has used.")
def main(replace: bool) -> None:
    fixture, today = Fixture(formats.newest()), shapes.shapes()
    if replace or not fixture.folder.exists():
        with TemporaryDirectory() as folder:
            stored = _record(Path(folder))
        fixture.folder.mkdir(parents=True, exist_ok=True)
        fixture.streams_file.write_bytes(msgpack.packb(stored))
        fixture.sequel_file.write_text(json.dumps(_sequel()) + "\n")
    elif changes := shapes.breaking(fixture.shapes(), today):
        raise click.ClickException("\n".join(["These need a new format; see docs/formats.md.", *changes]))
    fixture.shapes_file.write_text("\n".join(today) + "\n")
    click.echo(f"{fixture.folder} is up to date.")


def _record(folder: Path) -> dict[str, list[tuple[int, str, bytes]]]:
    code = make_variant(folder / "code", BUG, SHORT_STRIDES)
    with (
        patch.dict(os.environ, BATON_EGRESS_ALLOW=outside.HOST),
        outside.outside(folder) as servers,
        LocalFleet(folder / "fleet", 1, sync_always=False, release="fixture", code=code) as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        user = User(client)

        def send(first: int, end: int) -> None:
            for tick in TICKS[first:end]:
                user.send(*tick)

        def send_and_wait(first: int, end: int) -> None:
            send(first, end)
            for name in ("windows", "staged", "keyed-stages"):
                user.outputs(name, len(sample.computed(sample.PROGRAMS[name], TICKS[:end])[0]))

        def checkpoint() -> None:
            fleet.stop_executors()
            fleet.add_executor("fixture", code)

        servers.set_secrets(client)
        user.submit(sample.RECORDED["windows"] | {"on_error": "pause"})  # to leave an earlier revision
        user.submit(*sample.RECORDED.values(), sample.PROGRAMS["halted"] | {"name": "removed"})
        client.remove("removed")
        servers.send_arrivals(user)
        send_and_wait(0, 12)
        servers.leave_letters(client)
        eventually(lambda: Receipt in dict(streams.messages(streams.dump(fleet.nats_url))))
        checkpoint()
        client.pause("paused")
        send_and_wait(12, 24)
        eventually(lambda: client.get("halted").state == pb.STATE_FAILED)
        checkpoint()
        asyncio.run(_mark_clock(fleet.nats_url))
        send_and_wait(24, 33)
        checkpoint()
        # A crash leaves outputs that are newer than the last checkpoint, and then ticks that no one has read.
        send_and_wait(33, 40)
        fleet.executors[0].process.kill()
        send(40, STORED)
        return streams.dump(fleet.nats_url)


async def _mark_clock(url: str) -> None:
    store = await Store.open(url, "fixture")
    await store.feed.mark_clock()
    await store.close()


def _sequel() -> dict[str, object]:
    ticks = [*sample.arrivals(), *TICKS]
    runs = {name: sample.computed(definition, ticks) for name, definition in sample.RECORDED.items()}
    uncut = [name for name, each in sample.RECORDED.items() if not sample.compiled(each).program.stages]
    seqs = [*range(3, len(runs["connected"][0]) + 1), 2]
    return {
        "resume": ["paused", "halted"],
        "ticks": TICKS[STORED:],
        "outputs": {name: outputs for name, (outputs, _) in runs.items()},
        "states": {name: runs[name][1] for name in uncut},  # the outputs of the others show their state
        "deliveries": {"seqs": seqs, "authorization": f"Bearer {outside.TOKEN}"},
    }


if __name__ == "__main__":
    main()
