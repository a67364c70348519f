"""Decides which lanes an executor shadows, claims and hands over.

A planned move: the owner takes a checkpoint and *offers* the lane; the heir loads it as a *shadow* and says
when it has caught up; the owner commits a *baton*. Only a lane that no living member owns is *claimed*.
"""

from typing import Final

from baton.protocol import formats
from baton.protocol.balancing import Balancer
from baton.protocol.differences import Findings
from baton.protocol.directory import Directory
from baton.protocol.holding import Event, Holding, Identity, Role
from baton.protocol.loads import Loads, published
from baton.protocol.members import (
    CORDON_SECONDS,
    HEARTBEAT_SECONDS,
    SILENCE_SECONDS,
    Cordons,
    Member,
    Roster,
    owners,
    takers,
)
from baton.protocol.placement import View, place

_LANES_FOR_EACH_MOVE: Final = 16  # lanes move one at a time, and more at once only where there are many


class Steward:
    """The caller loads and drops lanes as `decide` says, and keeps `holdings` and `caught_up` true."""

    def __init__(self, me: Identity, joined: int) -> None:
        self.me = me
        self.roster = Roster(me.id)
        self.directory = Directory()
        self.loads = Loads()
        self.holdings: dict[int, Holding] = {}
        self.loading: set[int] = set()
        self.caught_up: set[int] = set()
        self.draining = False
        self.impatient = False  # it can wait no longer for heirs
        self.misfit: str | None = None
        self.rehearsal = Findings()
        self.troubles: dict[int, str] = {}
        self._joined = joined
        self._balancer = Balancer()
        self._cordoned_at: float | None = None
        self._rehearsing: set[str] = set()
        self._heirs: dict[int, str | None] = {}
        self._unowned_since: dict[int, float] = {}

    @property
    def introduced(self) -> bool:
        """Whether it has listened long enough to know the other members, who answer a newcomer at once."""
        return self.roster.listened() >= HEARTBEAT_SECONDS

    def is_unowned(self, lane: int) -> bool:
        return lane in self._unowned_since

    def heed(self, cordons: Cordons, now: float) -> None:
        self._cordoned_at = now if self.me.host in cordons.hosts else None

    def heartbeat(self) -> Member:
        owned = {lane: holding for lane, holding in self.holdings.items() if holding.owned}
        offers = {
            lane: heir
            for lane, heir in self._heirs.items()
            if heir and lane in owned and not owned[lane].checkpoint_wanted
        }
        shadows = {
            lane: lane in self.caught_up for lane in (*self.loading, *self.holdings) if lane not in owned
        }
        lanes = {lane: holding.record.epoch for lane, holding in owned.items()}
        programs = sum(len(holding.lane.programs) for holding in owned.values())
        return Member(
            *(self.me.id, self.me.release.name, self._joined, self.draining, False),
            *(lanes, offers, shadows, programs),
            build=self.me.release.build,
            newest_format=formats.newest(),
            vocabulary=formats.vocabulary_digest(),
            misfit=self.misfit,
            troubles=dict(self.troubles),
            rehearsal=self.rehearsal,
            host=self.me.host,
            cordoned=self._cordoned_at is not None,
            loads={lane: self.loads.known[lane] for lane in owned if lane in self.loads.known},
        )

    def decide(self, now: float) -> set[int]:
        """Set the holdings' intentions, and give the lanes that this executor should hold."""
        if self._cordoned_at is not None and now - self._cordoned_at > CORDON_SECONDS:
            self._cordoned_at = None
        if self.misfit or not self.rehearsal.passed:
            return set()
        me = self.heartbeat()
        members = self.roster.peers() | {me.id: me}
        owner_of = owners(list(members.values()))
        for lane, epoch in me.lanes.items():
            if owner_of[lane].lanes[lane] > epoch:
                self.holdings[lane].move(Event.OUTRANKED)
        weights = {lane: entry.weight + 1 for lane, entry in self.directory.lanes.items()}
        self.loads.hear(owner_of, me.id)
        held, pipelines = _held(members, owner_of), self.directory.pipelines()
        view = View(list(members.values()), weights, dict(self.loads.known), held, pipelines)
        self._checkpoint_for_rehearsals(members)
        self._hand_over(members, self._balancer.plan(view, now))
        unowned = weights.keys() - owner_of.keys()
        self.troubles = {
            lane: why for lane, why in self.troubles.items() if lane in unowned | me.shadows.keys()
        }
        self._unowned_since = {lane: self._unowned_since.get(lane, now) for lane in unowned}
        # All must agree on who claims, so not by what each remembers of a dead owner's loads.
        mine = _to_claim(me, unowned, view._replace(loads=published(owner_of))) if unowned else set()
        if not self.introduced:
            mine &= me.shadows.keys()
        for lane in mine & self.holdings.keys():
            self._claim(self.holdings[lane], now - self._unowned_since[lane])
        offered = {lane for lane in weights.keys() - unowned if owner_of[lane].offers.get(lane) == me.id}
        if self.draining:  # a baton may already be on its way to a shadow, so those are kept
            offered &= me.shadows.keys()
        if self.impatient:
            mine = offered = set()
        return (
            mine
            | offered
            | {lane for lane, holding in self.holdings.items() if holding.wants_commit or holding.owned}
        )

    def _checkpoint_for_rehearsals(self, members: dict[str, Member]) -> None:
        """So that a newcomer has the present state to compare with, and not only the outputs."""
        before, self._rehearsing = self._rehearsing, {id for id in members if not members[id].rehearsal.done}
        if self._rehearsing - before:
            for holding in self.holdings.values():
                holding.checkpoint_wanted |= holding.role is Role.OWNER

    def _claim(self, holding: Holding, unowned_for: float) -> None:
        named = holding.record.owner
        # A living executor that is named but does not own the lane has missed its baton or lost its copy.
        if holding.role is Role.SHADOW and (
            named is None or self.roster.is_gone(named) or unowned_for > SILENCE_SECONDS
        ):
            holding.move(Event.CLAIM)

    def _hand_over(self, members: dict[str, Member], placed: dict[int, str]) -> None:
        able = set() if self.impatient else {each.id for each in takers(members.values())}
        owned = {lane: holding for lane, holding in self.holdings.items() if holding.owned}
        self._heirs = {
            lane: heir
            for lane, heir in self._heirs.items()
            if lane in owned and (owned[lane].role is Role.PASSING or (heir in able if heir else not able))
        }
        # A lane that its heir cannot load holds up no other.
        stuck = sum(
            heir in members and lane in members[heir].troubles for lane, heir in self._heirs.items() if heir
        )
        at_once = 1 + len(owned) // _LANES_FOR_EACH_MOVE + stuck
        for lane, holding in sorted(owned.items()):
            if holding.role is not Role.OWNER:
                continue
            if lane not in self._heirs:
                if self.draining and not able:
                    self._heirs[lane], holding.checkpoint_wanted = None, True
                elif placed.get(lane, self.me.id) != self.me.id and len(self._heirs) < at_once:
                    self._heirs[lane], holding.checkpoint_wanted = placed[lane], True
            elif not holding.checkpoint_wanted:
                heir = self._heirs[lane]
                if heir is None or members[heir].shadows.get(lane):
                    holding.pass_to(heir)


def _to_claim(me: Member, unowned: set[int], view: View) -> set[int]:
    claimants = place(view) | dict(view.held)
    mine = {lane for lane in unowned if claimants.get(lane) == me.id}
    if me.cordoned and me.takes_lanes:  # a cordon must not stop a lane that only this one can load
        able = takers(view.members)
        mine |= {lane for lane in unowned if any(lane in each.troubles for each in able)}
    return mine


def _held(members: dict[str, Member], owner_of: dict[int, Member]) -> dict[int, str]:
    """Where each lane is, or is about to be."""
    held = {lane: id for id in sorted(members) for lane in members[id].shadows}
    return held | {lane: owner.offers.get(lane, owner.id) for lane, owner in owner_of.items()}
