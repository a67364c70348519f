import json

from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb
from tests.support import eventually

START = 1_700_000_000


def file(definition):
    return "trial.json", json.dumps(definition).encode()


def limit(name, above=5, **keys):
    """Emits the mean of three ticks, and each tick that is above a limit."""
    nodes = {
        "x": {"type": "feed", "subject": name, "window": 2},
        "recent": {"type": "rolling", "x": "$x", "n": 3},
        "mean": {"type": "output", "x": "$recent.mean"},
        "high": {"type": "expr", "expr": f"x > {above}"},
        "out": {"type": "output", "x": "$x", "when": "$high"},
    }
    return {"name": name, "clock": "data", "nodes": nodes} | keys


def edited(definition, **nodes):
    return definition | {"nodes": definition["nodes"] | nodes}


def ticks(*values, first=1, **fields):
    """A second apart."""
    return [{"time": START + at, "value": value, **fields} for at, value in enumerate(values, first)]


def settled(client, name):
    """Once it has read all that was sent."""
    still = (pb.STATE_RUNNING, pb.STATE_PAUSED, pb.STATE_FAILED)
    return eventually(lambda: (program := client.get(name)).state in still and program)


def listed(comparison):
    """Each difference as its node, and its real and trial values."""
    return [
        (each["output"], *(each[side] and each[side]["value"] for side in ("real", "trial")))
        for each in plain(comparison)["differences"]
    ]


def same(comparison):
    assert not comparison.differs, comparison
    assert not comparison.HasField("stopped")
    return sum(each.outputs.same for each in comparison.outputs)
