"""What the outputs that are also sent to a receiver have in common."""

from typing import Final

from baton.graph import settings
from baton.graph.blanks import Reaching
from baton.graph.kinds import Setting
from baton.graph.times import SECOND
from baton.graph.types import Value
from baton.nodes.output import Output

_LONGEST_TIMEOUT: Final = 300 * SECOND


def _timeout(raw: Value) -> int:
    if (micros := settings.period(raw)) > _LONGEST_TIMEOUT:
        raise ValueError("it must be at most 5m")
    return micros


# Every sink has these among its settings.
DELIVERY: Final = (
    Setting("timeout", "How long one try may take; 10s by default.", _timeout, 10 * SECOND),
    Setting(
        "retry_for",
        "An output that fails when it is this old becomes a dead letter. By default it is tried for ever.",
        settings.duration,
    ),
)


class SinkKind(Output, Reaching):
    """An output that the fleet delivers, through the module of its name in `baton.delivery.sinks`."""
