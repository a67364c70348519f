"""What a rehearsal found. It travels in heartbeats."""

import msgspec

from baton.protocol.accord import Release


class Difference(msgspec.Struct, frozen=True):
    team: str
    program: str
    node: str  # empty if it is the program as a whole
    part: str  # a port, `output`, or a path into the node's state
    cycle: int
    stored: str  # JSON, cut short if it is long; or `absent`
    computed: str
    first_cycle: int  # of those replayed for this program
    last_cycle: int
    key: str | None = None

    def __str__(self) -> str:
        where = f"node {self.node}, {self.part}" if self.node else self.part
        where = where if self.key is None else f"key {self.key!r}, {where}"
        return (
            f"program {self.program}, {where}, cycle {self.cycle}: stored {self.stored}, "
            f"computed {self.computed} (replayed cycles {self.first_cycle} to {self.last_cycle})"
        )


class Findings(msgspec.Struct, frozen=True):
    done: bool = False
    lanes: int = 0  # rehearsed so far
    programs: int = 0  # of which some cycle was replayed and compared
    cycles: int = 0
    unchecked: int = 0  # programs that have cycled, but in no history that is left
    differing: int = 0  # programs
    differences: list[Difference] = []  # the first few
    against: list[Release] = []  # those whose results differ from this release's

    @property
    def passed(self) -> bool:
        return self.done and not self.against

    @property
    def obstacle(self) -> str | None:
        if self.against:
            return f"it computes differently: {self.differences[0]}"
        return None if self.done else f"rehearsing; lanes done: {self.lanes}"
