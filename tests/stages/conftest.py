import pytest

from baton.protocol import links


@pytest.fixture
def small_links(monkeypatch):
    """So that stages wait for each other, and envelopes are split."""
    monkeypatch.setattr(links, "WINDOW", 16)
    monkeypatch.setattr(links, "_PARCEL_NUMBERS", 5)
    monkeypatch.setattr(links, "_PIECE_BYTES", 150)
