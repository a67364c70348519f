import pytest

from baton.cli.local.nats_server import NatsServer


@pytest.fixture
def nats_server(tmp_path_factory):
    """A running server with an empty JetStream, for this test alone."""
    with NatsServer(tmp_path_factory.mktemp("nats")) as server:
        yield server


@pytest.fixture
def nats_url(nats_server):
    return nats_server.url
