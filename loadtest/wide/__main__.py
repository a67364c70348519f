"""Each kind of work at two sizes, through each interface: `python -m loadtest.wide [CASE]...`.

Exits 1 if a fleet and `baton run` give different numbers of outputs. Costs never fail the run.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from baton.cli.errors import Failure
from baton.cli.local.fleet import LocalFleet
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb
from loadtest.bench import throwaway_fleet
from loadtest.figures import cpu_seconds, json_option, report
from loadtest.processes import resident_bytes
from loadtest.reference import as_file
from loadtest.wide.cases import CASES, Work

_POLL_SECONDS = 0.25
_MIB = 2**20
Figures = dict[str, float]


def _measure(work: Work) -> Figures:
    figures: Figures = {}
    with throwaway_fleet(sync_always=False, executors=1) as fleet:
        stored = _on_fleet(fleet, work, figures)
        if len(work.programs) == 1 and (given := _over_file(fleet.directory, work, figures)) != stored:
            raise Failure(f"The fleet stored {stored:,} outputs, and baton run gave {given:,}.")
    return figures


def _on_fleet(fleet: LocalFleet, work: Work, figures: Figures) -> int:
    """Gives the number of outputs."""

    @contextmanager
    def timed(name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        figures[f"{name} s"] = time.perf_counter() - began

    def caught_up() -> list[pb.Program]:
        while True:
            programs = client.list()
            if all(each.state == pb.STATE_RUNNING and not each.unread for each in programs):
                return programs
            time.sleep(_POLL_SECONDS)

    executor = fleet.executors[0]
    empty = resident_bytes(executor.name, executor.process.pid)
    with Client(fleet.gateway, fleet.token) as client:
        with timed("submit"):
            client.submit([as_file(work.programs)])
        caught_up()
        spent = cpu_seconds(executor.process.pid)
        if work.after_outage:
            fleet.stop_executors()
        with timed("push"):
            for subject in work.subjects:
                client.push(subject, work.rows)
        with timed("rest"):
            if work.after_outage:
                executor, spent = fleet.launch_executor(executor.release), 0
            programs = caught_up()
        figures["executor CPU s"] = cpu_seconds(executor.process.pid) - spent
        figures["executor MiB"] = (resident_bytes(executor.name, executor.process.pid) - empty) / _MIB
        with timed("watch"):
            return sum(1 for _ in client.watch(programs[0].name, after=0, follow=False))


def _over_file(folder: Path, work: Work, figures: Figures) -> int:
    program, data, lines = folder / "it.yaml", folder / "rows.csv", folder / "outputs.jsonl"
    program.write_bytes(as_file(work.programs)[1])
    work.rows.write_csv(data)
    with lines.open("wb") as output:
        began = time.perf_counter()
        command = [sys.executable, "-m", "baton", "run", program, "--input", f"x={data}"]
        subprocess.run(command, stdout=output, check=True)
        figures["run s"] = time.perf_counter() - began
    return lines.read_bytes().count(b"\n")


def _show(results: dict[str, Any]) -> None:
    columns = list(dict.fromkeys(name for figures in results.values() for name in figures))
    click.echo(f"{'':18}" + "".join(f"{name:>{len(name) + 3}}" for name in columns))
    for case, figures in results.items():
        cells = (f"{figures[name]:.2f}" if name in figures else "" for name in columns)
        click.echo(f"{case:18}" + "".join(map(str.rjust, cells, (len(name) + 3 for name in columns))))


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@json_option
def main(cases: tuple[str, ...], as_json: bool) -> None:
    results = {}
    for name in cases or CASES:
        make, size = CASES[name]
        for each in (size // 10, size):
            results[f"{name} {each:,}"] = _measure(make(each))
    report(results, as_json, _show)


if __name__ == "__main__":
    main()
