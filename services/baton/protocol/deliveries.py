"""What is stored about the delivery of outputs, and what executors ask each other about it."""

from typing import Final, Literal, NamedTuple

import msgspec

STREAM: Final = "BATON_DELIVERY"
IN_USE: Final = "baton.delivery.used"  # written before the fleet's first program with a sink

Shelf = Literal["dead", "queued"]


def secret_subject(team: str, name: str) -> str:
    return f"baton.delivery.secret.{team}.{name}"


class Secret(msgspec.Struct, frozen=True):
    value: str

    def __repr__(self) -> str:
        return "Secret(...)"


class Route(NamedTuple):
    """The way from one sink node to its receiver. In a filter, a part may be `*`."""

    team: str
    program: str
    uid: str
    node: str

    @classmethod
    def of(cls, subject: str) -> "Route":
        return cls(*subject.split(".")[3:7])

    def subject(self, what: Literal["progress", "news"] | Shelf) -> str:
        return f"baton.delivery.{what}.{'.'.join(self)}"
