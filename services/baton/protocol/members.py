"""Heartbeats. They decide only when a lane moves: a wrong suspicion costs a move, and never a result."""

from collections.abc import Iterable
from typing import Final

import msgspec

from baton.protocol.differences import Findings

HEARTBEAT_SECONDS: Final = 0.1
SILENCE_SECONDS: Final = 1.0
CORDON_SECONDS: Final = 30.0  # a cordon that is not repeated ends after so long


class Member(msgspec.Struct, frozen=True):
    """An executor's whole standing, so that no heartbeat depends on an earlier one.

    Every release must read it, so it only ever gains optional fields.
    """

    id: str
    release: str
    joined: int
    draining: bool = False
    left: bool = False
    lanes: dict[int, int] = {}  # those that it owns -> their epochs
    offers: dict[int, str] = {}  # those that it would hand over -> to whom
    shadows: dict[int, bool] = {}  # those that it runs silently -> whether it has caught up
    programs: int = 0
    build: str = ""
    newest_format: int = 1
    vocabulary: str = ""  # a digest of what it can run
    misfit: str | None = None  # why it cannot work in this fleet
    troubles: dict[int, str] = {}  # lanes that it cannot load -> why
    rehearsal: Findings = Findings(done=True)
    host: str = ""
    cordoned: bool = False  # it runs lanes only while no other can
    loads: dict[int, float] = {}  # those that it owns and that have a measure -> their shares of a core

    @property
    def takes_lanes(self) -> bool:
        return self.rehearsal.passed and not (self.draining or self.misfit)

    def runs_as(self, other: "Member") -> bool:
        return (self.release, self.build) == (other.release, other.build)


class Cordons(msgspec.Struct, frozen=True):
    """All the hosts that are cordoned. Like a heartbeat, it only ever gains optional fields."""

    hosts: list[str]


class Roster:
    """Who is alive. Silence is timed by one's own heartbeat's echo, so a deaf executor accuses no one."""

    def __init__(self, me: str) -> None:
        self._me = me
        self._heard: dict[str, tuple[Member, float]] = {}
        self._departed: dict[str, float] = {}
        self._echo = self._listening_since = float("-inf")

    def hear(self, member: Member, now: float) -> None:
        if member.id == self._me:
            if now - self._echo > SILENCE_SECONDS / 2:
                self._listening_since = now
            self._echo = now
            self._forget_silent()
        elif member.left:
            self.bury(member.id, now)
        else:
            self._heard[member.id] = member, now

    def overdue(self, now: float) -> list[str]:
        """Those that have missed a heartbeat. NATS can tell at once if their connection has closed."""
        if self.listened() < SILENCE_SECONDS / 2 or self.deaf_for(now) > SILENCE_SECONDS / 2:
            return []
        return [id for id, (_, at) in self._heard.items() if now - at > 1.2 * HEARTBEAT_SECONDS]

    def bury(self, id: str, now: float) -> None:
        self._heard.pop(id, None)
        self._departed[id] = now

    def _forget_silent(self) -> None:
        if self.listened() >= SILENCE_SECONDS:
            since = self._echo - SILENCE_SECONDS
            self._heard = {id: heard for id, heard in self._heard.items() if heard[1] > since}
            self._departed = {id: when for id, when in self._departed.items() if when > since}

    def listened(self) -> float:
        """For how long it has heard the fleet without a break."""
        return self._echo - self._listening_since if self._heard_itself() else 0.0

    def deaf_for(self, now: float) -> float:
        return now - self._echo

    def _heard_itself(self) -> bool:
        return self._echo > float("-inf")

    def peers(self) -> dict[str, Member]:
        return {id: member for id, (member, _) in self._heard.items()}

    def is_gone(self, id: str) -> bool:
        return id not in self._heard and (id in self._departed or self.listened() >= SILENCE_SECONDS)


def takers(members: Iterable[Member]) -> list[Member]:
    """Those that lanes may go to. Cordoned ones count only if there is no other."""
    able = [each for each in members if each.takes_lanes]
    return [each for each in able if not each.cordoned] or able


def owners(members: list[Member]) -> dict[int, Member]:
    """For each lane, the member that owns it in the latest epoch."""
    found: dict[int, Member] = {}
    for member in members:
        for lane, epoch in member.lanes.items():
            if lane not in found or found[lane].lanes[lane] < epoch:
                found[lane] = member
    return found
