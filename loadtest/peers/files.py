"""`baton run` on a CSV file, beside csp reading with Arrow. Each is timed as a whole process."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from loadtest.peers.rows import Row, require_agreement
from loadtest.peers.running import Setup, random_walk

_PROGRAM = Path(__file__).parents[2] / "examples" / "breakout.yaml"


def rows(setup: Setup) -> Iterator[Row]:
    count = setup.sized(4_000_000)
    data, ours, theirs = (setup.folder / name for name in ("prices.csv", "baton.jsonl", "csp.csv"))
    times, prices = random_walk(count)
    pl.DataFrame({"time": pl.from_epoch(pl.Series(times), "us"), "value": prices}).write_csv(data)
    baton = [sys.executable, "-m", "baton", "run", str(_PROGRAM), "--input", f"price={data}"]
    csp = setup.command("csp", "file", data, theirs)
    # The first round warms the caches.
    rounds = [(_timed(baton, ours), _timed(csp, setup.folder / "said")) for _ in range(setup.repeats + 1)][1:]
    work = f"baton run, a CSV file of {count:,} rows"
    require_agreement(work, pl.read_ndjson(ours)["value"].equals(pl.read_csv(theirs)["value"]))
    yield Row(work, "s", min(each for each, _ in rounds), "csp", min(each for _, each in rounds))


def _timed(command: list[str], output: Path) -> float:
    with output.open("wb") as file:
        began = time.perf_counter()
        subprocess.run(command, stdout=file, check=True)
        return time.perf_counter() - began
