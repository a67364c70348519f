"""How a fleet stands, as data for scripts and as text for people."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Final

import click

from baton.cli.printing import counted, print_table
from baton.graph.faults import listed, printable
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb

Plain = dict[str, Any]

_SHOWN: Final = (
    *("id", "release", "build", "state", "draining", "lanes", "programs"),
    *("newest_format", "rehearsal", "misfit", "troubles", "host", "cordoned", "loads"),
)


def standing_of(fleet: pb.GetFleetStatusResponse) -> Plain:
    executors = fleet.executors
    releases, states = Counter(each.release for each in executors), {each.state for each in executors}
    moving = sorted({lane for each in executors for lane in (*each.offered_lanes, *each.shadowed_lanes)})
    conditions = {
        "no executor is up": not executors,
        "several releases are running": len({(each.release, each.build) for each in executors}) > 1,
        "an executor is draining": any(each.draining for each in executors),
        "an executor is rehearsing": pb.READINESS_REHEARSING in states,
        "a release is held back": pb.READINESS_HELD_BACK in states,
        "an executor does not fit the fleet": pb.READINESS_MISFIT in states,
        f"lanes on the move: {_numbers(moving)}": moving,
        f"lanes with no owner: {_numbers(fleet.unowned_lanes)}": fleet.unowned_lanes,
    }
    reasons = [reason for reason, holds in conditions.items() if holds]
    return {
        "settled": not reasons,
        "unsettled_because": reasons,
        "releases": dict(releases),
        "executors": [{key: each[key] for key in _SHOWN} for each in map(plain, executors)],
        "lanes": fleet.lanes,
        "programs": fleet.programs,
        "moving_lanes": moving,
        "unowned_lanes": list(fleet.unowned_lanes),
        "format": fleet.format,
        "finalize_open": fleet.finalize_open,
        "finalize_obstacles": list(fleet.finalize_obstacles),
    }


def show_standing(standing: Plain) -> None:
    executors = standing["executors"]
    if executors:
        heading = ("RELEASE", "BUILD", "EXECUTOR", "STATE", "LANES", "PROGRAMS", "LOAD", "REHEARSED")
        print_table([heading, *sorted(map(_row, executors))])
    held = {(each["release"], each["build"]): each for each in executors if each["state"] == "held_back"}
    for (name, build), executor in held.items():
        namesakes = sum(name == other for other, _ in held) > 1
        _say(["", *_held_back(executor, build if namesakes else name), ""])
    _say(_troubles(executors))
    if standing["finalize_open"]:
        obstacles = "; ".join(standing["finalize_obstacles"])
        advice = (
            f"but {obstacles}" if obstacles else "so run `baton rollout finalize` once you will not roll back"
        )
        _say([f"A finalize is open, {advice}."])
    if standing["settled"]:
        verdict = (
            f"Settled: {counted(standing['programs'], 'program')} in {counted(standing['lanes'], 'lane')}"
        )
    else:
        verdict = f"Not settled: {'; '.join(standing['unsettled_because'])}"
    _say([f"{verdict}. The fleet writes format {standing['format']}."])


def show_accepted(accepted: Plain) -> None:
    release, others = _named(accepted["release"]), listed(map(_named, accepted["against"]))
    _say([f"Accepted: {release} may compute differently from {others}, in both directions."])
    _say(_differences(accepted["rehearsal"]))


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))


def _numbers(lanes: Iterable[int]) -> str:
    return " ".join(map(str, lanes))


def _named(release: Plain) -> str:
    return f"{release['name']} (build {release['build']})"


def _row(executor: Plain) -> tuple[str | int, ...]:
    state = executor["state"].replace("_", " ") + (", cordoned" if executor["cordoned"] else "")
    load = f"{sum(executor['loads'].values()):.0%}" if executor["loads"] else "-"
    return (
        *(executor["release"], executor["build"], executor["id"], state),
        *(len(executor["lanes"]), executor["programs"], load, _coverage(executor["rehearsal"])),
    )


def _coverage(rehearsal: Plain) -> str:
    if not rehearsal["lanes"]:
        return "-"
    covered = f"{counted(rehearsal['programs'], 'program')}, {counted(rehearsal['cycles'], 'cycle')}"
    return covered + (f"; {rehearsal['unchecked']:,} with no history left" if rehearsal["unchecked"] else "")


def _held_back(executor: Plain, known_as: str) -> Iterator[str]:
    rehearsal, release = executor["rehearsal"], {"name": executor["release"], "build": executor["build"]}
    others = listed(map(_named, rehearsal["against"]))
    yield f"{_named(release)} is held back: it computes differently from {others}."
    yield from _differences(rehearsal)
    yield f"If that is intended, run `baton rollout accept {shlex.quote(known_as)}`."
    yield "If not, stop its executors. They own no lane, and have changed nothing."


def _differences(rehearsal: Plain) -> Iterator[str]:
    for each in rehearsal["differences"]:
        where = f"node {each['node']}, {each['part']}" if each["node"] else each["part"]
        where = where if each["key"] is None else f"key {each['key']!r}, {where}"
        replayed = f"replayed cycles {each['first_cycle']} to {each['last_cycle']}"
        yield f"  program {each['program']}, {where}, cycle {each['cycle']} ({replayed})"
        yield f"    stored    {each['stored']}"
        yield f"    computed  {each['computed']}"
    if (more := rehearsal["differing"] - len({each["program"] for each in rehearsal["differences"]})) > 0:
        yield f"  and {counted(more, 'more program')}"


def _troubles(executors: list[Plain]) -> Iterator[str]:
    for each in executors:
        if each["misfit"]:
            yield f"Executor {each['id']} does not fit: {each['misfit']}. Replace it with a newer release."
        for lane, why in each["troubles"].items():
            yield f"Executor {each['id']} cannot load lane {lane}: {why}"
