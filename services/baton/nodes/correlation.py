"""Two series against each other, over a window that never subtracts; `rolling/window.py` explains how."""

import math
from collections.abc import Callable, Collection, Iterator
from itertools import zip_longest
from typing import Final

from baton.graph import limits, settings
from baton.graph.kinds import Change, Input, Keeping, NumericKind, Rule, Setting, Settings, Use, shown
from baton.graph.terms import Now, Own, Set, step, when
from baton.graph.types import BOOL, NUMBER, Value
from baton.nodes.adjusting import resize_window, window_keeping
from baton.nodes.kernels import WINDOW_FULL, fail, finite, kernel
from baton.nodes.parts import USUAL_TIMED_COUNT, require_one_length
from baton.nodes.registry import node
from baton.nodes.rolling.layout import LEAST_ROOM, room_for

# The ints.
_N: Final = 0
_OVER: Final = 1
_ROOM: Final = 2
_HEAD: Final = 3
_COUNT: Final = 4
_OLDER: Final = 5
_FIRST: Final = 6  # the time of the first pair ever
_TIMES: Final = 7  # with `over`, a ring like that of the floats

# The floats are records. The first has the pair from which moments are taken, and the newer part's moments.
# The others are a ring: each has a pair, and the moments from it to the end of the older part.
_X: Final = 0
_Y: Final = 1
_MEAN_X: Final = 2
_MEAN_Y: Final = 3
_XX: Final = 4
_YY: Final = 5
_XY: Final = 6
_RECORD: Final = 7


@kernel
def _record(ints: list[int], index: int) -> int:
    slot = ints[_HEAD] + index
    return _RECORD * (1 + (slot if slot < ints[_ROOM] else slot - ints[_ROOM]))


@kernel
def _extend(floats: list[float], source: int, target: int, pair: int, count: int) -> None:
    """The moments at `source`, with one more pair, go to `target`."""
    x, y = floats[pair + _X] - floats[_X], floats[pair + _Y] - floats[_Y]
    off_x, off_y = x - floats[source + _MEAN_X], y - floats[source + _MEAN_Y]
    floats[target + _MEAN_X] = mean_x = floats[source + _MEAN_X] + off_x / count
    floats[target + _MEAN_Y] = mean_y = floats[source + _MEAN_Y] + off_y / count
    floats[target + _XX] = floats[source + _XX] + off_x * (x - mean_x)
    floats[target + _YY] = floats[source + _YY] + off_y * (y - mean_y)
    floats[target + _XY] = floats[source + _XY] + off_x * (y - mean_y)


