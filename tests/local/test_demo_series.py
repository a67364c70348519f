import io
import json
import time
from pathlib import Path

import pytest

from baton.cli.demo.feeds import make_feeds
from baton.cli.demo.series import FEWEST_ROWS, MOST_ROWS, read_series, synthetic_series
from baton.compiler.files import compile_files
from baton.graph.times import EARLIEST, SECOND
from baton.protocol.directory import Directory
from baton.sdk.backtest import Backtest
from baton.sdk.files.options import ReadOptions
from baton.sdk.files.rows import Files
from baton.sdk.inputs import Input


def compiled(feed):
    report = compile_files([("programs.yaml", feed.programs.encode())])
    assert report.faults == report.warnings == []
    return report.programs


def series_of(tmp_path, rows):
    (path := tmp_path / "series.csv").write_text("\n".join(["time,value", *rows]))
    return read_series(path, None, ReadOptions())


def test_each_feed_has_a_lane_of_its_own():
    feeds, directory = make_feeds(synthetic_series()), Directory()
    assert (
        len({directory.admit(program, 0) for feed in feeds for program in compiled(feed)}) == len(feeds) == 8
    )


def test_the_made_up_series_makes_every_output_emit(tmp_path):
    assert synthetic_series() == synthetic_series()
    feed = make_feeds(synthetic_series())[0]
    feed.acked = len(feed.ticks)
    feed.write_log(log := tmp_path / "log.csv")
    outputs = [
        json.loads(line)
        for program in compiled(feed)
        for lines in Backtest(program, [Input(feed.subject, log)], Files(ReadOptions())).lines()
        for line in lines
    ]
    assert {each["output"] for each in outputs} == {"tick", "turn", "level", "silence", "gap"}
    assert {each["value"] for each in outputs if each["output"] == "level"} == {"ok", "warn", "crit"}
    counts = [each["value"] for each in outputs if each["output"] == "tick"]
    assert counts == [{"number": tick.number, "count": tick.number} for tick in feed.ticks]


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        (["2020-01-01,1"], "with only 1 row, it is played 1,500 times over"),
        (["2020-01-01,1e-300", "2020-01-01,-1e300", "2020-01-02,"], "left out 1 row with no value"),
        (["2020-01-01T00:00:00.000001,1e22", "2020-01-01T00:00:00.000002,2"], "750 times over"),
        (["2999-01-01,1", "2999-01-02,2"], "moved back to end now"),
        (["1800-01-01,1", "2020-01-01,2"], "new stamps"),
        ([f"{1_600_000_000 + row},{row}" for row in range(MOST_ROWS + 1)], "first 30,000 of 30,001 rows"),
    ],
)
def test_any_series_is_made_to_suit_and_the_user_is_told_how(tmp_path, rows, note):
    series = series_of(tmp_path, rows)
    assert note in "\n".join(series.notes)
    assert FEWEST_ROWS <= len(series.times) == len(series.values) <= MOST_ROWS
    assert EARLIEST <= min(series.times) <= max(series.times) <= time.time() * SECOND
    assert all(compiled(feed) for feed in make_feeds(series))


def test_a_series_may_come_from_standard_input(tmp_path, monkeypatch):
    piped = b'{"Time": 1709303460000, "heat": 2}\n{"Time": 1709303400000, "heat": 1.5}\n'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped)))
    series = read_series(Path("-"), None, ReadOptions())
    clean = series_of(tmp_path, ["2024-03-01 14:30,1.5", "2024-03-01 14:31,2"])
    assert (series.name, series.times, series.values) == ("<stdin>", clean.times, clean.values)
