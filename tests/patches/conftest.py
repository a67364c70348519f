import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """The folder of cached libraries, which is this test's own."""
    monkeypatch.setenv("BATON_CACHE", str(tmp_path / "cache" / "baton"))
    return tmp_path / "cache" / "baton" / "libraries"
