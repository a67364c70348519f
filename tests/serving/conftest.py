from tests.gateway.conftest import fleet  # noqa: F401
