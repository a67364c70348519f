"""Broadcasting: how an operator on single values works on spreads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, cycle, islice, repeat
from typing import NamedTuple

from baton.graph import limits
from baton.graph.bulk import is_larger
from baton.graph.operators import Overload
from baton.graph.types import TEXT, Value


class Failed(NamedTuple):
    """Stands for an element that could not be computed, until it is known whether it is needed."""

    code: int


def attempted(fault: list[int], value: Value) -> Value:
    return Failed(fault[0]) if fault[0] else value


def pick(condition: Value, then: Value, otherwise: Value) -> Value:
    return then if condition is True else otherwise if condition is False else condition


def every(*sides: Value) -> Value:
    return _decide(sides, deciding=False)


def some(*sides: Value) -> Value:
    return _decide(sides, deciding=True)


def _decide(sides: Sequence[Value], *, deciding: bool) -> Value:
    for side in sides:
        if side is deciding or type(side) is Failed:
            return side
    return None if None in sides else not deciding


def _lined_up(depths: Sequence[int], arguments: Sequence[Value]) -> tuple[int, list[Iterator[Value]]]:
    """The length of the result's outermost spread, and each argument repeated to that length."""
    spreads = [extra > 0 and type(each) is list for extra, each in zip(depths, arguments, strict=True)]
    lengths = [len(each) for each, spread in zip(arguments, spreads, strict=True) if spread]
    length = 0 if 0 in lengths else max(lengths, default=1)
    return length, [
        islice(cycle(each), length) if spread else repeat(each, length)
        for each, spread in zip(arguments, spreads, strict=True)
    ]


def _innermost(
    depths: Sequence[int], arguments: Sequence[Value]
) -> Iterator[tuple[int, list[Iterator[Value]]]]:
    """The arguments lined up for each of the result's innermost spreads."""
    length, columns = _lined_up(depths, arguments)
    if length and max(depths) > 1:
        inner = [extra - 1 for extra in depths]
        for row in zip(*columns, strict=True):
            yield from _innermost(inner, row)
    else:
        yield length, columns


def _add_up_past(limit: int, counts: Iterable[int]) -> bool:
    return any(total > limit for total in accumulate(counts))


def _characters(items: Iterable[Value]) -> int:
    return sum(len(each) for each in items if type(each) is str)


class Broadcast:
    """Applies an operator along spreads: the result is as long as the longest, and shorter ones repeat."""

    def __init__(
        self,
        overload: Overload,
        depths: Sequence[int],
        *,
        tolerant: bool,
        too_large: Callable[[list[int]], object],
    ) -> None:
        """`too_large` notes in the fault cell that the result would be too large."""
        self._function, self._depths, self._tolerant = overload.function, depths, tolerant
        self._fallible, self._lazy = "fault" in overload.buffers, any(overload.lenient)
        self._too_large = too_large
        # Only nested spreads multiply: a row of 1,000 against a column of 1,000 makes a million.
        self._nested = max(depths) > 1
        self._makes_text = overload.result == TEXT
        self._writes_out = self._makes_text and TEXT not in overload.parameters
        self.can_fail = self._fallible or self._lazy or self._nested or self._makes_text

    def __call__(self, fault: list[int], *arguments: Value) -> Value:
        if not self._would_be_too_large(arguments):
            result = self._along(fault, self._depths, arguments)
            if not (self._lazy and is_larger(result, limits.VALUE_BYTES)):  # `if` may repeat a large value
                return result
        self._too_large(fault)
        return []

    def _would_be_too_large(self, arguments: Sequence[Value]) -> bool:
        if self._nested:
            lengths = (max(length, 1) for length, _ in _innermost(self._depths, arguments))
            if _add_up_past(limits.BROADCAST_VALUES, lengths):
                return True
        if self._writes_out:
            return is_larger(list(arguments), limits.VALUE_BYTES)
        return self._makes_text and _add_up_past(
            limits.VALUE_BYTES,
            (_characters(texts) for _, columns in _innermost(self._depths, arguments) for texts in columns),
        )

    def _along(self, fault: list[int], depths: Sequence[int], arguments: Sequence[Value]) -> Value:
        _, columns = _lined_up(depths, arguments)
        if max(depths) > 1:
            inner = [extra - 1 for extra in depths]
            results = [self._along(fault, inner, row) for row in zip(*columns, strict=True)]
        elif self._lazy or self._tolerant:
            results = [self._element(fault, row) for row in zip(*columns, strict=True)]
        else:
            results = list(map(self._function, *([repeat(fault)] if self._fallible else []), *columns))
        return None if None in results else results

    def _element(self, fault: list[int], row: Sequence[Value]) -> Value:
        if self._lazy:
            result = self._function(*row)
        elif (result := next((each for each in row if type(each) is Failed), None)) is None:
            own = [0]
            result = attempted(own, self._function(own, *row) if self._fallible else self._function(*row))
        if type(result) is Failed and not self._tolerant:
            fault[0] = fault[0] or result.code
            return None
        return result
