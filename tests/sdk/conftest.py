import pytest

from baton.nodes import registry


@pytest.fixture
def scratch_library(monkeypatch):
    """What the test declares is gone after it."""
    len(registry.KINDS)  # installed packages load once, and must stay
    monkeypatch.setattr(registry.KINDS, "data", dict(registry.KINDS.data))
    monkeypatch.setattr(registry.LIBRARY.operators, "data", dict(registry.LIBRARY.operators.data))
    monkeypatch.setattr(registry, "_CLAIMS", {})
