"""Reads hand-overs, failovers and failed rehearsals from the executors' heartbeats. No I/O."""

from dataclasses import dataclass
from typing import Final

from baton.controller import notices
from baton.controller.notices import Notice
from baton.protocol.members import SILENCE_SECONDS, Member

_FORGET_SECONDS: Final = 600.0


@dataclass
class _Tenure:
    owner: Member  # as of its last heartbeat with the lane
    given_up: bool = False  # it has since been heard without it


@dataclass
class _Move:
    lane: int
    old: _Tenure
    new: Member
    at: float

    @property
    def planned(self) -> bool:
        """An offer alone is not enough, as the owner may have died before its baton."""
        owner = self.old.owner
        return self.old.given_up and (owner.draining or self.lane in owner.offers)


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
            last = self._tenures.get(lane)
            if last and last.owner.id != member.id:
                if epoch <= last.owner.lanes[lane]:
                    continue
                self._moves.append(_Move(lane, last, member, now))
            self._tenures[lane] = _Tenure(member)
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
            if move.old.given_up or now - move.at > SILENCE_SECONDS:
                found.append(notices.moved(move.lane, move.old.owner, move.new, planned=move.planned))
            else:
                waiting.append(move)
        self._moves = waiting
        self._held_back = {key: at for key, at in self._held_back.items() if now - at < _FORGET_SECONDS}
        return found
