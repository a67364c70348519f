from contextlib import ExitStack
from functools import partial

import pytest

from baton.cli.local.nats_server import NatsServer
from baton.sdk.client import Client
from tests.gateway.fleet import TOKEN, Fleet
from tests.store.support import opened
from tests.support import baton


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with NatsServer(tmp_path_factory.mktemp("nats")) as server, ExitStack() as cleanup:
        fleet = Fleet(server.url, tmp_path_factory.mktemp("fleet"), cleanup)
        yield fleet
    for log in fleet.logs:
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture(scope="module")
def gateway(fleet):
    return fleet.gateway(env={"BATON_EGRESS_ALLOW": "127.0.0.1"})


@pytest.fixture
def client(gateway):
    with Client(gateway.address, TOKEN) as client:
        yield client


@pytest.fixture
async def store(fleet):
    async with opened(fleet.nats_url) as store:
        yield store


@pytest.fixture
def cli(gateway, tmp_path):
    return partial(baton, env={"BATON_SERVER": gateway.address, "BATON_TOKEN": TOKEN}, cwd=tmp_path)
