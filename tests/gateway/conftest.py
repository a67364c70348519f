from contextlib import ExitStack

import pytest

from baton.store import Store
from tests.gateway.fleet import Fleet
from tests.support import eventually


@pytest.fixture
def fleet(nats_url, tmp_path_factory):
    with ExitStack() as cleanup:
        fleet = Fleet(nats_url, tmp_path_factory.mktemp("fleet"), cleanup)
        yield fleet
    for log in fleet.logs:
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def gateway(fleet):
    return fleet.gateway()


@pytest.fixture
def client(fleet, gateway):
    return fleet.client(gateway)


@pytest.fixture
def executor(fleet, request):
    process = fleet.executor()  # it starts up alongside the gateway
    client = request.getfixturevalue("client")
    eventually(lambda: client.fleet_status().executors)
    return process


@pytest.fixture
async def store(nats_url):
    store = await Store.open(nats_url, "test")
    yield store
    await store.close()
