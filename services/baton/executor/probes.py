"""What an executor's event loop publishes for the probes' thread to read."""

from baton.executor.metrics import Metrics
from baton.protocol.members import Member


class Vitals:
    def __init__(self) -> None:
        self.metrics = Metrics(lambda: self.standing)
        self.standing: Member | None = None
        self.unready_because: str | None = "starting"
