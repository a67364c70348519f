import pytest

from tests.protocol.world import Feed


@pytest.fixture
def feed():
    return Feed()
