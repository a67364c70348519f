import pytest

from baton.runtime import engines


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder of object code, which is empty at first."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv(engines.VARIABLE, raising=False)
    return tmp_path / "cache" / "baton" / "native"
