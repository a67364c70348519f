"""Finds the first output of a program that a replay gives otherwise than it is stored."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from baton.protocol import subjects
from baton.protocol.records import Outgoing
from baton.protocol.rehearsal.archive import Archive, Past
from baton.protocol.rehearsal.contrast import ABSENT, Contrast, shown
from baton.runtime.outputs import Rendered, read_rendered, render

_T = TypeVar("_T")


async def contrast_outputs(
    stored: Iterable[tuple[Rendered, bytes]],
    emitted: Iterable[Outgoing],
    past: Past,
    archive: Archive,
    open_cycle: int | None = None,
) -> tuple[int, Contrast] | None:
    """Both are of the same cycles. Gives the cycle too. A later edit may have added to `open_cycle`."""
    all_theirs = _by_place((each.cycle, each.output, (each, data)) for each, data in stored)
    all_ours = _by_place((each.emitted.cycle, each.emitted.output, each) for each in emitted)
    for place in sorted(all_theirs.keys() | all_ours.keys()):
        (theirs, data), ours = all_theirs.get(place, (None, b"")), all_ours.get(place)
        cycle, node, _ = place
        if cycle == open_cycle and not ours:
            continue
        if ours and not theirs and not await _should_be_stored(ours, past, archive):
            continue
        values = bytes(theirs.value) if theirs else None, ours.emitted.value if ours else None
        key = theirs.key if theirs else all_ours[place].emitted.key
        if values[0] != values[1]:
            one, other = (shown(each) if each else ABSENT for each in values)
            return cycle, Contrast(node, "output", one, other, key)
        if theirs and ours and data != (whole := render(ours.program, ours.uid, theirs.seq, ours.emitted)):
            return cycle, Contrast(node, "output object", shown(data), shown(whole), key)
    return None


def _by_place(outputs: Iterable[tuple[int, str, _T]]) -> dict[tuple[int, str, int], _T]:
    """The notices of an edit have the number of the cycle before it, so one node may have several."""
    counts, found = Counter[tuple[int, str]](), {}
    for cycle, node, output in outputs:
        counts[cycle, node] += 1
        found[cycle, node, counts[cycle, node]] = output
    return found


async def _should_be_stored(output: Outgoing, past: Past, archive: Archive) -> bool:
    """Not if the owner has yet to get that far, or if it has been purged."""
    node = output.emitted.output
    if not past.frontier.covers(output):
        return False
    if (output.uid, node) not in past.emitting:
        return True
    if (entry := await archive.first_output(subjects.output(output.team, output.program, node))) is None:
        return False
    first = read_rendered(entry.data)
    return first.uid != output.uid or first.seq == 1 or first.cycle < output.emitted.cycle
