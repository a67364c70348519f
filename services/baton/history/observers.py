"""What looks for one cycle while a replay runs."""

from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.history.replay import Observer, Sighting
from baton.runtime.moments import Moment
from baton.runtime.witnessed import Witnessed


class Capture(Observer):
    """Keeps the cycle of one number. Of one that failed and ran again, the last run counts."""

    def __init__(self, number: int) -> None:
        self.moment: Moment | None = None
        self.first = self._number = number
        self._before: Value = None

    def before(self, instance: Witnessed) -> None:
        if instance.cycle + 1 == self._number:
            self._before = instance.save()

    def see(self, cycle: Sighting) -> None:
        if cycle.number == self._number:
            instance = cycle.instance
            self.moment = Moment(
                *(cycle.number, cycle.time, instance.key, cycle.standing.revision, instance.compiled),
                *(self._before, cycle.ticks, cycle.position, cycle.silent),
            )
        self.done = cycle.number >= self._number + bool(cycle.paused)


class Last(Observer):
    """Finds the number of the last cycle up to a number and a time."""

    def __init__(self, key: str | None, number: int = NEVER, time: int = NEVER) -> None:
        self.number: int | None = None
        self._completed: int | None = None
        self._key, self._most, self._time = key, number, time

    def see(self, cycle: Sighting) -> None:
        is_within = cycle.number <= self._most and cycle.time <= self._time
        matches = is_within and self._key in (None, cycle.instance.key)
        self.number = cycle.number if matches else self._completed
        if not cycle.paused:  # or else it may run again, at another time or for another key
            self._completed = self.number
        self.done = cycle.number > self._most or not (
            cycle.paused or (is_within and cycle.number < self._most)
        )


class First(Observer):
    """Finds the number of the first cycle from a number and a time on."""

    def __init__(self, key: str | None, number: int = 0, time: int = -NEVER) -> None:
        self.number: int | None = None
        self._key, self.first, self._time = key, number, time

    def see(self, cycle: Sighting) -> None:
        if cycle.time >= self._time and self._key in (None, cycle.instance.key):
            self.number, self.done = cycle.number, True
