"""Submits a program of its own, sends it a tick, waits for the output, and removes the program."""

import json
import os
import sys
import threading
import time
from pathlib import Path

from baton.sdk.client import Client

PATIENCE_SECONDS = 120

name = f"helm-test-{time.time_ns()}"
nodes = {
    "ping": {"type": "feed", "subject": "helm-test.ping"},
    "twice": {"type": "expr", "expr": "2 * ping"},
    "pong": {"type": "output", "x": "$twice"},
}


def connect() -> Client:
    return Client(os.environ["BATON_SERVER"], os.environ["BATON_TOKEN"], ca=Path(os.environ["BATON_CA"]))


with connect() as client, connect() as watcher:
    client.submit([("helm-test.json", json.dumps({"name": name, "nodes": nodes}).encode())])
    patience = threading.Timer(PATIENCE_SECONDS, watcher.close)
    patience.start()
    try:
        client.push("helm-test.ping", [b"21"])
        output = next(watcher.watch(name, after=0), None)
    finally:
        patience.cancel()
        client.remove(name)

print(output.json if output else f"There was no output in {PATIENCE_SECONDS} s; see `baton rollout status`.")
sys.exit(not output or json.loads(output.json)["value"] != 42)
