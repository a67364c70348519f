"""Sums up times, and prints figures."""

import json
import os
import statistics
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")


def cpu_seconds(pid: int) -> float:
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2]
    return sum(map(int, stat.split()[11:13])) / os.sysconf("SC_CLK_TCK")


def milliseconds(seconds: Sequence[float]) -> dict[str, float]:
    ordered = sorted(seconds) or [0.0]
    figures = {
        "median": statistics.median(ordered),
        "p95": ordered[len(ordered) * 95 // 100],
        "p99": ordered[len(ordered) * 99 // 100],
        "max": ordered[-1],
    }
    return {"count": len(seconds)} | {name: round(value * 1000, 2) for name, value in figures.items()}


def show_times(rows: Mapping[str, Mapping[str, float]]) -> None:
    click.echo(f"\n{'milliseconds':36}{'count':>10}{'median':>10}{'p95':>10}{'p99':>10}{'max':>10}")
    for name, row in rows.items():
        click.echo(f"{name:36}" + "{count:10,}{median:10.1f}{p95:10.1f}{p99:10.1f}{max:10.1f}".format(**row))


def show_outputs(outputs: Mapping[str, Any]) -> None:
    """`outputs` holds the fields of a `Comparison`."""
    counts = "{stored:,} outputs: {lost} lost, {doubled} doubled, {reordered} reordered, ".format(**outputs)
    click.echo(f"{counts}{outputs['wrong'] - outputs['reordered']} wrong")
    for example in outputs["examples"]:
        click.echo(f"  {example}")


def show_problems(problems: Sequence[str]) -> None:
    click.echo("".join(f"\nFAILED: {problem}" for problem in problems) or "\nPASSED")


def report(figures: dict[str, Any], as_json: bool, show: Callable[[dict[str, Any]], None]) -> None:
    if as_json:
        click.echo(json.dumps(figures, indent=2))
    else:
        show(figures)
