"""Which executor should have which lane: a pure function, so every executor works it out alone."""

from collections.abc import Mapping, Sequence
from typing import Final

from baton.protocol.members import Member, takers

_TOLERANCE: Final = 0.1  # of a fair share; a smaller difference is not worth a move


def place(members: Sequence[Member], weights: Mapping[int, int], held: Mapping[int, str]) -> dict[int, str]:
    """Fair shares with few moves; none for a member that takes none, and ties to the one that joined last."""
    able = sorted(takers(members), key=lambda each: (-each.joined, each.id))
    if not able:
        return {}
    load = {member.id: 0 for member in able}
    placed = {lane: held[lane] for lane in weights if held.get(lane) in load}
    for lane, id in placed.items():
        load[id] += weights[lane]
    for lane in sorted(weights.keys() - placed.keys(), key=lambda lane: (-weights[lane], lane)):
        placed[lane] = min(load, key=load.__getitem__)
        load[placed[lane]] += weights[lane]
    tolerated = _TOLERANCE * sum(load.values()) / len(load)
    while move := _best_move(placed, weights, load, tolerated):
        lane, to = move
        load[placed[lane]] -= weights[lane]
        load[to] += weights[lane]
        placed[lane] = to
    return placed


def _best_move(
    placed: Mapping[int, str], weights: Mapping[int, int], load: Mapping[str, int], tolerated: float
) -> tuple[int, str] | None:
    """The move to the least loaded member that evens the loads most."""
    lightest = min(load, key=load.__getitem__)
    gains = [
        (weights[lane] * (apart - weights[lane]), -lane)
        for lane, id in placed.items()
        if (apart := load[id] - load[lightest]) > tolerated and 0 < weights[lane] < apart
    ]
    return (-max(gains)[1], lightest) if gains else None
