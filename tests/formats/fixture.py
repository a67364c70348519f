"""A folder of `fixtures/`: what a fleet stored in one format, and what must come of it."""

import json
import os
from pathlib import Path
from unittest.mock import patch

import msgpack

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb
from tests.delivery.receiver import Receiver
from tests.fleet.user import User
from tests.formats import sample, streams
from tests.support import eventually

FIXTURES = Path(__file__).with_name("fixtures")


class Fixture:
    def __init__(self, format):
        self.format = format
        self.folder = FIXTURES / str(format)
        self.streams_file = self.folder / "streams.msgpack"
        self.sequel_file = self.folder / "sequel.json"
        self.shapes_file = self.folder / "shapes.txt"

    def streams(self):
        return msgpack.unpackb(self.streams_file.read_bytes())

    def sequel(self):
        """Programs to `resume`, further `ticks`, and then the `outputs`, `states` and `deliveries`."""
        return json.loads(self.sequel_file.read_text())

    def shapes(self):
        return self.shapes_file.read_text().splitlines()

    def go_on(self, stored, folder, code=None):
        """Start a fleet on `stored`, play the sequel and check its outputs. Gives what is stored then."""
        sequel, fleet = self.sequel(), LocalFleet(folder, executors=0, sync_always=False, code=code)
        with fleet.nats:
            streams.fill(fleet.nats_url, stored)
        with (
            patch.dict(os.environ, BATON_EGRESS_ALLOW="127.0.0.1"),
            Receiver() as receiver,
            fleet,
            Client(fleet.gateway, fleet.token) as client,
        ):
            client.set_secret("receiver", f"{receiver.url}/hook")
            fleet.add_executor("next", code)
            user, standing = User(client), {"paused": pb.STATE_PAUSED, "halted": pb.STATE_FAILED}
            wanted = {name: standing.get(name, pb.STATE_RUNNING) for name in sequel["outputs"]}
            eventually(lambda: {each.name: each.state for each in client.list()} == wanted)
            for name in sequel["resume"]:
                client.resume(name)
            for tick in sequel["ticks"]:
                user.send(*tick)
            for name, outputs in sequel["outputs"].items():
                assert sample.stored_outputs(user, name, len(outputs)) == outputs
            # Ticks that emit nothing count for the state too.
            cycles = {name: state["cycle"] for name, state in sequel["states"].items()}
            eventually(lambda: {name: client.get(name).cycle for name in cycles} == cycles)
            _check_deliveries(client, receiver, sequel)
            fleet.stop_executors()
            return streams.dump(fleet.nats_url)


def _check_deliveries(client, receiver, sequel):
    """The backlog comes in order, with the stored secret, and then the dead letter."""
    wanted, taken = sequel["deliveries"], receiver.taken["hook"]
    receiver.values("hook", len(wanted["seqs"]) - 1)
    assert client.retry_dead_letters("connected") == 1
    receiver.values("hook", len(wanted["seqs"]))
    assert [each.json["seq"] for each in taken] == wanted["seqs"]
    assert [each.json["value"] for each in taken] == [
        sequel["outputs"]["connected"][seq - 1][3] for seq in wanted["seqs"]
    ]
    assert {each.headers["Authorization"] for each in taken} == {wanted["authorization"]}
