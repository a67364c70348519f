"""The sessions that executors keep open on MQTT brokers."""

from typing import Any, Final

import msgspec

from baton.protocol import subjects
from baton.protocol.hosted import Hosted

SESSIONS: Final = "baton.catalogue.session."


class BrokerSession(msgspec.Struct, frozen=True):
    subject: str  # of its source
    lane: int
    team: str
    uid: str
    access: dict[str, Any]  # the settings that name the broker and the login, with secrets by name
    unneeded_since: int = 0  # in seconds since 1970, once a try to end it has failed

    @property
    def key(self) -> str:
        return f"{SESSIONS}{self.lane}.{self.subject.removeprefix(subjects.SOURCES)}"

    def is_over(self, hosted: Hosted | None) -> bool:
        """`hosted` is its program, in a lane that has caught up with the feed."""
        return hosted is None or not (self.subject in hosted.feeds or hosted.damaged or hosted.catching_up)
