"""Decides when each of a lane's programs leaves a waypoint, and holds those until they may be stored.

One is due once a replay from the last would take about `_STRIDE`. That is worked out now and then from
counts, so no tick pays for it. All costs here are in microseconds of a replay.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Final, NamedTuple

from msgspec.structs import replace

from baton.graph.bulk import is_larger
from baton.graph.times import SECOND
from baton.graph.wildcards import is_pattern
from baton.protocol import codec, subjects
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.hosted import Hosted
from baton.protocol.lane import Lane
from baton.protocol.routes import routes
from baton.protocol.waypoints import Waypoint, is_between_revisions, waypoint_of

_STRIDE: Final = 100_000
_LOOK_EVERY: Final = _STRIDE // 10
_ENTRY: Final = 40  # to fetch and read one deep in the feed, with the server's share
_SKIPPED: Final = 0.1  # for the server to pass over a message on another subject
_MOST_SKIPPING: Final = 8_000  # for each entry: the server opens no block of the feed that lacks the subject
_CYCLE: Final = 9
_NODE: Final = 0.4
_EDIT: Final = 20_000
# A large state is stored less often, so that its waypoints stay smaller than the ticks between them.
_A_BYTE: Final = 0.5
_TIMES_ITS_SAVING: Final = 50
# From this share of a stride on, the bytes that a checkpoint has encoded anyway will do.
_NEARLY: Final = 0.75
_HEAD_START: Final = (0.2, 0.65)
# A larger state would hold up the lane, and so comes from checkpoints alone.
_MOST_BYTES: Final = 128 * 2**10
_MOST_KEYS: Final = 256
_SMALL_LANE_BYTES: Final = 2**20
_NUMBER_BYTES: Final = 12  # of an envelope
_MOST_HELD_BYTES: Final = 16 * 2**20


class Left(NamedTuple):
    uid: str
    stage: int
    waypoint: Waypoint


@dataclass(slots=True)
class _Tally:
    cycle: int
    revision: int
    seconds: float  # of CPU time, as sampled
    # Since its last waypoint. A new copy does not know, and programs on one feed must not all be due at once.
    work: float
    entries: int = 0
    skipped: int = 0
    size: int | None = None
    saving: float = 0.0

    @property
    def cost(self) -> float:
        return self.work + min(self.skipped * _SKIPPED, self.entries * _MOST_SKIPPING)


class Trailing:
    def __init__(self, lane: Lane, build: str, seconds_of: Callable[[Hosted], float]) -> None:
        self.held: list[Left] = []  # oldest first
        self._lane, self._build, self._seconds_of = lane, build, seconds_of
        self._tallies: dict[str, _Tally] = {}
        self._position, self._cycles = lane.position, lane.cycles
        self._dearest: float = _CYCLE
        self._held_bytes = 0
        self._count(is_first=True)

    def is_worth_a_look(self) -> bool:
        """Cheap, whatever the number of programs."""
        lane = self._lane
        entries = sum(lane.reads.values())
        timers = max(lane.cycles - self._cycles - entries * len(lane.programs), 0)
        skipped = (lane.position - self._position) * _SKIPPED
        return entries * _ENTRY + (entries + timers) * self._dearest + skipped > _LOOK_EVERY

    def look(self, format: int, lane_bytes: int) -> Iterator[None]:
        """Save the programs that are due. It yields after each, and the lane may run meanwhile."""
        self._count()
        for key, hosted in list(self._lane.programs.items()):
            tally = self._tallies.get(hosted.standing.uid)
            if not tally or tally.cost < max(_stride(hosted, tally), tally.saving * _TIMES_ITS_SAVING):
                continue
            is_small = lane_bytes <= _SMALL_LANE_BYTES if tally.size is None else tally.size <= _MOST_BYTES
            if (
                is_small
                and hosted.instance.key_count <= _MOST_KEYS
                and self._lane.programs.get(key) is hosted
            ):
                self._save(hosted, tally, format)
                yield

    def _save(self, hosted: Hosted, tally: _Tally, format: int) -> None:
        began = perf_counter()
        try:
            saved = _without_envelopes(hosted.save())
            part = None if is_larger(saved.state, _SMALL_LANE_BYTES) else codec.encode(saved, format)
        except Exception:  # the next checkpoint meets it again
            part = None
        tally.saving, tally.size = (perf_counter() - began) * SECOND, len(part) if part else _SMALL_LANE_BYTES
        if part:
            self._leave(hosted, tally, part)

    def reuse(self, parts: Iterable[bytes]) -> None:
        """`parts` are what the lane has just saved; none of its programs has run since."""
        self._count()
        for hosted, part in zip(self._lane.programs.values(), parts, strict=True):
            tally = self._tallies[hosted.standing.uid]
            link = hosted.standing.link
            envelopes = sum(len(each) + _NUMBER_BYTES for _, each in link.unconfirmed) if link else 0
            tally.size = max(len(part) - envelopes, 0)
            is_lean = envelopes <= tally.size or tally.size > _MOST_BYTES  # or else `look` does better
            if is_lean and tally.cost >= _NEARLY * _stride(hosted, tally):
                self._leave(hosted, tally, part)

    def _leave(self, hosted: Hosted, tally: _Tally, part: bytes) -> None:
        lane, standing, instance = self._lane, hosted.standing, hosted.instance
        # A round of keys is due before the clock.
        is_in_round = bool(instance.key_count) and instance.due < instance.clock
        if hosted.damaged or instance.cycle < 0 or is_between_revisions(standing, editing_keys=is_in_round):
            return
        passed = lane.passed[f"{standing.team}.{standing.name}"]
        waypoint = waypoint_of(standing, instance.cycle, instance.clock, lane.position, passed)
        waypoint = replace(waypoint, build=self._build, program=part)
        self.held.append(Left(standing.uid, standing.link.stage if standing.link else 0, waypoint))
        tally.work = tally.entries = tally.skipped = 0
        self._held_bytes += len(part)
        if self._held_bytes > _MOST_HELD_BYTES and len(self.held) > 1:  # far behind, or with no NATS
            self._hold([each for each in self.held[:-1] if random.getrandbits(1)] + self.held[-1:])

    def take(self) -> list[Left]:
        held = self.held
        self._hold([])
        return held

    def forget_through(self, position: int) -> None:
        """For a shadow: the owner has stored its own up to there."""
        if self.held and self.held[0].waypoint.position <= position:
            self._hold([each for each in self.held if each.waypoint.position > position])

    def _hold(self, held: list[Left]) -> None:
        self.held, self._held_bytes = held, sum(len(each.waypoint.program) for each in held)

    def _count(self, *, is_first: bool = False) -> None:
        lane, known, self._tallies, self._dearest = self._lane, self._tallies, {}, _CYCLE
        reads, skipped = self._reads(), lane.position - self._position
        self._position, self._cycles = lane.position, lane.cycles
        commands, marks = reads.get(subjects.command(lane.id), 0), reads.get(subjects.CLOCK, 0)
        for hosted in lane.programs.values():
            standing, instance, seconds = hosted.standing, hosted.instance, self._seconds_of(hosted)
            tally = self._tallies[standing.uid] = known.get(standing.uid) or _Tally(
                instance.cycle if is_first else 0,
                standing.revision,
                seconds,
                random.uniform(*_HEAD_START) * _stride(hosted, None),
            )
            entries = reads.get(standing.uid, 0)
            if standing.position is None:
                entries += commands + sum(reads.get(subject, 0) for subject in hosted.feeds)
                entries += marks if marks and instance.has_timers else 0
            cycles, each = instance.cycle - tally.cycle, _CYCLE + _NODE * len(instance.compiled.program.nodes)
            if not hosted.takes_ticks:  # a replay reads the first stage's ticks, and not its parcels
                entries = cycles
            computing = max(cycles * each, (seconds - tally.seconds) * SECOND)
            tally.work += entries * _ENTRY + computing + (standing.revision - tally.revision) * _EDIT
            tally.entries, tally.skipped = tally.entries + entries, tally.skipped + skipped
            tally.cycle, tally.revision, tally.seconds = instance.cycle, standing.revision, seconds
            self._dearest = max(self._dearest, computing / cycles if cycles > 0 else each)

    def _reads(self) -> dict[str, int]:
        """Takes the lane's counts, and adds those of the wildcards that its programs read."""
        lane = self._lane
        reads, lane.reads = lane.reads, defaultdict(int)
        patterns = {each: [each] for one in lane.programs.values() for each in one.feeds if is_pattern(each)}
        matching = routes(patterns, patterns)
        for subject, count in list(reads.items()) if patterns else ():
            for pattern in matching.get(subject) or ():
                reads[pattern] += count
        return reads


def _without_envelopes(saved: SavedProgram) -> SavedProgram:
    """A stage that is ahead of the next holds thousands, and a replay needs none."""
    if link := saved.standing.link:
        return replace(saved, standing=replace(saved.standing, link=replace(link, unconfirmed=[], begun=[])))
    return saved


def _stride(hosted: Hosted, tally: _Tally | None) -> float:
    """A replay of a pipeline covers a stride of each stage."""
    size = (tally and tally.size) or 0
    return max(_STRIDE / 2 if hosted.standing.link else _STRIDE, size * _A_BYTE)
