import pytest

from baton.history import replay
from baton.protocol import hosted, trailing
from baton.sdk.client import Client
from tests.fleet.conftest import fleet_without_tracebacks


@pytest.fixture(scope="package")
def fleet(tmp_path_factory):
    with fleet_without_tracebacks(tmp_path_factory.mktemp("history")) as started:
        yield started


@pytest.fixture(scope="package")
def client(fleet):
    with Client(fleet.gateway, fleet.token) as opened:
        yield opened


@pytest.fixture(scope="package")
def access(fleet):
    return {"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}


@pytest.fixture
def small_strides(monkeypatch):
    """So that a short story has many waypoints and bookmarks, also between the timers of one entry."""
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 3)
    monkeypatch.setattr(trailing, "_STRIDE", 300)
    monkeypatch.setattr(trailing, "_A_BYTE", 0)
    monkeypatch.setattr(trailing, "_TIMES_ITS_SAVING", 0)
    monkeypatch.setattr(replay, "_BREATH_SECONDS", 0.0005)
    monkeypatch.setattr(replay, "_BOOKMARK_SECONDS", 0)
    monkeypatch.setattr(replay, "_TIMES_ITS_SAVING", 1)
