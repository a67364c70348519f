"""Sends one output to its receiver. Order, retries and dead letters are the same for every sink.

The sink for a kind of node is the class `Sender` in the module of this folder that has the kind's name.
It is imported, and made once, when an executor first has something for it to send.
"""

import importlib
from collections.abc import Mapping
from typing import NamedTuple

from baton.delivery.egress import Egress
from baton.graph.kinds import Settings


class Parcel(NamedTuple):
    team: str
    settings: Settings  # of the node, as it now is
    secrets: Mapping[str, str]  # those that the settings name
    output: bytes  # the output object
    key: str  # the same for every try of this output, and for no other


class SendError(Exception):
    """Its text is logged, and shown to users with what the receiver `said`. Neither may hold a secret."""

    def __init__(self, cause: str, *, said: str = "") -> None:
        super().__init__(cause)
        self.said = said


class RetryError(SendError):
    """It may get through later."""

    def __init__(self, cause: str, not_before_seconds: float | None = None, *, said: str = "") -> None:
        super().__init__(cause, said=said)
        self.not_before_seconds = not_before_seconds


class RejectedError(SendError):
    """Trying again will not help, so it becomes a dead letter."""


class Sink:
    def __init__(self, egress: Egress) -> None:
        self.egress = egress

    async def send(self, parcel: Parcel) -> None:
        """Return once the receiver has it, or raise RetryError, RejectedError or UnfitError.

        It is called for many nodes at once, but for one output of a node at a time. It is cancelled soon
        after the node's `timeout`.
        """
        raise NotImplementedError

    async def close(self) -> None:
        pass


def sink_class(kind: str) -> type[Sink]:
    found: type[Sink] = importlib.import_module(f"{__name__}.{kind}").Sender
    return found
