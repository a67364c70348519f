"""What the rules of a kind cannot tell, since it lies in the kind's state."""

from baton.runtime.why.kinds import alerts, conditions, outputs, pacing, producers, regions, routing, windows
from baton.runtime.why.kinds.registry import explain, timers_of

__all__ = [
    "alerts",
    "conditions",
    "explain",
    "outputs",
    "pacing",
    "producers",
    "regions",
    "routing",
    "timers_of",
    "windows",
]
