"""MQTT in and out, between a real fleet and a real broker."""

import json
import signal
import threading
from contextlib import closing, contextmanager

import pytest

from baton.delivery.egress import Egress
from baton.delivery.mqtt import Broker, Link, MqttError, Session
from baton.protocol.sources import IN_FLIGHT
from tests.connectors.broker import PASSWORD, USER, Device, needs_mosquitto
from tests.support import ROOT, eventually

pytestmark = needs_mosquitto


def subscribe(user, broker, name, topic=None, **settings):
    user.echo(name, **{"type": "mqtt_in", "broker": broker.url, "topic": topic or name} | settings)
    return broker.subscriber_of(topic or name)


def warm_up(user, device, name):
    """Repeats are dropped only once the broker has shown that its ids count up."""
    device.publish(name, *(values := [0] * (IN_FLIGHT + 1)))
    user.values(name, len(values))
    return values


def relay(user, name, **settings):
    """Publishes what is sent to the subject `name`."""
    nodes = {"it": {"type": "feed", "subject": name, "of": "json", "field": "."}}
    user.submit({"name": name, "nodes": nodes | {"out": {"type": "mqtt_out", "x": "$it", **settings}}})


def sessions(user):
    return user.in_store(lambda store: store.feed.sessions.of(range(1000)))


@contextmanager
def counting(device, topic, qos=1):
    """Publishes 1, 2, 3 and so on while the block runs."""
    sent, stop = [], threading.Event()

    def send():
        while not stop.wait(0.002):
            device.publish(topic, len(sent) + 1, qos=qos)
            sent.append(len(sent) + 1)

    thread = threading.Thread(target=send)
    thread.start()
    try:
        eventually(lambda: sent)
        yield sent
    finally:
        stop.set()
        thread.join()


def test_payloads_are_read_as_devices_send_them(user, broker, device):
    subscribe(user, broker, "lamp", "home/+/lamp/#", of="bool", field="state")
    device.publish("home/hall/lamp", "ON", b"off\0", '{"state": "ON"}', "", "dim", '{"state": ', "0")
    device.publish("home/hall/fan", "ON")
    device.publish("home/attic/lamp/2", b"x" * 1_000_001, "true")
    assert user.values("lamp", 5) == [True, False, True, False, True]
    program = user.client.get("lamp")
    assert program.bad_messages == 2
    assert program.sources[0].last_failure == "a message of 1,000,001 bytes was skipped"


def test_a_message_right_after_a_submit_is_seen(user, broker, device):
    for number, topic in enumerate(["first", "second", "first", "first"], 1):
        assert not user.echo("prompt", type="mqtt_in", broker=broker.url, topic=topic, window=number).warnings
        device.publish(topic, number)
        assert user.values("prompt", number) == [*range(1, number + 1)]


def test_the_example_switches_the_fan_of_each_room(user, broker, device):
    user.set_secret("mqtt", PASSWORD)
    example = (ROOT / "examples/extractor-fans.yaml").read_text().replace("mqtt://broker.invalid", broker.url)
    device.subscribe("zigbee2mqtt/+/fan/set")
    user.client.submit([("fans.yaml", example.encode())])
    broker.subscriber_of("zigbee2mqtt/+/climate")
    for room, humidity in ("bath", 55), ("wc 1.2", 75), ("wc 1.2", 76), ("bath", 82):
        device.publish(f"zigbee2mqtt/{room}/climate", json.dumps({"battery": 97, "humidity": humidity}))
    eventually(lambda: len(device.heard) == 3)
    assert device.heard == [
        ("zigbee2mqtt/bath/fan/set", b'{"state":"OFF"}'),
        ("zigbee2mqtt/wc 1.2/fan/set", b'{"state":"ON"}'),
        ("zigbee2mqtt/bath/fan/set", b'{"state":"ON"}'),
    ]


def test_tls_and_a_password_from_a_secret(user, broker, device):
    user.set_secret("plant", "wrong")
    access = {"broker": broker.tls_url, "username": USER, "password": "{secret.plant}", "ca": broker.ca}
    source = {"type": "mqtt_in", "topic": "plant/press", **access}
    by_address = broker.tls_url.replace("localhost", "127.0.0.1")
    cases = {
        "the broker refused the connection: not authorized": source,
        "its TLS certificate is not trusted: self": {key: source[key] for key in source.keys() - {"ca"}},
        "its TLS certificate is not trusted: IP address mismatch": source | {"broker": by_address},
        "'ca' does not hold PEM certificates": source | {"ca": "ca.crt"},
        "the broker hung up": {
            "type": "mqtt_in",
            "topic": "a",
            "broker": f"mqtt://127.0.0.1:{broker.tls_port}",
        },
        "the TLS handshake failed": source | {"broker": f"mqtts://localhost:{broker.port}"},
    }
    for number, (cause, settings) in enumerate(cases.items()):
        (warning,) = user.echo(f"case-{number}", **settings).warnings
        assert warning.startswith(f"case-{number}: 'it' may miss messages until it is subscribed: ")
        assert eventually(lambda n=number: user.failure(f"case-{n}")).startswith(cause)

    user.set_secret("plant", PASSWORD)
    eventually(lambda: not user.failure("case-0"))
    relay(user, "orders", topic="{value.to}/press", payload="{value.bar}", **access)
    user.send("orders", {"to": "office", "bar": 1}, {"to": "plant", "bar": 7})
    assert user.values("case-0", 1) == [7]  # the first was not allowed, and has not held it up


