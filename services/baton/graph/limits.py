"""How large a program and its values may be. Each limit is far above real use."""

from typing import Final

from baton.graph.times import HOUR

FILE_BYTES: Final = 64 * 2**20
FILE_VALUES: Final = 2_000_000  # of all its programs, with YAML aliases expanded
FAULTS: Final = 200  # a check stops once it has found more
PROGRAM_BYTES: Final = 768 * 2**10  # a program travels in one NATS message
PROGRAM_VALUES: Final = 200_000  # with YAML aliases expanded
NODES: Final = 10_000
PROGRAM_TERMS: Final = 200_000  # literals, wires and operators
NODE_TERMS: Final = 50_000
PORTS: Final = 100_000  # only switches reach this before the limit on nodes
NAME_LENGTH: Final = 128
SUBJECT_LENGTH: Final = 255
NESTING: Final = 32
TYPE_SIZE: Final = 2_000
EXPRESSION_LENGTH: Final = 20_000
EXPRESSION_DEPTH: Final = 160
TEXT_FIELDS: Final = 1_000
FORMAT_WIDTH: Final = 1_000
CASES: Final = 1_000
SCHEDULE_LENGTH: Final = 1_000
SHORTEST_PERIOD: Final = 1_000
LONGEST_DURATION: Final = 100 * 366 * 24 * HOUR
WINDOW: Final = 1_000_000
STATE_VALUES: Final = 10_000_000  # in all windows and ports; as numbers, they fit in STATE_BYTES
CYCLE_VALUES: Final = 50_000_000  # that the operators of all nodes go through

# These depend on the data, and so are checked as a program runs.
MESSAGE_NESTING: Final = 200
BROADCAST_VALUES: Final = 1_000_000  # in the result of an operator on nested spreads
TEXT_LENGTH: Final = 1_000_000
VALUE_BYTES: Final = 32 * 2**20  # of one spread or struct that a program puts together
OUTPUT_BYTES: Final = 1_000_000  # with its envelope, an output is one NATS message
STATE_BYTES: Final = 256 * 2**20  # of one program, as saved
