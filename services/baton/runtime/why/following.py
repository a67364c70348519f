"""Follows the deciding values upstream, to where the cause lies."""

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from baton.graph.types import Value
from baton.graph.words import counted
from baton.runtime.why.kinds import explain
from baton.runtime.why.scenes import Finding, Lead

MOST_REASONS: Final = 20
_KEPT_OF_A_PATH: Final = 4  # at each end of a long way to the cause
_BACKGROUND: Final = 3  # how many nodes beyond a cause are looked at


class Reason(NamedTuple):
    depth: int  # it explains the last reason before it of a lesser depth
    node: str
    port: str
    code: str
    text: str
    facts: Mapping[str, Value] = {}


def reason(depth: int, lead: Lead, found: Finding) -> Reason:
    return Reason(depth, lead.node.name, lead.port, found.code, found.text, found.facts)


class Followed(NamedTuple):
    reasons: list[Reason]
    cause: Reason
    summary: str  # the way to the cause, for a verdict


def follow(start: Lead, first: Finding, told: set[Lead]) -> Followed:
    """Ports in `told` have been explained already, and more are added."""
    path, found = [(start, first)], first
    told.add(start)
    while (found.passes or found.gist) and (lead := found.leads[0]) not in told:
        told.add(lead)
        path.append((lead, found := explain(*lead)))
    settled = next((depth for depth, (_, each) in enumerate(path) if not each.passes), len(path) - 1)
    cause = reason(settled, *path[settled])
    notable = [depth for depth, (_, each) in enumerate(path[:-1]) if each.gist]
    gists = [path[depth][1].gist for depth in notable if depth in (notable[0], settled)]
    summary = "; ".join([*gists, found.text])
    if (left_out := len(path) - 2 * _KEPT_OF_A_PATH) > 1:
        gap = Finding("more", f"and so on, through {counted(left_out, 'node')}")
        path[_KEPT_OF_A_PATH:-_KEPT_OF_A_PATH] = [(path[_KEPT_OF_A_PATH][0], gap)]
    reasons = [reason(depth, lead, found) for depth, (lead, found) in enumerate(path)]
    for depth, (_, found) in reversed(list(enumerate(path))):
        _add_others(reasons, found.leads, depth + 1, _BACKGROUND, told)
    return Followed(reasons, cause, summary)


def _add_others(
    reasons: list[Reason], leads: Sequence[Lead], depth: int, reach: int, told: set[Lead]
) -> None:
    for lead in leads[:MOST_REASONS] if reach else ():
        if lead in told or len(reasons) >= MOST_REASONS or len(told) > MOST_REASONS**2:
            continue
        told.add(lead)
        found = explain(*lead)
        shows = not found.quiet and all(found.text != each.text for each in reasons)
        if shows:
            reasons.append(reason(depth, lead, found))
        # What is absent is followed to its source.
        further = reach - (not found.passes or found.quiet)
        _add_others(reasons, found.leads, depth + shows, further, told)
