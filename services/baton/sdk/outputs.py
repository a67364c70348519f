"""An output as Python values, the same from a backtest and from a fleet."""

from datetime import datetime

import msgspec

from baton.graph.types import Value


class Output(msgspec.Struct, frozen=True, gc=False, omit_defaults=True, repr_omit_defaults=True):
    output: str  # the node that emitted it
    seq: int
    cycle: int
    time: datetime  # in UTC
    value: Value  # as JSON holds it, so a time is a text
    key: Value = None  # with `each`
