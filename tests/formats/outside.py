"""The servers that the program `connected` talks to while a fixture is recorded."""

import json
import shutil
import socket
import subprocess
from contextlib import closing, contextmanager
from functools import partial

from paho.mqtt import publish

from tests.delivery.receiver import Receiver
from tests.formats import sample
from tests.support import eventually, free_port

HOST = "127.0.0.2"
TOKEN = "not-a-real-token"


class Outside:
    def __init__(self, receiver, broker_port):
        self._receiver, self._broker_port = receiver, broker_port
        receiver.answers["source"] = 200, {}, json.dumps(sample.POLLED).encode()
        receiver.answers["hook"] = lambda heard: {1: 200, 2: 400, 3: 400}.get(heard.json["seq"], 503)

    def set_secrets(self, client):
        url, broker = self._receiver.url, f"mqtt://{HOST}:{self._broker_port}"
        values = {"source": f"{url}/source", "receiver": f"{url}/hook", "broker": broker, "token": TOKEN}
        for name, value in values.items():
            client.set_secret(name, value)

    def send_arrivals(self, user):
        """The message is retained until it has come, as the program may have yet to subscribe."""
        retain = partial(
            publish.single, "rooms/cellar", qos=1, retain=True, hostname=HOST, port=self._broker_port
        )
        user.outputs("connected", 1)
        retain(json.dumps(sample.HEARD))
        user.outputs("connected", 2)
        retain(None)

    def leave_letters(self, client):
        """The output 1 is delivered, 2 is a dead letter, 3 is queued again, and the others wait."""
        eventually(lambda: len(client.dead_letters("connected")) == 2)
        self._receiver.answers["hook"] = 503
        client.retry_dead_letters("connected", seqs=[3])


@contextmanager
def outside(folder):
    port = free_port()
    (config := folder / "mosquitto.conf").write_text(f"listener {port} {HOST}\nallow_anonymous true\n")

    def is_listening():
        with closing(socket.socket()) as probe:
            return probe.connect_ex((HOST, port)) == 0

    command = [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", config]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as broker, Receiver(HOST) as receiver:
        try:
            eventually(is_listening)
            yield Outside(receiver, port)
        finally:
            broker.terminate()
