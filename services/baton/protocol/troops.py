"""Programs of a lane that have one shape and read the same, so that one native call ticks them all.

Both tiers give the same bits, so each copy of a lane may enlist and discharge its programs when it likes.
"""

from collections.abc import Collection, Hashable
from typing import Final, cast
from weakref import WeakSet

from baton.compiler.shapes import Shape
from baton.graph.values import UnreadableError
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.protocol.hosted import TIMERS_AT_ONCE, Hosted
from baton.protocol.listening import ticks_in
from baton.runtime.instance import Instance
from baton.runtime.messages import read_time
from baton.runtime.native import Code, Cohort, Member
from baton.runtime.running import Running

_FEW_WORDS: Final = 100_000
_BARRED: Final[WeakSet[Shape]] = WeakSet()


class TroopError(Exception):
    """Its lane must be loaded again. The shape then stays on Python, which tells whose fault it is."""


def may_enlist(hosted: Hosted) -> bool:
    """A stage, or a program with a source, does more for a message than tick."""
    if type(hosted) is not Hosted or type(hosted.instance) is not Instance or not hosted.feeds:
        return False
    compiled = hosted.instance.compiled
    if compiled.shape in _BARRED or compiled.program.on_error == "pause":
        return False
    return hosted.only_ticks and all(each.startswith(subjects.TICKS) for each in hosted.feeds)


def likeness(hosted: Hosted) -> Hashable:
    """Equal for programs that can share a troop."""
    compiled = hosted.instance.compiled
    return compiled.shape, compiled.program.clock, *((key, *each) for key, each in hosted.feeds.items())


class Troop:
    __slots__ = ("_routes", "_wall", "cohort", "feeds", "programs", "suspects")

    def __init__(self, code: Code, like: Hosted) -> None:
        self.cohort = Cohort(code)
        self.programs: dict[Member, Hosted] = {}
        self.suspects: list[Hosted] = []  # the watchdog may have stopped these during a tick
        self.feeds, self._routes = like.feeds, like.routes
        self._wall = like.instance.compiled.program.clock == "wall"

    def __del__(self) -> None:
        self.cohort.members.clear()  # they refer to it in turn, and executors rarely collect cycles

    def enlist(self, hosted: Hosted) -> bool:
        if (member := self.cohort.adopt(cast(Instance, hosted.instance))) is not None:
            hosted.instance, self.programs[member] = cast(Running, member), hosted
        return member is not None

    def discharge(self, hosted: Hosted) -> None:
        note_cycles(hosted)
        member = cast(Member, hosted.instance)
        hosted.instance = member.release()
        del self.programs[member]

    def tick(self, entry: Entry) -> tuple[Collection[Member], Collection[Member]]:
        """Gives those that have news, and those that have yet to take the entry, each for itself."""
        ticks, bad = ticks_in(entry, self._routes.get(entry.subject) or [])
        try:
            time = entry.stamp if self._wall else read_time(entry.message(), entry.stamp)
        except UnreadableError as error:
            bad = error
        if bad:
            return (), tuple(self.programs)
        try:
            return self.cohort.tick(time, ticks, entry.seq, TIMERS_AT_ONCE)
        except Exception as error:
            _BARRED.add(self.cohort.members[0].compiled.shape)
            raise TroopError("programs failed on the native tier") from error

    def suspect(self, entry: Entry) -> Hosted:
        """The one that is running. Native code cannot be asked, so then they take turns."""
        members = self.cohort.members
        hosted = self.programs[self.cohort.current or members[entry.seq % len(members)]]
        self.suspects.append(hosted)
        return hosted


def is_small(hosted: Hosted) -> bool:
    """Whether its state is known, without a look, to be far below any limit."""
    member = hosted.instance
    return (
        isinstance(member, Member) and member.cohort.code.is_numeric and len(member.record.words) < _FEW_WORDS
    )


def note_cycles(hosted: Hosted) -> None:
    """What its troop's ticks have left undone in its standing."""
    if isinstance(hosted.instance, Member):
        hosted.standing.cycled_at = max(hosted.standing.cycled_at, hosted.instance.cycled_at)
