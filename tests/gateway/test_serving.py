import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from baton.gateway.services import SERVICES
from baton.sdk.client import Client
from baton.sdk.errors import NotFoundError, UnavailableError
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub
from tests.gateway.fleet import AUTHORISED, TOKEN, echo
from tests.support import baton, eventually, free_port
from tests.support.certificates import certificate
from tests.support.probes import probe

WRONG = ["", "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN]


def test_no_method_but_health_can_be_called_without_the_token(gateway):
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    reflection = reflection_pb2_grpc.ServerReflectionStub(gateway.channel)
    (answer,) = reflection.ServerReflectionInfo(iter([question]), metadata=AUTHORISED)
    services = {each.name for each in answer.list_services_response.service} - {"grpc.health.v1.Health"}
    assert services >= {
        "baton.v1.BatonService",
        "baton.v1.DeliveryService",
        "grpc.reflection.v1alpha.ServerReflection",
    }
    assert len(services) == 3 + len(SERVICES)
    for service in services:
        for method in descriptor_pool.Default().FindServiceByName(service).methods:
            for metadata in [(), *((("authorization", wrong),) for wrong in WRONG)]:
                call = gateway.channel.stream_stream(f"/{service}/{method.name}")(iter([b""]), 30, metadata)
                assert call.code() == grpc.StatusCode.UNAUTHENTICATED, (method.name, metadata)


@pytest.mark.parametrize("token", [None, " ", "sécret"])
def test_it_does_not_start_without_a_usable_token(nats_url, token):
    env = {"BATON_ADMIN_TOKEN": token} if token else {}
    result = baton("gateway", "--nats", nats_url, "--listen", f"127.0.0.1:{free_port()}", env=env)
    assert result.returncode == 2
    assert result.stderr.startswith("BATON_ADMIN_TOKEN")


def test_a_port_in_use_is_named(gateway, nats_url):
    result = baton(
        "gateway", "--nats", nats_url, "--listen", gateway.address, env={"BATON_ADMIN_TOKEN": TOKEN}
    )
    advice = "Address already in use; choose another --listen address"
    assert (result.returncode, result.stderr) == (1, f"cannot listen on {gateway.address}: {advice}\n")


def test_sigterm_ends_watches_and_exits_0(gateway, client):
    client.submit([echo()])
    call = BatonServiceStub(gateway.channel).Watch(pb.WatchRequest(name="echo"), metadata=AUTHORISED)
    next(call)
    gateway.process.terminate()
    assert call.code() == grpc.StatusCode.UNAVAILABLE
    assert gateway.process.wait() == 0


def test_it_waits_through_a_short_loss_of_nats_and_is_unready_in_a_long_one(fleet, nats_server):
    gateway = fleet.gateway("--http", http := f"127.0.0.1:{free_port()}")
    client = fleet.client(gateway)
    client.submit([echo()])
    nats_server.kill()
    eventually(lambda: "WARNING NATS" in gateway.log.read_text())
    assert probe(http, "/readyz") == (200, "ok\n")
    with ThreadPoolExecutor() as pool:
        edit = pool.submit(client.submit, [echo(factor=2)])
        nats_server.start()
        assert edit.result().changes[0].outcome == pb.OUTCOME_EDITED

    watch = BatonServiceStub(gateway.channel).Watch(pb.WatchRequest(name="echo"), metadata=AUTHORISED)
    next(watch)
    nats_server.kill()
    eventually(lambda: gateway.health() == "NOT_SERVING")
    assert watch.code() == grpc.StatusCode.UNAVAILABLE
    assert (probe(http, "/readyz"), probe(http, "/healthz")[0]) == ((503, "not connected to NATS\n"), 200)
    for call in (client.list, client.fleet_status, lambda: client.submit([echo(factor=3)])):
        with pytest.raises(UnavailableError, match="NATS"):
            call()
    nats_server.start()
    eventually(lambda: gateway.health() == "SERVING")
    assert client.get("echo").revision == 2


def test_calls_and_watches_are_counted(fleet):
    gateway = fleet.gateway("--http", http := f"127.0.0.1:{free_port()}")
    client = fleet.client(gateway)

    def samples(name):
        families = text_string_to_metric_families(probe(http, "/metrics")[1])
        found = (each for family in families for each in family.samples if each.name == name and each.value)
        return {tuple(value for _, value in sorted(each.labels.items())): each.value for each in found}

    client.submit([echo()])
    with pytest.raises(NotFoundError):
        client.get("absent")
    for method in ("Submit", "Invented"):
        call = gateway.channel.unary_unary(f"/baton.v1.BatonService/{method}").future(b"")
        assert call.code() == grpc.StatusCode.UNAUTHENTICATED
    watch = BatonServiceStub(gateway.channel).Watch(pb.WatchRequest(name="echo"), metadata=AUTHORISED)
    next(watch)
    assert samples("baton_gateway_watches") == {(): 1}
    watch.cancel()
    eventually(lambda: not samples("baton_gateway_watches"))
    eventually(lambda: ("CANCELLED", "Watch") in samples("baton_gateway_calls_total"))
    assert samples("baton_gateway_calls_total") == {
        ("OK", "Submit"): 1,
        ("NOT_FOUND", "GetProgram"): 1,
        ("UNAUTHENTICATED", "Submit"): 1,
        ("UNAUTHENTICATED", "other"): 1,
        ("CANCELLED", "Watch"): 1,
    }
    assert samples("baton_gateway_call_seconds_count") == {("Submit",): 1, ("GetProgram",): 1}


def test_a_renewed_certificate_is_used_and_half_of_one_is_not(fleet, tmp_path):
    old, new = certificate(tmp_path / "old"), certificate(tmp_path / "new")
    chain, key = (Path(shutil.copy(each, tmp_path)) for each in old)
    trust = grpc.ssl_channel_credentials(chain.read_bytes())
    gateway = fleet.gateway("--tls-cert", chain, "--tls-key", key, credentials=trust)

    def is_served(pair):
        with Client(gateway.address, TOKEN, ca=pair.chain) as client, suppress(UnavailableError):
            return client.list() == []

    shutil.copy(new.chain, chain)
    eventually(lambda: is_served(old))
    assert "the certificate in use is kept" in gateway.log.read_text()
    shutil.copy(new.key, key)
    eventually(lambda: is_served(new))
    assert not is_served(old)
