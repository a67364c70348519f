"""What the tests do to a fleet, through its gateway."""

import json
import threading
from contextlib import contextmanager
from urllib.request import ProxyHandler, build_opener

from prometheus_client.parser import text_string_to_metric_families

from baton.v1 import baton_pb2 as pb
from tests.support import eventually


def counting(name, subject):
    """Emits each tick with the sum of all so far, so that a missed or doubled one shows for ever."""
    nodes = {
        "x": {"type": "feed", "subject": subject, "of": "int"},
        "before": {"type": "delay", "x": "$total", "initial": 0},
        "total": {"type": "add", "a": "$before", "b": "$x"},
        "out": {"type": "output", "x": ["$x", "$total"]},
    }
    return {"name": name, "nodes": nodes}


def counted(ticks):
    """What `counting` emits for the ticks 1, 2, 3 and so on."""
    return [[tick, tick * (tick + 1) // 2] for tick in range(1, ticks + 1)]


def metrics(executor):
    with build_opener(ProxyHandler({})).open(f"http://{executor.http}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
        return [sample for family in families for sample in family.samples]


class User:
    def __init__(self, client):
        self.client = client

    def submit(self, *definitions):
        return self.client.submit([("test.yaml", "\n---\n".join(map(json.dumps, definitions)).encode())])

    def send(self, subject, *messages):
        self.client.push(subject, [json.dumps(message).encode() for message in messages])

    def outputs(self, name, at_least=0):
        """Once the program has emitted so many, and has read all that was sent."""

        def is_done():
            program = self.client.get(name)
            return program.emitted >= at_least and program.state in (
                pb.STATE_RUNNING,
                pb.STATE_PAUSED,
                pb.STATE_FAILED,
            )

        eventually(is_done)
        return [json.loads(output.json) for output in self.client.watch(name, after=0, follow=False)]

    def values(self, name, at_least=0):
        outputs = self.outputs(name, at_least)
        for node in {each["output"] for each in outputs}:
            seqs = [each["seq"] for each in outputs if each["output"] == node]
            assert seqs == list(range(1, len(seqs) + 1))
        return [each["value"] for each in outputs]

    def lanes_by_release(self):
        return {each.release: len(each.lanes) for each in self.client.fleet_status().executors}

    @contextmanager
    def ticking(self, subjects):
        """Sends 1, 2, 3 and so on to each subject while the block runs. Yields a list of the rounds sent."""
        rounds, stop, failures = [], threading.Event(), []

        def send():
            try:
                while not stop.wait(0.002):
                    for subject in subjects:
                        self.send(subject, len(rounds) + 1)
                    rounds.append(None)
            except Exception as error:
                failures.append(error)

        thread = threading.Thread(target=send)
        thread.start()
        try:
            eventually(lambda: rounds or failures)
            yield rounds
        finally:
            stop.set()
            thread.join()
        assert not failures
