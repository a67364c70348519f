"""Keys whose ticks come from a broker and a polled page, and whose outputs go to a webhook."""

import json

from tests.delivery.receiver import Receiver
from tests.support import eventually


def test_a_polled_limit_reaches_the_keys_of_a_topic_through_a_release(fleet, user, broker, device, site):
    limit = [50]
    url = site.page("/limit", lambda _: (200, json.dumps({"limit": limit[0]})))
    with Receiver() as receiver:
        nodes = {
            "heat": {"type": "mqtt_in", "broker": broker.url, "topic": "ovens/{oven}"},
            "limit": {"type": "poll", "url": url, "every": "1s", "field": "limit", "shared": True},
            "hot": {"type": "expr", "expr": "heat > limit"},
            "alarm": {"type": "alert", "warn": "$hot"},
            "page": {"type": "webhook", "x": "$alarm", "url": f"{receiver.url}/ovens/{{key}}"},
        }
        user.submit({"name": "ovens", "each": "oven", "trigger": "any", "nodes": nodes})
        for oven, heat in ("a", 60), ("b c", 40), ("d", 70):
            device.publish(f"ovens/{oven}", str(heat))
        assert receiver.values("ovens", 2) == ["warn", "warn"]
        fleet.rollout("v2")
        limit[0] = 65
        eventually(lambda: len(receiver.taken["ovens"]) == 3)
        device.publish("ovens/b c", "66")
        assert receiver.values("ovens", 4) == ["warn", "warn", "ok", "warn"]
    paged = [each.target.removeprefix("/ovens/") for each in receiver.taken["ovens"]]
    assert paged == ["a", "d", "a", "b%20c"]
    (executor,) = user.client.fleet_status().executors
    assert (executor.rehearsal.programs, executor.rehearsal.differing) == (1, 0)
