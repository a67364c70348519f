"""A function's `state` is the same after a hand-over as before it, whatever its annotations say."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, make_dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import baton
from baton.sdk.files.options import DataError
from baton.sdk.runnable import RunWarning
from tests.sdk.support import graph_of, restored

pytestmark = pytest.mark.usefixtures("scratch_library")


class Side(Enum):
    BUY = 1


class Point(NamedTuple):
    x: float


@dataclass(frozen=True, slots=True)
class Order:
    side: Side
    at: tuple[Point, ...] = ()


@dataclass
class Box:
    held: int = 0
    orders: list[Order] = field(default_factory=list)


def keeping(value):
    @baton.node
    def keep(state: Box, x: float) -> str:
        if x:
            state.held = state.undeclared = value
        return repr((state.held, state.undeclared))

    return graph_of(keep)


@pytest.mark.parametrize(
    "value",
    [
        *(1.5, None, "a", True, -0.0, float("nan"), -(2**70), b"\xff", Decimal("1.10"), (1, [2.0])),
        *({1: "a", "1": "b", (2, None): {}}, {"tuple": [1]}, Counter("aab"), deque([1, 2.0], 2)),
        *(date(2024, 3, 1), datetime(2024, 3, 1), datetime(2024, 3, 1, tzinfo=UTC), timedelta(-1, 2, 3)),
        datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Berlin")),
        [Order(Side.BUY, (Point(1),))],
    ],
    ids=repr,
)
def test_it_comes_back_as_it_was(value):
    g = keeping(value)
    (live := g.start()).tick(0, {"x": 1})
    assert restored(g, live).tick(1, {"x": 0})[0].value == repr((value, value))


def test_what_two_fields_share_stays_shared():
    @dataclass
    class Runs:
        every: list[list[float]] = field(default_factory=list)
        current: Any = None

    @baton.node
    def runs(state: Runs, x: float) -> list[list[float]]:
        if not x:
            state.every.append(current := [])
            state.current = current
        state.current.append(x)
        return state.every

    live = (g := graph_of(runs)).start()
    for second, x in enumerate([0, 1, 0, 2]):
        (output,), live = live.tick(second, {"x": x}), restored(g, live)
    assert output.value == [[0, 1], [0, 2]]


@pytest.mark.parametrize("value", [{"a"}, np.zeros(1), [defaultdict(list)], Box], ids=lambda _: "")
def test_a_run_tells_of_what_a_fleet_could_not_save(value):
    with pytest.warns(RunWarning, match=r"as it would on a fleet: 'keep' keeps a \w+ in state.held"):
        assert len(keeping(value).run([1])) == 1


def test_a_later_version_may_add_and_drop_fields():
    def version(*fields):
        item = make_dataclass("Item", fields, slots=True)
        whole = make_dataclass("Whole", [("item", item | None, None), *fields[-1:]], kw_only=True)

        @baton.node
        def versioned(state: whole, x: float) -> str:
            state.item = state.item or item()
            return repr(state)

        return graph_of(versioned)

    (live := version(("old", int, 1), ("both", int, 2)).start()).tick(0, {"x": 1})
    later = restored(version(("both", int, 0), ("new", int, 3)), live)
    assert later.tick(1, {"x": 1})[0].value == "Whole(item=Item(both=2, new=3), new=3)"


def test_a_function_that_takes_the_time_refuses_rows_without_one():
    @baton.node
    def stamp(state: Box, now: datetime, x: float) -> datetime:
        return now

    with pytest.raises(DataError, match="has no times, which the node 'it' needs"):
        graph_of(stamp).run([1])
