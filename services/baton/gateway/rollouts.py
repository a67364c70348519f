"""Tells how the fleet stands, accepts a held-back release, and finalizes."""

from collections import Counter
from typing import Final

from msgspec.structs import asdict, replace

from baton.gateway.executors import Executors
from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid, not_now
from baton.gateway.statuses import timestamp
from baton.graph.faults import listed, printable
from baton.protocol import formats
from baton.protocol.accord import Accord, Release
from baton.protocol.differences import Findings
from baton.protocol.members import Member, owners
from baton.protocol.rehearsal import excused
from baton.store import Store
from baton.v1 import baton_pb2 as pb

MOST_ACCEPTED: Final = 200  # pairs; if a forgotten one still matters, its release is held back again
_MOST_NAMED: Final = 8


class Rollouts:
    def __init__(self, store: Store, listings: Listings, executors: Executors) -> None:
        self._store, self._listings, self._executors = store, listings, executors

    async def _members(self, accord: Accord) -> list[Member]:
        """Oldest first, and as they will stand once they have heard of the latest acceptance."""
        members = sorted(await self._executors.alive(), key=lambda each: (each.joined, each.id))
        return [replace(each, rehearsal=excused(each.rehearsal, _release(each), accord)) for each in members]

    async def status(self) -> pb.GetFleetStatusResponse:
        listings = await self._listings.all()
        programs = Counter(lane for listing in listings for lane in listing.lanes)
        lanes = (await self._store.catalogue.directory()).value.lanes
        accord = await self._store.accord.read()
        members = await self._members(accord)
        owner = owners(members)
        unowned = sorted(lanes.keys() - owner.keys())
        is_open = _is_open(accord, members)
        status = pb.GetFleetStatusResponse(
            lanes=len(lanes),
            programs=len(listings),
            unowned_lanes=unowned,
            unowned_programs=sum(not owner.keys() >= set(listing.lanes) for listing in listings),
            format=accord.writes,
            finalize_open=is_open,
            finalize_obstacles=_obstacles(members) if is_open else (),
        )
        for member in members:
            # For a moment after a hand-over, both sides' heartbeats name the lane.
            owned = sorted(lane for lane in member.lanes if owner[lane] is member)
            status.executors.append(_executor(member, owned, sum(programs[lane] for lane in owned)))
        return status

    async def accept(self, named: str) -> pb.AcceptReleaseResponse:
        members = await self._members(await self._store.accord.read())
        release = _held_back(members, named)
        findings = [each.rehearsal for each in members if _release(each) == release]
        serving = {_release(each) for each in members if each.lanes or each.takes_lanes}
        others = sorted(serving.union(*(each.against for each in findings)) - {release})

        def with_pairs(accord: Accord) -> Accord:
            pairs = [(release, other) for other in others]
            earlier = [pair for pair in accord.accepted if pair not in pairs]
            return replace(accord, accepted=[*earlier, *pairs][-MOST_ACCEPTED:])

        await self._store.accord.change(with_pairs)
        return pb.AcceptReleaseResponse(
            release=pb.Release(**release._asdict()),
            against=[pb.Release(**each._asdict()) for each in others],
            rehearsal=_rehearsal(max(findings, key=lambda each: (bool(each.against), each.differing))),
        )

    async def finalize(self) -> pb.FinalizeResponse:
        before = await self._store.accord.read()
        members = await self._members(before)
        if not _is_open(before, members):
            return pb.FinalizeResponse(previous_format=before.writes, format=before.writes)
        if obstacles := _obstacles(members):
            raise not_now(f"the fleet cannot be finalized: {'; '.join(obstacles)}")
        after = await self._store.accord.change(_finalized)
        return pb.FinalizeResponse(
            changed=True,
            previous_format=before.writes,
            format=after.writes,
            new_words=sorted({*after.vocabulary} - {*before.vocabulary}),
        )


def _release(member: Member) -> Release:
    return Release(member.release, member.build)


def _held_back(members: list[Member], named: str) -> Release:
    held = sorted({_release(each) for each in members if each.rehearsal.against})
    if not held:
        waiting = any(_readiness(each) == pb.READINESS_REHEARSING for each in members)
        raise not_now(f"no release is held back{' yet; a rehearsal is under way' if waiting else ''}")
    chosen = [each for each in held if not named or named in each]
    if len(chosen) == 1:
        return chosen[0]
    choices = listed((f"{name:.128} (build {build})" for name, build in chosen or held), most=_MOST_NAMED)
    if chosen:
        raise invalid(printable(f"several releases are held back: {choices}; give one's name or build"))
    raise invalid(printable(f"'{named:.128}' is not held back; the fleet holds back {choices}"))


def _finalized(accord: Accord) -> Accord:
    """Unchanged if another gateway has taken it further than this one could."""
    own = formats.own_accord()
    return accord if formats.misfit(accord) else replace(accord, writes=own.writes, vocabulary=own.vocabulary)


def _is_open(accord: Accord, members: list[Member]) -> bool:
    """Whether this gateway, or an executor that serves, has more than the fleet uses."""
    return _finalized(accord) != accord or any(_unlike(each) for each in members if each.takes_lanes)


def _unlike(member: Member) -> str | None:
    """How it differs from this gateway."""
    if member.newest_format != formats.newest():
        return f"knows formats up to {member.newest_format}, and this gateway up to {formats.newest()}"
    return (
        None if member.vocabulary == formats.vocabulary_digest() else "has other node kinds than this gateway"
    )


def _obstacles(members: list[Member]) -> list[str]:
    """To finalizing."""
    found: dict[str, list[str]] = {}
    for member in members:
        unproven = "is held back" if member.rehearsal.against else "has not passed its rehearsal"
        if cause := _unlike(member) or (not member.rehearsal.passed and unproven):
            found.setdefault(f"release {member.release} {cause}", []).append(member.id)
    named = [f"{cause} (on {listed(ids, most=_MOST_NAMED)})" for cause, ids in found.items()]
    return named if members else ["no executor is up"]


def _readiness(member: Member) -> pb.Readiness.ValueType:
    if member.draining:
        return pb.READINESS_DRAINING
    if member.misfit:
        return pb.READINESS_MISFIT
    if member.rehearsal.against:
        return pb.READINESS_HELD_BACK
    return pb.READINESS_UP if member.rehearsal.done else pb.READINESS_REHEARSING


def _executor(member: Member, lanes: list[int], programs: int) -> pb.Executor:
    return pb.Executor(
        id=member.id,
        release=member.release,
        joined=timestamp(member.joined),
        draining=member.draining,
        lanes=lanes,
        programs=programs,
        offered_lanes=sorted(member.offers),
        shadowed_lanes=sorted(member.shadows),
        state=_readiness(member),
        build=member.build,
        newest_format=member.newest_format,
        rehearsal=_rehearsal(member.rehearsal),
        misfit=member.misfit,
        troubles=member.troubles,
        host=member.host,
        cordoned=member.cordoned,
        loads={lane: member.loads[lane] for lane in lanes if lane in member.loads},
    )


def _rehearsal(findings: Findings) -> pb.Rehearsal:
    shown = pb.Difference.DESCRIPTOR.fields_by_name
    return pb.Rehearsal(
        done=findings.done,
        lanes=findings.lanes,
        programs=findings.programs,
        cycles=findings.cycles,
        unchecked=findings.unchecked,
        differing=findings.differing,
        differences=[
            pb.Difference(**{name: value for name, value in asdict(each).items() if name in shown})
            for each in findings.differences
        ],
        against=[pb.Release(**each._asdict()) for each in findings.against],
    )
