"""Values at which arithmetic goes wrong."""

import math
import struct
import sys

from baton.graph.times import EARLIEST, LATEST
from baton.graph.types import BOOL, INT, INT_MAX, INT_MIN, NUMBER, TIME, Spread

_NUMBERS = (
    *(0.0, 5e-324, sys.float_info.min, 1e-200, 0.1, 0.5, 1.0, 1.5, 2.0, 2.5, 2.675, 3.0, 7.0, 25.0, 1234.5),
    *(709.782712893384, 709.7827128933841, 1e12, 2.0**52 - 0.5, 2.0**53, 2.0**63, 1e200, sys.float_info.max),
)
_INTS = (1, 2, 3, 4, 22, 23, 62, 63, 64, 2**31, 3037000499, 3037000500, 2**53 + 1, 2**62, INT_MAX)
EDGES = {
    NUMBER: [*_NUMBERS, *(-each for each in _NUMBERS)],
    INT: [0, INT_MIN, *_INTS, *(-each for each in _INTS)],
    BOOL: [False, True],
    TIME: [EARLIEST, -1, 0, 1_709_251_200_000_001, LATEST],
}


def random_value(chance, of):
    if isinstance(of, Spread):
        return [random_value(chance, of.item) for _ in range(chance.randrange(6))]
    if of == INT:
        return chance.randint(INT_MIN, INT_MAX) >> chance.choice((chance.randrange(64), 60))
    if of == NUMBER:
        (any_bits,) = struct.unpack("d", chance.randbytes(8))
        everyday = round(chance.gauss(0, 10 ** chance.randrange(6)), chance.randint(-1, 5))
        return chance.choice(
            (everyday, everyday, chance.gauss(0, 3), any_bits if math.isfinite(any_bits) else 0.0)
        )
    return chance.randint(EARLIEST, LATEST) if of == TIME else chance.random() < 0.5
