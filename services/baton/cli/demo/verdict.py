"""Whether the good release was flawless and the bad one refused, and the figures that say so."""

import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from baton.cli.comparison import Comparison, read_output
from baton.cli.demo.feeds import DemoFeed
from baton.cli.demo.handovers import HandOver
from baton.cli.demo.slip import BadRelease


@dataclass
class TickCount:
    sent: int
    lost: int
    doubled: int


def count_ticks(feeds: Sequence[DemoFeed], stored: Iterable[bytes]) -> TickCount:
    """Sets the ticks that each feed's ledger program says it saw against those that were acknowledged."""
    sent = {(f"ledger-{feed.name}", tick.number) for feed in feeds for tick in feed.ticks[: feed.acked]}
    seen = Counter(
        (output.program, msgspec.json.decode(output.value)["number"])
        for output in map(read_output, stored)
        if output.program.startswith("ledger-")
    )
    return TickCount(len(sent), len(sent - seen.keys()), seen.total() - len(seen))


@dataclass
class Verdict:
    ticks: TickCount
    outputs: Comparison
    handovers: list[HandOver]  # those under traffic
    lanes: int
    executors_replaced: int
    bad_release: BadRelease

    @property
    def faults(self) -> list[str]:
        counts = {
            "ticks lost": self.ticks.lost,
            "ticks doubled": self.ticks.doubled,
            "outputs lost": self.outputs.lost,
            "outputs doubled": self.outputs.doubled,
            "outputs wrong": self.outputs.wrong,
        }
        faults = [f"{what}: {count:,}" for what, count in counts.items() if count]
        if not self.handovers:
            faults.append("no lane was handed over while ticks flowed")
        return faults + self.bad_release.faults

    def figures(self) -> dict[str, Any]:
        pauses = [each.pause_ms for each in self.handovers]
        return {
            "ok": not self.faults,
            "faults": self.faults,
            "ticks": asdict(self.ticks),
            "outputs": asdict(self.outputs),
            "executors_replaced": self.executors_replaced,
            "lanes": self.lanes,
            "lanes_handed_over": len({each.lane for each in self.handovers}),
            "handovers": len(pauses),
            "median_pause_ms": round(statistics.median(pauses), 3) if pauses else None,
            "longest_pause_ms": max(pauses, default=None),
            "bad_release": self.bad_release.figures(),
        }

    def lines(self) -> list[str]:
        ticks, outputs, figures = self.ticks, self.outputs, self.figures()
        pause = "{longest_pause_ms:.1f} ms (median {median_pause_ms:.1f} ms)" if self.handovers else "none"
        rows = {
            "Ticks": f"{ticks.sent:,} sent, {ticks.lost:,} lost, {ticks.doubled:,} doubled",
            "Outputs": f"{outputs.stored:,} stored, {outputs.lost:,} lost, "
            f"{outputs.doubled:,} doubled, {outputs.wrong:,} wrong",
            "Executors": f"{self.executors_replaced} replaced",
            "Lanes": "{lanes_handed_over} of {lanes} handed over, in {handovers} moves".format(**figures),
            "Longest pause": pause.format(**figures),
            "Bad release": str(self.bad_release).replace("\n", "\n" + " " * 15),
        }
        return [f"{name:15}{text}" for name, text in rows.items()] + outputs.examples

    def conclusion(self) -> str:
        if self.faults:
            return f"FAILED: {'; '.join(self.faults)}."
        return (
            "PASSED: every executor was replaced, the bad release was refused, "
            "and the outputs are exactly those of `baton run`."
        )
