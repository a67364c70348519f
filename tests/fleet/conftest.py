from contextlib import contextmanager

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from tests.fleet.user import User


@contextmanager
def fleet_without_tracebacks(folder, executors=1, release="old"):
    with LocalFleet(folder, executors=executors, sync_always=False, release=release) as started:
        yield started
    for log in started.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def fleet(tmp_path):
    with fleet_without_tracebacks(tmp_path) as started:
        yield started


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield User(client)
