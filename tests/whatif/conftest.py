import pytest

from baton.sdk.client import Client
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User
from tests.support import baton


@pytest.fixture(scope="package")
def fleet(tmp_path_factory):
    """Shared, so each test has names and subjects of its own."""
    with fleet_without_tracebacks(tmp_path_factory.mktemp("fleet")) as started:
        yield started


@pytest.fixture
def client(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield client


@pytest.fixture
def user(client):
    return User(client)


@pytest.fixture
def cli(fleet, tmp_path):
    def run(*args, exits=0):
        result = baton(*args, env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}, cwd=tmp_path)
        assert result.returncode == exits, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
