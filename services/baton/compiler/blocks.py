"""Puts lines under tests of the cycle's mask, and long runs of them into functions of their own."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import groupby
from typing import Final

Block = tuple[int, list[str]]  # lines, and the cycles in which they run

_FAN_OUT: Final = 8
_PART_BLOCKS: Final = 100
_PART_CHARACTERS: Final = 100_000
_FAR_IN: Final = "    " * 60  # Python allows 100 levels, and an expression alone may take 80


class Function:
    """A long one calls parts, which follow it. Python stops all threads while it compiles a function."""

    def __init__(self, name: str, parameters: str) -> None:
        self._name, self._parameters = name, parameters
        self.parts: list[str] = []

    def body(self, blocks: Sequence[Block]) -> str:
        return "\n".join(indented(_tested(self._short(blocks)) or ["pass"]))

    def under(self, header: Sequence[str], blocks: Sequence[Block]) -> Block:
        """The blocks as one, after the first line of `header`, which is an `if`, and its other lines."""
        if not (blocks := self._short(blocks)):
            return 0, []
        if any(line.startswith(_FAR_IN) for _, lines in blocks for line in lines):
            blocks = [(_either(blocks), [self._defined(blocks)])]
        alike = len({mask for mask, _ in blocks}) == 1
        lines = [line for _, each in blocks for line in each] if alike else _tested(blocks)
        return _either(blocks), [header[0], *indented([*header[1:], *lines])]

    def _short(self, blocks: Sequence[Block]) -> list[Block]:
        blocks = [block for block in blocks if block[1]]
        if len(parts := _parts(blocks)) <= 1:
            return blocks
        return [(_either(part), [self._defined(part)]) for part in parts]

    def _defined(self, part: Sequence[Block]) -> str:
        call = f"{self._name}_part{len(self.parts)}({self._parameters})"
        self.parts.append("\n".join([f"def {call}:", *indented(_tested(part))]))
        return call


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def _parts(blocks: Iterable[Block]) -> list[list[Block]]:
    parts: list[list[Block]] = []
    room = 0
    for block in blocks:
        if room <= 0 or len(parts[-1]) == _PART_BLOCKS:
            parts.append([])
            room = _PART_CHARACTERS
        parts[-1].append(block)
        room -= sum(map(len, block[1]))
    return parts


def _either(blocks: Iterable[Block]) -> int:
    return reduce(operator.or_, (mask for mask, _ in blocks))


def _tested(blocks: Iterable[Block]) -> list[str]:
    merged = [
        (mask, [line for _, lines in alike for line in lines])
        for mask, alike in groupby(blocks, operator.itemgetter(0))
    ]
    # Guards on guards, so that a program with many sources passes over what it skips in few tests.
    while len(merged) > _FAN_OUT:
        runs = [merged[start : start + _FAN_OUT] for start in range(0, len(merged), _FAN_OUT)]
        merged = [(_either(run), _guarded(run)) for run in runs]
    return _guarded(merged)


def _guarded(blocks: Iterable[Block]) -> list[str]:
    return [line for mask, lines in blocks for line in (f"if ran & {written(mask)}:", *indented(lines))]


def written(mask: int) -> str:
    if mask < 2**16:
        return bin(mask)
    lowest = (mask & -mask).bit_length() - 1
    return f"({hex(mask >> lowest)} << {lowest})"
