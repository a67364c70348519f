from tests.fleet.conftest import fleet, user
from tests.store.conftest import store

__all__ = ["fleet", "store", "user"]
