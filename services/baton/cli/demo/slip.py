"""The demo's second act: a release with a slip in one node, and what the fleet made of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Final

import msgspec

from baton.cli.comparison import read_output
from baton.cli.local.variants import Replace
from baton.protocol.differences import Difference

BAD_RELEASE: Final = "red"
SLIP: Final = Replace("nodes/ema.py", "2.0 / (n + 1)", "2.0 / n")


@dataclass
class BadRelease:
    difference: Difference | None  # that it was refused for
    journal_records: int  # that it wrote

    @property
    def faults(self) -> list[str]:
        faults = [] if self.difference else ["the bad release was not caught"]
        if self.journal_records:
            faults.append(f"journal records written by the bad release: {self.journal_records:,}")
        return faults

    def figures(self) -> dict[str, Any]:
        return {
            "caught": self.difference is not None,
            "difference": msgspec.to_builtins(self.difference),
            "journal_records": self.journal_records,
        }

    def __str__(self) -> str:
        fate = "refused" if self.difference else "NOT refused"
        summary = f"{fate}, {self.journal_records:,} journal records written"
        return "\n".join([summary, *told(self.difference)]) if self.difference else summary


def told(difference: Difference) -> list[str]:
    return [
        f"program {difference.program}, node {difference.node}, cycle {difference.cycle}",
        f"stored {difference.stored}, computed {difference.computed}",
    ]


def best_hidden(differences: list[Difference], outputs: Iterable[bytes]) -> tuple[Difference, int]:
    """The one in the program that has emitted least, with how many outputs that is."""
    emitted = Counter(read_output(each).program for each in outputs)
    difference = min(differences, key=lambda each: emitted[each.program])
    return difference, emitted[difference.program]