async def test_the_address_rule_holds_after_the_look_up(broker):
    async def look_up(_):
        return ["127.0.0.2"]

    with closing(Link(Session("intruder"))) as link, pytest.raises(MqttError, match="a loopback address"):
        await link.open(
            Broker("mqtt.invalid", broker.port, False, None, None, None), Egress("127.0.0.1", look_up)
        )
    assert "intruder" not in broker.log()


def test_outputs_stay_in_order_and_within_their_level_through_a_restart(user, broker):
    relay(user, "relay", broker=broker.url, topic="cmnd/{value.to}/POWER", payload="{value.what}")
    names = {
        "fan": "fan",
        "a/b": "a%2Fb",
        "#": "%23",
        "+": "%2B",
        "$x\0\n%": "%24x%00%0A%25",
        "küche": "küche",
    }
    with Device(broker, "switch") as switch:
        switch.subscribe("cmnd/+/POWER")
        user.send("relay", {"to": "", "what": 0}, *({"to": name, "what": "ON"} for name in names))
        eventually(lambda: len(switch.heard) == len(names))
        assert switch.heard == [(f"cmnd/{level}/POWER", b"ON") for level in names.values()]
        switch.publish("all/acknowledged", "")
        broker.stop()
        switch.heard.clear()
        user.send("relay", *({"to": "fan", "what": {"n": n}} for n in range(50)))
        user.values("relay", 50 + len(names) + 1)
        broker.start()
        eventually(lambda: len(switch.heard) >= 50)
        assert [json.loads(payload) for _, payload in switch.heard] == [{"n": n} for n in range(50)]


def test_a_retained_message_ticks_once_and_a_restart_of_the_broker_loses_nothing(user, broker):
    with Device(broker) as device:
        device.publish("target", 20, retain=True)
        device.publish("button", 1, retain=True)
    subscribe(user, broker, "target")
    subscribe(user, broker, "button", retained=False)
    assert user.values("target", 1) == [20]
    with Device(broker) as device:
        first = warm_up(user, device, "target")
        device.publish("target", *range(500))
        broker.stop()  # with many in flight
    eventually(lambda: user.failure("target"))
    broker.start()
    with Device(broker) as device:
        device.publish("target", 21)
        device.publish("button", 2)
    assert user.values("target", len(first) + 502) == [20, *first, *range(500), 21]
    assert user.values("button", 1) == [2]


def test_an_edit_keeps_the_connection_and_a_removal_ends_the_session(user, broker, device):
    kept, edited, removed = (subscribe(user, broker, name) for name in ("kept", "edited", "removed"))
    with counting(device, "kept", qos=0) as sent:
        subscribe(user, broker, "kept", window=3)
        subscribe(user, broker, "edited", "another")
        user.client.remove("removed")
        eventually(lambda: len(sessions(user)) == 2)
    assert user.values("kept", len(sent)) == sent
    assert broker.log().count(f"as {kept}") == 1
    assert [broker.has_session(each) for each in (edited, removed, kept)] == [False, False, True]


def test_nothing_is_lost_or_doubled_by_a_release_or_a_kill(fleet, user, broker, device):
    subscribe(user, broker, "meter", of="int")
    first = warm_up(user, device, "meter")
    with counting(device, "meter") as sent:
        fleet.rollout("v2")
        user.values("meter", len(first + sent) + 5)
        (victim,) = fleet.executors
        # NATS stores its last write only once it is dead, so the broker sends a stored message again.
        fleet.nats.process.send_signal(signal.SIGSTOP)
        before = len(sent)
        eventually(lambda: len(sent) > before + 20)
        victim.process.kill()
        fleet.nats.process.send_signal(signal.SIGCONT)
        fleet.stop_executor(victim)
        fleet.add_executor("v2")
    assert user.values("meter", len(first + sent)) == first + sent
    assert any(each.ticket and each.ticket.again for each in user.arrivals("meter"))


def test_the_broker_holds_what_does_not_fit_while_nats_is_away(fleet, user, broker, device):
    subscribe(user, broker, "camera", of="int")
    fleet.nats.process.send_signal(signal.SIGSTOP)
    try:
        device.publish("camera", *(f"{number}{' ' * 400_000}" for number in range(40)))
    finally:
        fleet.nats.process.send_signal(signal.SIGCONT)
    assert user.values("camera", 40) == [*range(40)]


def test_a_session_is_ended_though_all_was_down_at_the_removal(fleet, user, broker):
    client_id = subscribe(user, broker, "gone")
    fleet.stop_executors()
    broker.stop()
    (warning,) = user.echo("gone", type="mqtt_in", broker=broker.url, topic="gone", window=2).warnings
    assert warning.endswith("no executor can run it")
    user.client.remove("gone")
    fleet.add_executor("v2")
    eventually(lambda: all(each.unneeded_since for each in sessions(user)))
    broker.start()
    eventually(lambda: not any(each.access["broker"] == broker.url for each in sessions(user)))
    assert not broker.has_session(client_id)
