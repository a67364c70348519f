"""Parts that several kinds are made of."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, ClassVar, Final, TypeAlias

from baton.graph import settings
from baton.graph.kinds import WAKE, NumericKind, Rule, Setting, SettingError, Settings
from baton.graph.terms import ABSENT, Now, Own, Set, Term, first, step, when
from baton.graph.types import INT, TEXT, TIME, Value
from baton.graph.zones import read_zone
from baton.nodes.kernels import kernel
from baton.nodes.local_time import next_boundary

Instant: TypeAlias = Annotated[int, TIME]

USUAL_TIMED_COUNT: Final = 1_000  # of values in a window whose length the data decides
PERCENT: Final = Setting("p", "Which percentile `percentile` gives, from 0 to 100.", settings.percent, 95.0)
ZONE: Final = Setting("zone", "The time zone, such as `Europe/Berlin`.", read_zone, "UTC")
LAST_DOC: Final = "The latest value that `value` carried."
DUE: Final = 0  # the int that holds when a node is to run again


class SlottedKind(NumericKind):
    """A kind whose slices are a few named cells, each declared with the value that it starts from."""

    floats: ClassVar[Mapping[str, float]] = {}
    ints: ClassVar[Mapping[str, int]] = {}

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        cells = saved or {**self.floats, **self.ints}
        return [cells[name] for name in self.floats], [cells[name] for name in self.ints]

    def save(self, floats: list[float], ints: list[int]) -> Value:
        return dict(zip((*self.floats, *self.ints), (*floats, *ints), strict=True))


@kernel
def due(ints: list[int]) -> int:
    return ints[DUE]


def require_one_length(given: Collection[str]) -> None:
    if ("n" in given) == ("over" in given):
        raise SettingError(None, "it needs either 'n', a count, or 'over', a duration")


def require_one_pace(given: Collection[str], signal: str) -> None:
    """For a kind that goes by the clock, by count, or by its input `signal`."""
    if sum(key in given for key in ("every", "n", signal)) != 1:
        raise SettingError(None, f"it needs one of 'every', a duration, 'n', a count, and '{signal}', a bool")
    if "zone" in given and "every" not in given:
        raise SettingError("zone", "'zone' needs 'every'")


def pulse(port: str, term: Term) -> Rule:
    return Rule(port, term, resting=ABSENT, pulse=True)


def passing_on(term: Term) -> Iterator[Rule]:
    """The pulse `value`, and `last`, which keeps what it carried."""
    yield pulse("value", term)
    yield Rule("last", first(Own("value"), Own("last")))


def _boundary_after(instant: Term) -> Term:
    return step(next_boundary, instant, Set("every", INT), Set("zone", TEXT))


def on_the_clock(port: str, has_come: Term, since: Term) -> Iterator[Rule]:
    """Runs a node at each multiple of its `every` in its `zone` after `since`. `port` tells of one."""
    yield Rule(port, has_come)
    yield Rule(WAKE, when(Own(port), _boundary_after(Now()), first(Own(WAKE), _boundary_after(since))))
