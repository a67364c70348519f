"""When lanes move for balance alone. A lane's owner decides that, so executors need not agree on it."""

from typing import Final

from baton.protocol.members import takers
from baton.protocol.placement import View, mend, place

# Mending starts beyond the one tolerance and goes on to the other, so that noise does not start it again.
UNEVEN: Final = 0.3
EVEN: Final = 0.12
PATIENCE_SECONDS: Final = 10.0


class Balancer:
    """It mends an imbalance that lasts, and at once for a newcomer.

    In a fleet of several releases a newcomer waits too, as it is probably about to get a leaver's lanes.
    """

    def __init__(self) -> None:
        self._view: View | None = None
        self._plan: dict[int, str] = {}
        self._takers: set[str] = set()
        self._uneven_since: float | None = None
        self._mending = False

    def plan(self, view: View, now: float) -> dict[int, str]:
        """Where each lane should be."""
        is_lasting = self._uneven_since is not None and now - self._uneven_since > PATIENCE_SECONDS
        if view != self._view or (is_lasting and not self._mending):
            self._mending |= is_lasting
            self._view, self._plan = view, self._work_out(view, now)
        return self._plan

    def _work_out(self, view: View, now: float) -> dict[int, str]:
        able = takers(view.members)
        before, self._takers = self._takers, {each.id for each in able}
        if self._takers != before:
            self._mending = bool(self._takers - before) and all(each.runs_as(able[0]) for each in able)
        placed = place(view)
        mended = mend(view._replace(held=placed), EVEN if self._mending else UNEVEN) if able else placed
        if mended == placed:
            self._mending, self._uneven_since = False, None
        elif self._uneven_since is None:
            self._uneven_since = now
        return mended if self._mending else placed
