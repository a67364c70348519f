"""How the store fails."""


class StoreError(Exception):
    """NATS did not do what was asked, or did not say. A write may or may not have been stored."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.code = code  # JetStream's, if it gave one


class UnansweredError(StoreError):
    """The request or its answer was lost, or is late."""


class ConflictError(StoreError):
    """A compare-and-set lost: another write came first, which may be an earlier try of one's own."""


class UnheardError(StoreError):
    """Nothing listens on the subject."""


class TooLargeError(StoreError):
    """A message is larger than the server takes, and was not sent."""


class DamagedError(StoreError):
    """What was stored is gone, or no longer what it was."""


class UnusableError(StoreError):
    """Trying again will not help. The message says what to do."""
