"""Holds the stored outputs against the oracle's."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import takewhile

from baton.graph.times import format_time
from baton.protocol.records import Halt
from baton.runtime.outputs import Emitted, Rendered
from simulation.ledger import Ledger, described
from simulation.oracle import Expected, Life, Oracle, lives
from simulation.programs import STAGED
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
        if life.name == STAGED:
            _check_staged(life, feed, ledger, uid, through, values=life.name != misread)
            continue
        oracle = Oracle(life, feed, [halt for _, halt in sorted(ledger.halts[uid].items())])
        # A removal ends a catch-up where it is, so only the outputs up to some point are promised.
        owed = 0 if life.removed_at and (oracle.stood_still or life.name in lagged) else through
        expected, stored, late = oracle.expected, ledger.outputs[uid], ledger.late_halts[uid]
        if forks := _forks(life, late, oracle):
            last_cycle = min(halt.cycle for halt in forks)
            expected = [each for each in expected if each.emitted.cycle <= last_cycle]
            stored = list(takewhile(partial(_is_by, last_cycle), stored))
        _compare(life, expected, stored, owed, _silenced_too_late(life, late), values=life.name != misread)


def _check_staged(
    life: Life, feed: Sequence[Message], ledger: Ledger, uid: str, through: int, *, values: bool
) -> None:
    """Halts change nothing of it, but for what a silent resume keeps back. A removal drops cycles."""
    silent = range(_last_silent(life) + 1 if ledger.halts[uid] else 0)
    owed = 0 if life.removed_at else through
    _compare(life, Oracle(life, feed, []).expected, ledger.outputs[uid], owed, silent, values=values)


def _compare(
    life: Life, expected: list[Expected], stored: list[Rendered], owed: int, optional: range, *, values: bool
) -> None:
    remaining = iter(stored)
    output = next(remaining, None)
    for emitted, cause, silenced in expected:
        if output and _is(output, emitted) and (cause in optional or not silenced):
            if values and bytes(output.value) != emitted.value:
                raise BrokenPromiseError(f"wrong: {described(output)} should be {emitted.value.decode()}")
            output = next(remaining, None)
        elif not (silenced or cause in optional) and (output or cause <= owed):
            found = described(output) if output else "nothing"
            raise BrokenPromiseError(f"lost: {life.name} lacks {emitted}; next it has {found}")
    if output:
        raise BrokenPromiseError(f"extra: {described(output)} should not be there")


def _forks(life: Life, late: list[Halt], oracle: Oracle) -> list[Halt]:
    """Late halts after which the stored outputs are of another history, so that only `seq` is promised.

    The program never ran on from there, or an edit took effect there and its state was worked out anew.
    """
    edited_at = max(seq for seq, command in life.commands.items() if command.action == "submit")
    edited_at = edited_at if edited_at > life.created_at else 0
    return [halt for halt in late if oracle.ends_halted or edited_at >= max(halt.position, halt.resumed_at)]


def _silenced_too_late(life: Life, late: list[Halt]) -> range:
    """What was stored before a late halt stays, even if a silent resume would have kept it back."""
    silent = _last_silent(life)
    return range(min(halt.position for halt in late), silent + 1) if late and silent else range(0)


def _last_silent(life: Life) -> int:
    return max((seq for seq, each in life.commands.items() if each.action == "resume_silently"), default=0)


def _is_by(cycle: int, output: Rendered) -> bool:
    return output.cycle <= cycle


def _is(output: Rendered, emitted: Emitted) -> bool:
    return (output.output, output.cycle, output.time) == (
        emitted.output,
        emitted.cycle,
        format_time(emitted.time),
    )
