import pytest

from baton.store import Store


@pytest.fixture
async def store(nats_url):
    opened = await Store.open(nats_url, "test")
    yield opened
    await opened.close()
