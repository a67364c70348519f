import pytest

from tests.store.support import opened
from tests.support.proxy import Proxy


@pytest.fixture
async def store(nats_url):
    async with opened(nats_url) as store:
        yield store


@pytest.fixture
def connection(store):
    return store._connection


@pytest.fixture
def proxy(nats_url):
    with Proxy(nats_url) as proxy:
        yield proxy


@pytest.fixture
async def proxied(proxy):
    """A second store, behind the proxy."""
    async with opened(proxy.url) as store:
        yield store
