import pytest

from baton.cli.local.nats_server import NatsServer
from baton.compiler import disk_cache


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test finds compiled code or libraries in the user's cache, or leaves any there."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(disk_cache.VARIABLE, str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def nats_server(tmp_path_factory):
    """A running server with an empty JetStream, for this test alone."""
    with NatsServer(tmp_path_factory.mktemp("nats")) as server:
        yield server


@pytest.fixture
def nats_url(nats_server):
    return nats_server.url
