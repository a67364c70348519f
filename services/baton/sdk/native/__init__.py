"""A backtest on the native tier: rows go in by column, and outputs come out so."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np

from baton.compiler import Compiled
from baton.runtime.instance import Instance
from baton.runtime.native import Code, Cohort, Member
from baton.runtime.native.driver import ONLY_TIMERS, VALUES
from baton.sdk.batches import Batch, Source
from baton.sdk.native.outputs import ColumnMachine
from baton.sdk.native.rows import Merged

_OUTPUTS_A_CALL: Final = 2**17  # at most, unless one cycle has more
_TIMERS_A_CALL: Final = 2**15


class NativeRun:
    """Goes on where a run on Python has come to."""

    def __init__(self, code: Code, compiled: Compiled) -> None:
        outputs = len(code.blueprint.outputs) + len(code.blueprint.calls) // 8 or 1
        self._most = max(1, _OUTPUTS_A_CALL // outputs)
        self._machine = ColumnMachine(code, compiled)
        self._cohort = Cohort(code, self._machine)
        self.rows_done = 0
        # If a node fails under `on_error: pause`: the program from before that, and the rows since.
        self.given_back: tuple[Instance, list[Source]] | None = None

    def adopt(self, instance: Instance) -> Member | None:
        return self._cohort.adopt(instance, despite_pause=True)

    def batches(self, sources: Sequence[Source], done: int, until: int) -> Iterator[Batch]:
        """Take the rows after the first `done`, and fire the timers up to `until`."""
        merged, self.rows_done = Merged(sources, self._cohort), done
        while self.rows_done < len(merged) and not self.given_back:
            self._cohort.tidy()
            yield from self._run(merged.block(self.rows_done, self._most), merged)
        if not self.given_back:
            last = np.zeros((VALUES + len(merged.feeds), 1), np.int64)
            last[:VALUES, 0] = until + 1, ONLY_TIMERS
            yield from self._run(last, merged)

    def _run(self, block: np.ndarray, merged: Merged) -> Iterator[Batch]:
        machine, (member,), count, first = self._machine, self._cohort, block.shape[1], self.rows_done
        machine.read_rows(block.ctypes.data, count, count)
        row = 0
        while row < count:
            before = member.save() if member.compiled.program.on_error == "pause" else None
            try:
                _, late = machine.run(self._cohort, 0, 1, min(self._most, _TIMERS_A_CALL), 0, row)
            except Exception:
                if not (before and member.failures):  # or it would have paused before that
                    yield from machine.take_batches(member)
                    raise
            if before and member.failures:
                self.given_back = Instance(member.compiled, before), merged.after(self.rows_done)
                return
            row = late.get(member, count)
            self.rows_done = min(first + row, len(merged))
            yield from machine.take_batches(member)
