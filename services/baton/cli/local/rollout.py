"""Replaces a local fleet's executors one at a time, each only once its successor is ready."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from baton.cli.errors import Failure
from baton.cli.local.children import HeldBack, LocalExecutor

_Step: TypeAlias = Literal["starting", "rehearsing", "ready", "draining", "stopped"]


class Progress(NamedTuple):
    """One step of a rollout."""

    step: _Step
    executor: str
    release: str
    replaced: int
    total: int

    def __str__(self) -> str:
        what = {
            "starting": "is starting",
            "rehearsing": "is still rehearsing",
            "ready": "is ready",
            "draining": "is handing its lanes over",
            "stopped": f"has left ({self.replaced} of {self.total} replaced)",
        }
        return f"{self.executor} ({self.release}) {what[self.step]}"


class Rollout:
    """`launch` adds an executor to the fleet, and `dismiss` stops one and takes it out."""

    def __init__(
        self,
        outgoing: list[LocalExecutor],
        launch: Callable[[], LocalExecutor],
        dismiss: Callable[[LocalExecutor], int],
    ) -> None:
        self.newcomer: LocalExecutor | None = None  # the one too many, until an old one makes way for it
        self._outgoing, self._launch, self._dismiss = outgoing, launch, dismiss
        self._replaced = 0

    def run(self, on_progress: Callable[[Progress], object]) -> None:
        """After `HeldBack` it may be called again, and goes on from where it was."""

        def tell(step: _Step, executor: LocalExecutor) -> None:
            on_progress(Progress(step, executor.name, executor.release, self._replaced, len(self._outgoing)))

        for old in self._outgoing[self._replaced :]:
            if self.newcomer is None:
                self.newcomer = self._launch()
                tell("starting", self.newcomer)
            tell("ready", self._admit(self.newcomer, tell))
            tell("draining", old)
            was_running = old.process.poll() is None  # one that is down is what a rollout may be meant to fix
            if (status := self._dismiss(old)) and was_running:
                raise old.failure(f"left with status {status}, so the rollout has stopped")
            self._replaced += 1
            tell("stopped", old)

    def _admit(self, new: LocalExecutor, tell: Callable[[_Step, LocalExecutor], None]) -> LocalExecutor:
        try:
            new.wait_until_ready(lambda: tell("rehearsing", new))
        except HeldBack as held:
            raise HeldBack(f"{held.message}\n{self._standing()}\n{new.ways_on}") from None
        except Failure as failure:
            self.newcomer = None
            self._dismiss(new)
            raise Failure(f"{failure.message}\n{self._standing()}") from None
        self.newcomer = None
        return new

    def _standing(self) -> str:
        is_idle = not self._replaced and all(each.held_back for each in self._outgoing)
        rest = "no program is running" if is_idle else "the others go on serving"
        count = f"{self._replaced} of {len(self._outgoing)}"
        return f"The rollout has stopped: {count} executors were replaced, and {rest}."
