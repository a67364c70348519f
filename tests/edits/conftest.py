from tests.delivery.conftest import receiver, user  # noqa: F401
