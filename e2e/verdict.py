"""The figures of a run, whether they pass, and how they are shown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

import click

from baton.cli.comparison import EXAMPLES_KEPT, Comparison
from baton.cli.printing import counted, print_table
from loadtest.figures import show_outputs

STEADY, UPGRADE, ROLLBACK = "steady state", "upgrade", "rollback"
STRICT_STEPS = (UPGRADE, ROLLBACK)  # no call may fail in them, and their outputs have a target
LATENESS_TARGET_MS = 250


@dataclass
class StepFigures:
    step: str
    seconds: float
    stream: dict[str, float]  # milliseconds until a reader of BATON_OUT has an output
    watchers: dict[str, float]  # until a gRPC watcher has it
    calls: int
    failures: list[str]


@dataclass
class Lateness:
    """How much later a step's latest output was than the latest in so many seconds of steady state."""

    step: str
    steady_seconds: float
    stream_ms: float
    watchers_ms: float

    @property
    def met(self) -> bool:
        return max(self.stream_ms, self.watchers_ms) <= LATENESS_TARGET_MS


@dataclass
class Verdict:
    steps: list[StepFigures]
    ticks: int
    feed_faults: list[str]
    outputs: Comparison | None  # against the bare engine; None if the feed is not what was acknowledged
    watched: Comparison  # against the stored outputs
    lateness: list[Lateness]

    def problems(self, *, require_speed: bool = False) -> Iterator[str]:
        yield from self.feed_faults
        for which, comparison in {"stored": self.outputs, "watched": self.watched}.items():
            for fault in ("lost", "doubled", "wrong"):
                if comparison and (count := getattr(comparison, fault)):
                    yield f"{which} outputs {fault}: {count:,}"
        for each in self.steps:
            if not each.stream["count"]:
                yield f"{each.step}: there was no output"
            if each.failures and each.step in STRICT_STEPS:
                yield f"{each.step}: {counted(len(each.failures), 'failed call')}"
        for late in self.lateness:
            if require_speed and not late.met:
                yield f"{late.step}: the target of {LATENESS_TARGET_MS} ms was missed"

    def show(self) -> None:
        click.echo(
            "\nMilliseconds from a tick's scheduled send to its output, in the stream and at a watcher:\n"
        )
        heading = (
            "step",
            "seconds",
            "outputs",
            "median",
            "latest",
            "watcher's median",
            "latest",
            "calls",
            "failed",
        )
        print_table([heading, *map(_row, self.steps)])
        for each in self.steps:
            for failure in each.failures[:EXAMPLES_KEPT]:
                click.echo(f"  {each.step}: {failure}")
        click.echo(f"\n{self.ticks:,} ticks acknowledged")
        for which, comparison in {"Stored": self.outputs, "Watched": self.watched}.items():
            if comparison:
                click.echo(f"{which} ", nl=False)
                show_outputs(asdict(comparison))
        failed = {each.step: len(each.failures) for each in self.steps}
        for late in self.lateness:
            click.echo(
                f"\n{late.step.capitalize()}: {counted(failed[late.step], 'failed call')}. "
                f"Its latest output, against the latest in {late.steady_seconds:.0f} s of steady state:\n"
                f"  {late.stream_ms:+,.0f} ms in the stream, {late.watchers_ms:+,.0f} ms at a watcher. "
                f"The target of +{LATENESS_TARGET_MS} ms was {'met' if late.met else 'MISSED'}."
            )


def _row(each: StepFigures) -> tuple[str | int, ...]:
    times = (delays[figure] for delays in (each.stream, each.watchers) for figure in ("median", "max"))
    return each.step, *map(
        round, (each.seconds, each.stream["count"], *times, each.calls, len(each.failures))
    )
