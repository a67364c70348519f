"""What is stored about the delivery of outputs, and what executors ask each other about it."""

from typing import Final, Literal, NamedTuple

import msgspec

PREFIX: Final = "baton.delivery."
IN_USE: Final = f"{PREFIX}used"  # written before the fleet's first program with a sink
SECRETS: Final = f"{PREFIX}secret."

Shelf = Literal["dead", "queued"]
MOST_LETTERS: Final[dict[Shelf, int]] = {"dead": 10_000, "queued": 100_000}  # of one route
MOST_BYTES: Final = 2**30  # of the whole stream


def secret_subject(team: str, name: str) -> str:
    return f"{SECRETS}{team}.{name}"


class Secret(msgspec.Struct, frozen=True):
    value: str

    def __repr__(self) -> str:
        return "Secret(...)"


class Route(NamedTuple):
    """The way from one sink node to its receiver. In a filter, a part may be `*`."""

    team: str = "*"
    program: str = "*"
    uid: str = "*"
    node: str = "*"

    @classmethod
    def of(cls, subject: str) -> "Route":
        return cls(*subject.split(".")[3:7])

    def subject(self, what: Literal["progress", "news", "*"] | Shelf, seq: int | str = 0) -> str:
        """Only letters have a `seq`, but with one form for all, one purge removes a program's."""
        return f"{PREFIX}{what}.{'.'.join(self)}.{seq}"


class Failure(msgspec.Struct, frozen=True):
    seq: int
    cause: str
    at: int
    tries: int  # that have failed in a row
    is_open: bool  # its output is still to be tried again
    not_before: int = 0  # for the route's next try
    settings: str = ""  # a digest of the node's; an edit of them ends the wait


class Progress(msgspec.Struct, frozen=True):
    """Replaced by compare-and-set after every try, so a crash repeats one output at most."""

    seq: int = 0  # every output through this one is delivered, shelved, lost or not for delivery
    position: int = 0  # in BATON_OUT: the later ones lie after here
    cycle: int = -1  # of that output
    holder: str = ""  # the executor that may be sending
    delivered: int = 0
    lost: int = 0
    has_shelved: bool = False  # written before its first letter; until then no one needs to look for any
    is_retired: bool = False  # its node has stopped being a sink
    failure: Failure | None = None  # the latest


class Letter(msgspec.Struct, frozen=True):
    """A copy of an output, out of retention's reach: a dead letter, or one that is queued to be sent."""

    seq: int
    output: bytes
    since: int  # when it was stored, or asked to be retried
    failure: Failure | None = None


class DeliveryQuestion(msgspec.Struct, frozen=True):
    route: Route | None = None  # are you still sending for it?
    due: int = 0  # or: retention would trim the outputs through here; how far may it?


class DeliveryAnswer(msgspec.Struct, frozen=True):
    is_sending: bool = False
    clear_through: dict[int, int] = {}  # by lane, for those that it owns
