import pytest

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from tests.fleet.user import User


@pytest.fixture
def fleet(tmp_path):
    with LocalFleet(tmp_path, executors=1, sync_always=False, release="old") as started:
        yield started
    for log in started.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield User(client)
