"""How much a gateway takes."""

from typing import Final

REQUEST_BYTES: Final = 128 * 2**20
MESSAGE_BYTES: Final = 1_000_000  # of a pushed message, which is stored as one NATS message
