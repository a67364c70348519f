import pytest

from baton.protocol import links, relaying
from baton.runtime import recuts


@pytest.fixture
def small_links(monkeypatch):
    """So that stages wait for each other, and envelopes and edits are split."""
    monkeypatch.setattr(links, "WINDOW", 16)
    monkeypatch.setattr(relaying, "_PARCEL_LOAD", 5)
    monkeypatch.setattr(relaying, "_PART_BYTES", 150)
    monkeypatch.setattr(recuts, "KEYS_AT_ONCE", 2)
