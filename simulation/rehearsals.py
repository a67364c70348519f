"""Judges each rehearsal's verdict by what the history holds."""

import zlib

import msgpack

from baton.protocol import codec, rehearsal, subjects
from baton.protocol.accord import Accord, Release
from baton.protocol.checkpoints import SavedProgram, Standing
from baton.protocol.differences import Findings
from baton.protocol.records import CheckpointRef
from baton.protocol.rehearsal.archive import Archive, Past
from simulation import programs
from simulation.pods import Pod
from simulation.releases import ALTERED
from simulation.scheduler import running

_rehearse_lane = rehearsal.rehearse_lane


async def judged(past: Past, me: Release, accord: Accord, archive: Archive, so_far: Findings) -> Findings:
    """Stands in for `rehearse_lane`, and calls it."""
    findings = await _rehearse_lane(past, me, accord, archive, so_far)
    pod = running()
    assert isinstance(pod, Pod)
    scheduler, differs = pod.scheduler, findings.differing > so_far.differing
    scheduler.note("rehearsals", f"{pod.name} rehearses lane {past.lane}: {findings.obstacle}")
    scheduler.totals["rehearsed cycles"] += findings.cycles - so_far.cycles
    if ALTERED in pod.ledger.releases:
        return findings
    if me != ALTERED and differs:
        scheduler.fail(f"rehearsal: {pod.name} computes alike, yet {findings.obstacle}")
    elif me == ALTERED and not accord.accepted and (differs or _shows_difference(past, pod)):
        scheduler.totals["refused releases"] += 1
        pod.ledger.refused.add(pod.name)
        if not differs:
            scheduler.fail(f"rehearsal: {pod.name} sees no difference in lane {past.lane}")
    return findings


def _shows_difference(past: Past, pod: Pod) -> bool:
    """Whether the misread program took a tick between the last two checkpoints, with nothing in the way."""
    if len(past.series) < 2 or any(_programs(past.lane, ref, pod) is None for ref in past.series[-2:]):
        return False
    earlier, latest = past.series[-2:]
    if earlier.position + 1 not in pod.link.network.server.feed.held:
        return False
    for standing in _programs(past.lane, latest, pod) or ():
        undisturbed = standing.position is None and not (standing.resumed_at or standing.halts)
        takes_ticks = not (standing.link and standing.link.stage)
        if (
            standing.name == pod.misreads
            and takes_ticks
            and undisturbed
            and earlier.needs == earlier.position
        ):
            subject = subjects.feed(standing.team, programs.SUBJECTS[standing.name])
            history = pod.link.network.server.feed.history[
                max(earlier.position, standing.created_at) : latest.position
            ]
            return any(each.subject == subject and each.data.startswith(b"{") for each in history)
    return False


def _programs(lane: int, ref: CheckpointRef, pod: Pod) -> list[Standing] | None:
    """None if the checkpoint is damaged or gone."""
    stream = pod.link.network.server.checkpoints
    if not ref.id:
        return []
    chunk = next(stream.after(0, subjects.checkpoint(lane, ref.id)), None)
    if chunk is None or chunk != stream.history[chunk.seq - 1]:
        return None
    parts = msgpack.Unpacker()
    parts.feed(zlib.decompress(chunk.data))
    return [codec.decode(part, SavedProgram).standing for part in list(parts)[1:]]
