"""A real MQTT broker, and devices that talk to it."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest
from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion

from tests.support import PATIENCE_SECONDS, eventually, free_port
from tests.support.certificates import certificate

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_mosquitto = pytest.mark.skipif(not (MOSQUITTO or os.getenv("CI")), reason="mosquitto is not installed")
USER, PASSWORD = "plant", "s3cret/pass word"

_CONFIG = """
user {user}
per_listener_settings true
persistence true
persistence_location {directory}/
max_queued_messages 100000
set_tcp_nodelay true
log_dest stderr
log_type all
listener {port} 127.0.0.1
allow_anonymous true
listener {port} 127.0.0.2
allow_anonymous true
listener {tls_port} 127.0.0.1
certfile {pair.chain}
keyfile {pair.key}
password_file {directory}/passwords
acl_file {directory}/rights
"""


class Mosquitto:
    """`url` is open. `tls_url` needs the password, and lets its user publish only below `plant/`."""

    def __init__(self, directory):
        self.port, self.tls_port = free_port(), free_port()
        self.url, self.tls_url = f"mqtt://127.0.0.1:{self.port}", f"mqtts://localhost:{self.tls_port}"
        pair = certificate(directory, "DNS:localhost")
        self.ca = pair.chain.read_text()
        self._config, self._log = directory / "mosquitto.conf", directory / "log"
        self._config.write_text(
            _CONFIG.format(user=getpass.getuser(), directory=directory, pair=pair, **vars(self))
        )
        (directory / "rights").write_text(f"user {USER}\ntopic readwrite plant/#\n")
        subprocess.run(["mosquitto_passwd", "-b", "-c", directory / "passwords", USER, PASSWORD], check=True)

    def start(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=log)
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None, self.log()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.tls_port)):
            return True

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def log(self):
        return self._log.read_text(errors="replace")

    def subscriber_of(self, topic):
        """The client id of the last to subscribe, once there is one."""
        line = eventually(lambda: [each for each in self.log().splitlines() if each.endswith(f" 1 {topic}")])
        return line[-1].split()[1]

    def has_session(self, client_id):
        """Asking takes the session from any client that has it."""
        with Device(self, client_id) as device:
            return device.had_session


class Device:
    """With an id, it keeps its session through a restart of the broker."""

    def __init__(self, broker, client_id=""):
        self.heard, self.had_session = [], None
        self.client = paho.Client(CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id)
        self.client.on_message = lambda _, __, message: self.heard.append((message.topic, message.payload))
        self.client.on_connect = lambda _, __, flags, *___: setattr(
            self, "had_session", flags.session_present
        )
        self.client.reconnect_delay_set(0.05, 0.05)
        self.client.connect("127.0.0.1", broker.port)

    def __enter__(self):
        self.client.loop_start()
        eventually(lambda: self.had_session is not None)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def publish(self, topic, *payloads, qos=1, retain=False):
        for sent in [self.client.publish(topic, payload, qos, retain) for payload in payloads]:
            sent.wait_for_publish(PATIENCE_SECONDS)

    def subscribe(self, topic):
        answers = []
        self.client.on_subscribe = lambda *answer: answers.append(answer)
        self.client.subscribe(topic, qos=1)
        eventually(lambda: answers)
