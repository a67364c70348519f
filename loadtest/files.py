"""Times the reading of a large file in each form: `python -m loadtest.files [ROWS]`."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import polars as pl

from baton.graph.types import NUMBER
from baton.sdk.files.options import Column, ReadOptions
from baton.sdk.files.rows import read_rows

ISO = "%Y-%m-%dT%H:%M:%SZ"


def write(folder: Path, rows: int) -> None:
    row = pl.int_range(rows)
    frame = pl.select(time=pl.from_epoch(1_700_000_000 + row), value=(100 + (row / 50).sin()).round(4))
    frame.write_csv(folder / "clean.csv", datetime_format=ISO)
    frame.write_csv(folder / "german.csv", separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %T")
    (folder / "bad-row.csv").write_bytes((folder / "clean.csv").read_bytes() + b"Total,1\n")
    frame.write_ndjson(folder / "rows.jsonl")
    frame.write_parquet(folder / "rows.parquet")


def polars_alone(path: Path) -> None:
    scan = pl.scan_csv(path, schema={"time": pl.String, "value": pl.Float64})
    scan.with_columns(pl.col("time").str.to_datetime(ISO, cache=False)).collect(engine="streaming")


def baton(path: Path) -> None:
    read_rows(path, [Column(None, NUMBER)], ReadOptions(skip_bad_rows=True))


def measure(read: Callable[[Path], None], path: Path) -> None:
    start = time.process_time()
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{path.name:14}{read.__name__:14}{time.process_time() - start:6.2f} s {peak:6,} MiB", flush=True)


def apart(function: Callable[..., None], *arguments: object) -> None:
    """In a process of its own, which has a peak of its own."""
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        apart(write, Path(name), int(sys.argv[1]) if sys.argv[1:] else 4_000_000)
        apart(measure, polars_alone, Path(name, "clean.csv"))
        for file in sorted(Path(name).iterdir()):
            apart(measure, baton, file)
