"""The chart's ways in for ticks, and its ways out for programs."""

import pytest

from baton.delivery.egress import Egress
from tests.chart.helm import RefusedError, container, environment, pods, render, selected
from tests.support import needs_program

pytestmark = needs_program("helm")


def test_ingest_is_served_with_tls_and_its_own_token():
    objects = render(gateway={"ingest": {"tokenSecret": "007"}})
    gateway = pods(objects)["gateway"]
    assert container(gateway)["args"][-2:] == ["--ingest", "0.0.0.0:7401"]
    assert {"name": "ingest", "containerPort": 7401} in container(gateway)["ports"]
    assert environment(gateway)["BATON_INGEST_TOKEN"] == ("007", "ingest-token")
    assert "BATON_TLS_CERT" in environment(gateway)
    ports = objects["Service", "baton-gateway"]["spec"]["ports"]
    assert (7401, "ingest") in [(each["port"], each["targetPort"]) for each in ports]


def test_ingest_can_be_turned_off():
    assert "7401" not in str(render(gateway={"ingest": {"enabled": False}}))


def test_gateways_and_executors_get_the_same_address_rule():
    allowed = ["broker.home.svc", "*.corp.example", "10.0.0.0/8", "fd00::/8", "192.168.1.4"]
    found = pods(render(egressAllow=allowed))
    (rule,) = {environment(found[role])["BATON_EGRESS_ALLOW"] for role in ("gateway", "executor")}
    assert rule.split(",") == allowed
    Egress(rule).check("10.1.2.3")
    assert "BATON_EGRESS_ALLOW" not in str(render())


def test_the_executors_egress_can_be_fenced():
    assert ("NetworkPolicy", "baton-executor") not in render()
    rule = {"to": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": 1883}]}
    objects = render(networkPolicy={"executorEgress": {"enabled": True, "rules": [rule]}})
    policy = objects["NetworkPolicy", "baton-executor"]["spec"]
    assert selected(policy["podSelector"]["matchLabels"], objects) == {"executor"}
    own, dns, given = policy["egress"]
    assert "nats" in selected(own["to"][0]["podSelector"]["matchLabels"], objects)
    assert ({port["port"] for port in dns["ports"]}, given) == ({53}, rule)


def test_a_fence_that_would_cut_executors_off_is_refused():
    external = {"nats": {"enabled": False}, "externalNats": {"url": "nats://example.com"}}
    with pytest.raises(RefusedError, match="could not reach your NATS"):
        render(networkPolicy={"executorEgress": {"enabled": True}}, **external)
