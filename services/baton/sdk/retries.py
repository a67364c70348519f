"""When to try a gateway again."""

import math
import threading
import time
from typing import Final

_FIRST_PAUSE_SECONDS: Final = 0.01
_LONGEST_PAUSE_SECONDS: Final = 0.2


class Retries:
    """At once at first, as another gateway is usually there already; then less and less often."""

    def __init__(self, closed: threading.Event, seconds: float = math.inf) -> None:
        self._closed, self._seconds = closed, seconds
        self._deadline = math.inf
        self.made = 0

    def wait(self) -> bool:
        """After a failure: pause, and tell whether to try again."""
        self._deadline = min(self._deadline, time.monotonic() + self._seconds)
        pause = min(self.made * _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        self.made += 1
        return time.monotonic() < self._deadline and not self._closed.wait(pause)
