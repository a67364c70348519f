"""A new release replays a lane's history, and compares node state and outputs with those stored.

All programs are replayed from a recent checkpoint to the present. One whose last cycle, or the last tick of
one of whose producers, came before that is also replayed between the two checkpoints around it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final

import msgspec

from baton.protocol import codec
from baton.protocol.accord import Accord, Release
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.differences import Findings
from baton.protocol.records import CheckpointRef
from baton.protocol.rehearsal.archive import Archive, Past
from baton.protocol.rehearsal.replay import Replay

# It goes back until it meets either of these, and always to the checkpoint before the latest.
_RECENT_MESSAGES: Final = 5_000
_RECENT_OUTPUTS: Final = 10_000  # with journal records; a few ticks may give many, and each is read back
_RECENT_COMPARISONS: Final = 3
_DIFFERENCES_SHOWN: Final = 10


def needs_rehearsal(author: Release, me: Release, accord: Accord) -> bool:
    return author != me and not accord.accepts(author, me)


async def rehearse_lane(
    past: Past, me: Release, accord: Accord, archive: Archive, so_far: Findings
) -> Findings:
    refs = _comparable(past, me, accord)
    replays = await _replays(past, refs, archive) if refs else []
    checked = sum((Counter(replay.cycles_checked()) for replay in replays), Counter[str]())
    differences = [difference for replay in replays for difference in replay.differences]
    authors = {past.release, *(ref.release for ref in refs if ref.id)} - {me} if differences else set()
    return Findings(
        lanes=so_far.lanes + 1,
        programs=so_far.programs + len(checked),
        cycles=so_far.cycles + sum(checked.values()),
        unchecked=so_far.unchecked
        + len({uid for each in replays for uid in each.landmarks} - checked.keys()),
        differing=so_far.differing + len({(each.team, each.program) for each in differences}),
        differences=[*so_far.differences, *differences][:_DIFFERENCES_SHOWN],
        against=sorted({*so_far.against, *authors}),
    )


def excused(findings: Findings, me: Release, accord: Accord) -> Findings:
    """Without the releases whose difference from this one has been accepted."""
    against = [each for each in findings.against if not accord.accepts(each, me)]
    return msgspec.structs.replace(findings, against=against)


def _comparable(past: Past, me: Release, accord: Accord) -> list[CheckpointRef]:
    """The series, back to the last accepted change: what lies before was computed otherwise on purpose."""
    refs: list[CheckpointRef] = []
    later = {past.release, me}
    for ref in reversed(past.series) if needs_rehearsal(past.release, me, accord) else ():
        if any(accord.accepts(ref.release, each) for each in later):
            break
        refs.insert(0, ref)
        later.add(ref.release)
    return refs


async def _replays(past: Past, refs: Sequence[CheckpointRef], archive: Archive) -> list[Replay]:
    present = past.frontier.position
    within_reach = (
        index
        for index, ref in enumerate(refs)
        if present - ref.position <= _RECENT_MESSAGES
        and past.journal_position - ref.journal_position <= _RECENT_OUTPUTS
    )
    first = max(0, min(next(within_reach, len(refs)), len(refs) - 2))
    for start in range(first, len(refs)):  # later ones only if that is damaged, or its feed is gone
        recent = Replay(past, refs[start], archive)
        if await recent.run(refs[start + 1 :][-_RECENT_COMPARISONS:], present):
            break
    if not recent.landmarks and (latest := await archive.checkpoint(past.lane, refs[-1])):
        standings = (codec.decode(part, SavedProgram).standing for part in latest[1:])
        recent.landmarks = {each.uid: each.landmarks for each in standings if each.landmarks}
    quiet = defaultdict(set)
    for uid, positions in recent.landmarks.items():
        for position in positions:
            if refs[0].position < position <= refs[start].position:
                quiet[sum(ref.position < position for ref in refs) - 1].add(uid)
    replays = [recent]
    for index, uids in quiet.items():
        replays.append(Replay(past, refs[index], archive, uids))
        await replays[-1].run([refs[index + 1]], refs[index + 1].position)
    return replays
