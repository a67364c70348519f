"""One past cycle, with all that it takes to run it again."""

from dataclasses import dataclass

from baton.compiler import Compiled
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance, Ticks


@dataclass(frozen=True, slots=True)
class Moment:
    number: int
    time: int
    key: str | None
    revision: int
    compiled: Compiled  # the whole program, even of a pipeline
    before: Value  # as `Instance.save` gave it just before; with `each`, of that one key. Never changed
    ticks: Ticks | None  # None if timers or a start drive it
    position: int = 0  # of the feed's entry in which it ran. If `ticks` is None, that one's tick comes later
    silent: bool = False  # its outputs were not emitted
    doubts: tuple[str, ...] = ()  # why it may not be what ran; whoever shows it shows these

    def restored(self, compiled: Compiled | None = None) -> Instance:
        """As it stood just before. `compiled` may stand in for its own, if it has the same nodes."""
        return Instance(compiled or self.compiled, self.before, key=self.key)

    def drive(self, instance: Instance) -> None:
        """Run the cycle on what `restored` gave. Raises PausedError if the program paused in it."""
        if self.ticks is None:
            instance.advance(NEVER, 1)
        else:
            instance.tick(self.time, self.ticks)

    def table(self) -> dict[str, dict[str, Value]]:
        """At the cycle's end, or when the node failed that paused the program."""
        try:
            self.drive(instance := self.restored())
        except PausedError as paused:
            return paused.table
        return instance.table()