@kernel
def _append(floats: list[float], ints: list[int], x: float, y: float, now: int) -> None:
    at = _record(ints, ints[_COUNT])
    if ints[_OVER]:
        ints[_TIMES + at // _RECORD - 1] = now
    floats[at + _X], floats[at + _Y] = x, y
    ints[_COUNT] += 1
    _extend(floats, 0, 0, at, ints[_COUNT] - ints[_OLDER])


@kernel
def _turn_over(floats: list[float], ints: list[int]) -> None:
    ints[_OLDER] = count = ints[_COUNT]
    latest = _record(ints, count - 1)
    floats[_X], floats[_Y] = floats[latest + _X], floats[latest + _Y]
    for moment in range(_MEAN_X, _RECORD):
        floats[moment] = 0.0
    later = 0
    for taken in range(1, count + 1):
        at = _record(ints, count - taken)
        _extend(floats, later, at, at, taken)
        later = at


@kernel
def pair_push(
    fault: list[int], floats: list[float], ints: list[int], x: float, y: float, now: int, partial: bool
) -> bool:
    """Take a pair in, and tell whether the window is ready to be read."""
    over = ints[_OVER]
    if ints[_COUNT] == 0:
        ints[_FIRST] = now
    while ints[_COUNT] and (ints[_TIMES + ints[_HEAD]] <= now - over if over else ints[_COUNT] == ints[_N]):
        ints[_HEAD] = ints[_HEAD] + 1 if ints[_HEAD] + 1 < ints[_ROOM] else 0
        ints[_COUNT] -= 1
        ints[_OLDER] -= 1
    if ints[_COUNT] == ints[_ROOM]:
        return bool(fail(fault, WINDOW_FULL))
    _append(floats, ints, x, y, now)
    if ints[_OLDER] <= 0:
        _turn_over(floats, ints)
    return ints[_COUNT] > 1 and (
        partial or (now - ints[_FIRST] >= over if over else ints[_COUNT] == ints[_N])
    )


@kernel
def _merged(fault: list[int], floats: list[float], ints: list[int], moment: int, a: int, b: int) -> float:
    """A sum of products of deviations from the means `a` and `b`, over both parts."""
    at, older, count = _record(ints, 0), ints[_OLDER], ints[_COUNT]
    apart = (floats[a] - floats[at + a]) * (floats[b] - floats[at + b])
    return finite(fault, floats[at + moment] + floats[moment] + apart * (older * (count - older) / count))


@kernel
def pair_covariance(fault: list[int], floats: list[float], ints: list[int]) -> float:
    return _merged(fault, floats, ints, _XY, _MEAN_X, _MEAN_Y) / max(ints[_COUNT] - 1, 1)


@kernel
def pair_slope(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    xx = _merged(fault, floats, ints, _XX, _MEAN_X, _MEAN_X)
    return finite(fault, _merged(fault, floats, ints, _XY, _MEAN_X, _MEAN_Y) / xx) if xx > 0.0 else None


@kernel
def pair_correlation(fault: list[int], floats: list[float], ints: list[int]) -> float | None:
    xx = _merged(fault, floats, ints, _XX, _MEAN_X, _MEAN_X)
    yy = _merged(fault, floats, ints, _YY, _MEAN_Y, _MEAN_Y)
    if xx <= 0.0 or yy <= 0.0:
        return None
    xy = _merged(fault, floats, ints, _XY, _MEAN_X, _MEAN_Y)
    return min(max(xy / math.sqrt(xx) / math.sqrt(yy), -1.0), 1.0)


@kernel
def _is_crowded(ints: list[int]) -> bool:
    return ints[_COUNT] == ints[_ROOM] < (ints[_N] or limits.WINDOW)


@node
class Correlation(NumericKind):
    """How two series move together, over their last `n` pairs or those newer than `over`.

    It takes a pair each time that it runs, so two feeds that tick apart want `trigger: all`. All ports are
    absent until there are `n` pairs, or `over` has passed since the first, and while there is only one.
    An outlier leaves no trace once it has left.
    """

    name = "correlation"
    example = """
        nodes:
          it: {type: correlation, x: $x, y: $y, over: 2m}
    """
    inputs = (Input("x", "One series.", NUMBER), Input("y", "The other.", NUMBER))
    settings = (
        Setting("n", "How many pairs to keep.", settings.count(limits.WINDOW, least=2), 0),
        Setting("over", "How long to keep them. Give this or `n`.", settings.period, 0),
        Setting("partial", "Give values from the second pair on.", settings.flag, False),
    )
    outputs = {
        "value": "Pearson's coefficient, from -1 to 1; absent while either series is flat.",
        "covariance": "The sample covariance.",
        "slope": "Of the least-squares line of `y` on `x`, also called beta; absent while `x` is flat.",
    }
    adjustable = ("n", "over", "partial")

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        require_one_length(given)

    def keeps(self, settings: Settings) -> int:
        return 2 * (int(settings["n"]) or USUAL_TIMED_COUNT)

    def keeping(self, before: Settings, after: Settings) -> Keeping | None:
        return window_keeping(before, after)

    def adjust(self, saved: Value, change: Change) -> None:
        resize_window(saved, change, ("x", "y"), least=2)

    def rules(self, use: Use) -> Iterator[Rule]:
        yield Rule("_ready", step(pair_push, use.inputs["x"], use.inputs["y"], Now(), Set("partial", BOOL)))
        for port, read in {
            "value": pair_correlation,
            "covariance": pair_covariance,
            "slope": pair_slope,
        }.items():
            if port in use.wired:
                yield shown(port, when(Own("_ready"), step(read)))

    def allocate(
        self, settings: Settings, wired: Collection[str], saved: Value
    ) -> tuple[list[float], list[int]]:
        saved = saved or {"x": [], "y": [], "times": [], "first": 0}
        n, over, room = settings["n"], settings["over"], room_for(len(saved["x"]), settings["n"])
        floats = [0.0] * (_RECORD * (1 + room))
        ints = [n, over, room, 0, 0, 0, saved["first"]] + [0] * (room if over else 0)
        for count, (x, y, time) in enumerate(zip_longest(saved["x"], saved["y"], saved["times"]), 1):
            _append(floats, ints, x, y, time)
            if count == saved["older"]:
                _turn_over(floats, ints)
        return floats, ints

    def save(self, floats: list[float], ints: list[int]) -> Value:
        records = [_record(ints, index) for index in range(ints[_COUNT])]
        x, y = ([floats[at + side] for at in records] for side in (_X, _Y))
        times = [ints[_TIMES + at // _RECORD - 1] for at in records] if ints[_OVER] else []
        return {"x": x, "y": y, "times": times, "older": ints[_OLDER], "first": ints[_FIRST]}

    def crowded(self, settings: Settings) -> Callable[[list[int]], bool] | None:
        return _is_crowded if settings["over"] or settings["n"] > LEAST_ROOM else None
