import pytest

from tests.gateway.conftest import client, executor, fleet, gateway, store
from tests.gateway.fleet import TOKEN
from tests.support import baton

__all__ = ["client", "executor", "fleet", "gateway", "store"]


@pytest.fixture(autouse=True)
def no_local_fleet(tmp_path, monkeypatch):
    """So that no command finds the developer's own `baton up`."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


@pytest.fixture
def access(gateway):
    return {"BATON_SERVER": gateway.address, "BATON_TOKEN": TOKEN}


@pytest.fixture
def cli(access, tmp_path):
    def run(*args, exits=0):
        result = baton(*args, env=access, cwd=tmp_path)
        assert result.returncode == exits, result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
