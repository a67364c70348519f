"""Holds the stored outputs against the oracle's."""

from collections.abc import Collection, Sequence

from baton.graph.times import format_time
from baton.runtime.outputs import Emitted, Rendered
from simulation.ledger import Ledger, described
from simulation.oracle import Life, Oracle, lives
from simulation.scheduler import BrokenPromiseError
from simulation.server import Message


def check_outputs(
    feed: Sequence[Message], ledger: Ledger, through: int, misread: str | None, lagged: Collection[str]
) -> None:
    """All outputs up to the position `through` must be there.

    The values of a program that an owner has `misread` are not compared. Those `lagged` may have been
    catching up at any time.
    """
    for uid, life in lives(feed).items():
        halts = [halt for _, halt in sorted(ledger.halts[uid].items())]
        oracle, stored = Oracle(life, feed, halts), iter(ledger.outputs[uid])
        # A removal ends a catch-up where it is, so only the outputs up to some point are promised.
        may_end_early = life.removed_at and (oracle.stood_still or life.name in lagged)
        either_way = _silenced_too_late(life, min((halt.position for halt in halts), default=None))
        output = next(stored, None)
        for emitted, cause, silenced in oracle.expected:
            if output and _is(output, emitted) and (cause in either_way or not silenced):
                if life.name != misread and bytes(output.value) != emitted.value:
                    raise BrokenPromiseError(f"wrong: {described(output)} should be {emitted.value.decode()}")
                output = next(stored, None)
            elif not (silenced or cause in either_way) and (
                output or (cause <= through and not may_end_early)
            ):
                found = described(output) if output else "nothing"
                raise BrokenPromiseError(f"lost: {life.name} ({uid}) lacks {emitted}; next it has {found}")
        if output:
            raise BrokenPromiseError(f"extra: {described(output)} should not be there")


def _silenced_too_late(life: Life, halted_at: int | None) -> range:
    """A copy that was not halted may have stored what a silent resume would have kept back."""
    silent = [seq for seq, command in life.commands.items() if command.action == "resume_silently"]
    return range(halted_at, max(silent) + 1) if halted_at and silent else range(0)


def _is(output: Rendered, emitted: Emitted) -> bool:
    return (output.output, output.cycle, output.time) == (
        emitted.output,
        emitted.cycle,
        format_time(emitted.time),
    )
