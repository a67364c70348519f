"""Reads hand-overs, failovers and failed rehearsals from the executors' heartbeats. No I/O."""

from dataclasses import dataclass
from typing import Final

from baton.controller import notices
from baton.controller.notices import Notice
from baton.protocol.members import SILENCE_SECONDS, Member

_LAST_WORD_SECONDS: Final = 5 * SILENCE_SECONDS
_FORGET_SECONDS: Final = 600.0


@dataclass
class _Tenure:
    owner: Member  # as of its last heartbeat with the lane
    heir: str | None = None  # to whom it last offered the lane
    given_up: bool = False  # it has since been heard without it


@dataclass
class _Move:
    lane: int
    old: _Tenure
    new: Member
    at: float

    @property
    def intended(self) -> bool:
        """That alone makes no hand-over, as the owner may have died before its baton."""
        return self.old.owner.draining or self.old.heir == self.new.id


class Witness:
    """A lane's first owner is no news, so a controller that starts tells of no earlier move."""

    def __init__(self) -> None:
        self._tenures: dict[int, _Tenure] = {}
        self._moves: list[_Move] = []
        self._held_back: dict[tuple[str, str], float] = {}  # an executor and the reason -> when last heard
        self._notices: list[Notice] = []

    def hear(self, member: Member, now: float) -> None:
        for lane, tenure in (*self._tenures.items(), *((move.lane, move.old) for move in self._moves)):
            if tenure.owner.id == member.id and lane not in member.lanes:
                tenure.given_up = True
        for lane, epoch in member.lanes.items():
            last = self._tenures.setdefault(lane, _Tenure(member))
            if last.owner.id == member.id:
                self._tenures[lane] = _Tenure(member, member.offers.get(lane, last.heir))
            elif epoch > last.owner.lanes[lane]:
                self._moves.append(_Move(lane, last, member, now))
                self._tenures[lane] = _Tenure(member, member.offers.get(lane))
        if notice := notices.held_back(member):
            if (member.id, notice.reason) not in self._held_back:
                self._notices.append(notice)
            self._held_back[member.id, notice.reason] = now

    def forget_owners(self) -> None:
        """Heartbeats were missed, so how a lane came to its next owner cannot be told."""
        self._tenures.clear()

    def collect(self, now: float) -> list[Notice]:
        """Each notice once. A move waits a moment, as the new owner may be heard before the old one."""
        found, self._notices, waiting = self._notices, [], []
        for move in self._moves:
            if move.intended and not move.old.given_up and now - move.at < _LAST_WORD_SECONDS:
                waiting.append(move)
            else:
                planned = move.intended and move.old.given_up
                found.append(notices.moved(move.lane, move.old.owner, move.new, planned=planned))
        self._moves = waiting
        self._held_back = {key: at for key, at in self._held_back.items() if now - at < _FORGET_SECONDS}
        return found
