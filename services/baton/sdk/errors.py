"""How a call to a fleet fails. Each message is meant for a person."""


class BatonError(Exception):
    """The base of them all."""


class InvalidInputError(BatonError):
    """A program, an argument or a setting is at fault, and nothing was changed."""


class NotFoundError(BatonError):
    """There is no such program."""


class RemovedError(NotFoundError):
    """The program was removed while it was being watched."""


class GapError(BatonError):
    """Retention has removed outputs that a watch asked for."""


class RefusedError(BatonError):
    """The request is sound, but the fleet is in no state for it. Nothing was changed."""


class StaleError(RefusedError):
    """Someone else has changed the program since the revision that this edit began from."""


class TokenError(BatonError):
    """The gateway refused the token."""


class UnavailableError(BatonError):
    """The fleet cannot answer for now. A change may or may not have been made."""


class UnreachableError(UnavailableError):
    """No gateway answered."""
