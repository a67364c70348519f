import grpc
import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from baton.sdk.errors import UnavailableError
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub
from tests.gateway.fleet import AUTHORISED, TOKEN, echo
from tests.support import baton, eventually, free_port

WRONG = ["", "Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN]


def test_no_method_but_health_can_be_called_without_the_token(gateway):
    question = reflection_pb2.ServerReflectionRequest(list_services="")
    reflection = reflection_pb2_grpc.ServerReflectionStub(gateway.channel)
    (answer,) = reflection.ServerReflectionInfo(iter([question]), metadata=AUTHORISED)
    services = {each.name for each in answer.list_services_response.service} - {"grpc.health.v1.Health"}
    assert services == {"baton.v1.BatonService", "grpc.reflection.v1alpha.ServerReflection"}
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


def test_without_nats_it_is_unavailable_and_then_recovers(gateway, client, nats_server):
    client.submit([echo()])
    nats_server.kill()
    eventually(lambda: gateway.health() == "NOT_SERVING")
    for call in (client.list, client.fleet_status, lambda: client.submit([echo(factor=2)])):
        with pytest.raises(UnavailableError, match="NATS"):
            call()
    nats_server.start()
    eventually(lambda: gateway.health() == "SERVING")
    assert client.get("echo").revision == 1
