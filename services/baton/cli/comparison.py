"""Compares the outputs that a fleet stored with those that it should have."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Final, TypeAlias

import msgspec

EXAMPLES_KEPT: Final = 5

_Place: TypeAlias = tuple[str, str, int]  # program, output node, seq
_Content: TypeAlias = tuple[int, str, bytes]  # cycle, time, value


class Output(msgspec.Struct, gc=False):
    """All but the `uid`, which each fleet makes up. The value stays JSON, where 1, 1.0 and true differ."""

    program: str
    output: str
    seq: int
    cycle: int
    time: str
    value: msgspec.Raw


read_output: Final = msgspec.json.Decoder(Output).decode


@dataclass
class Comparison:
    expected: int = 0
    stored: int = 0
    lost: int = 0
    doubled: int = 0  # stored under a `seq` that was already taken
    wrong: int = 0  # different, never expected, or stored out of order
    reordered: int = 0  # those of the wrong whose only fault is their order
    examples: list[str] = field(default_factory=list)

    @property
    def exact(self) -> bool:
        return not (self.lost or self.doubled or self.wrong)


def compare(expected: Iterable[bytes], stored: Iterable[bytes]) -> Comparison:
    """Both hold output objects as JSON; `stored` is in stored order."""
    wanted = dict(map(_split, expected))
    result = Comparison(expected=len(wanted))
    seen: set[_Place] = set()
    latest: dict[tuple[str, str], int] = {}

    def note(place: _Place, what: str) -> None:
        if len(result.examples) < EXAMPLES_KEPT:
            result.examples.append("{}.{} seq {} ".format(*place) + what)

    for place, content in map(_split, stored):
        result.stored += 1
        node, seq = place[:2], place[2]
        if place in seen:
            result.doubled += 1
            note(place, "is stored again")
        elif content != wanted.get(place):
            result.wrong += 1
            note(place, f"is {_shown(content)}, but should be {_shown(wanted.get(place))}")
        elif seq < latest.get(node, 0):
            result.wrong += 1
            result.reordered += 1
            note(place, f"is stored after seq {latest[node]}")
        seen.add(place)
        latest[node] = seq
    for place in sorted(wanted.keys() - seen):
        result.lost += 1
        note(place, "is not stored")
    return result


def _split(line: bytes) -> tuple[_Place, _Content]:
    output = read_output(line)
    return (output.program, output.output, output.seq), (output.cycle, output.time, bytes(output.value))


def _shown(content: _Content | None) -> str:
    if content is None:
        return "absent"
    cycle, time, value = content
    return f"{value.decode():.200} in cycle {cycle} at {time}"
