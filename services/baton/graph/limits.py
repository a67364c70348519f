"""How large a program and its values may be. Each limit is far above real use."""

from typing import Final

from baton.graph.times import HOUR

FILE_BYTES: Final = 64 * 2**20
PROGRAM_BYTES: Final = 768 * 2**10  # a program travels in one NATS message
PROGRAM_VALUES: Final = 200_000  # with YAML aliases expanded
NODES: Final = 10_000
NAME_LENGTH: Final = 128
SUBJECT_LENGTH: Final = 255
NESTING: Final = 32
TYPE_SIZE: Final = 2_000
BUILT_VALUES: Final = 1_000_000  # in one value that lists, maps or broadcasting put together
EXPRESSION_LENGTH: Final = 20_000
EXPRESSION_DEPTH: Final = 160
FORMAT_WIDTH: Final = 1_000
CASES: Final = 1_000
WINDOW: Final = 1_000_000
STATE_BYTES: Final = 256 * 2**20  # of one program, as saved
TEXT_LENGTH: Final = 1_000_000
OUTPUT_BYTES: Final = 1_000_000  # with its envelope, an output is one NATS message
SHORTEST_PERIOD: Final = 1_000
LONGEST_DURATION: Final = 100 * 366 * 24 * HOUR
