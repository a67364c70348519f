import pytest

from baton.runtime import engines


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder of object code, which is empty at first."""
    monkeypatch.setenv("BATON_CACHE", str(tmp_path / "cache" / "baton"))
    monkeypatch.delenv(engines.VARIABLE, raising=False)
    return tmp_path / "cache" / "baton" / "native"
