"""`baton run` on published series, against answers that do not come from Baton."""

import csv
import json
import statistics

import pytest

from tests.support import SHARED_DATA, baton, needs_shared_data

pytestmark = needs_shared_data

BANDS = """
name: bands
nodes:
  high: {type: feed, subject: apple, field: AAPL.High}
  low: {type: feed, subject: apple, field: AAPL.Low}
  close: {type: feed, subject: apple, field: AAPL.Close}
  typical: {type: expr, expr: "(high + low + close) / 3"}
  recent: {type: rolling, x: $typical, n: 20}
  up: {type: expr, expr: "recent.mean + 2 * recent.pstdev"}
  dn: {type: expr, expr: "recent.mean - 2 * recent.pstdev"}
  mavg_out: {type: output, x: $recent.mean}
  up_out: {type: output, x: $up}
  dn_out: {type: output, x: $dn}
"""
DEVIATION = """
name: deviation
nodes:
  x: {type: feed, subject: x}
  recent: {type: rolling, x: $x, n: %d}
  out: {type: output, x: $recent.pstdev}
"""
ECHO = """
name: echo
nodes:
  x: {type: feed, subject: x, field: %s}
  out: {type: output, x: $x}
"""


@pytest.fixture
def run(tmp_path):
    def run_program(program, node, name, *flags):
        (tmp_path / "program.yaml").write_text(program)
        result = baton("run", tmp_path / "program.yaml", "--input", f"{node}={SHARED_DATA / name}", *flags)
        return result, [json.loads(line) for line in result.stdout.splitlines()]

    return run_program


def rows_of(name):
    return list(csv.DictReader((SHARED_DATA / name).read_text().splitlines()))


def test_the_apple_bands_are_reproduced(run):
    _, outputs = run(BANDS, "apple", "finance-charts-apple.csv")
    rows = rows_of("finance-charts-apple.csv")[19:]
    assert len(rows) == 487
    for band in ("mavg", "up", "dn"):
        got = {line["time"][:10]: line["value"] for line in outputs if line["output"] == f"{band}_out"}
        assert got == pytest.approx({row["Date"]: float(row[band]) for row in rows}, rel=0, abs=1e-7)


@pytest.mark.parametrize("n", [12, 20])
def test_every_all_zero_window_of_the_disk_file_gives_exactly_zero(run, n):
    _, outputs = run(DEVIATION % n, "x", "ec2_disk_write_bytes_1ef3de.csv")
    values = [float(row["value"]) for row in rows_of("ec2_disk_write_bytes_1ef3de.csv")]
    windows = [values[end - n : end] for end in range(n, len(values) + 1)]
    assert sum(not any(window) for window in windows) >= 3028
    expected = list(map(statistics.pstdev, windows))
    assert [line["value"] for line in outputs] == pytest.approx(expected, rel=1e-9, abs=0)


def test_the_odd_first_row_of_the_tesla_file_is_named_or_skipped(run):
    result, outputs = run(ECHO % "close", "x", "tesla-stock-price.csv")
    assert (result.returncode, outputs) == (2, [])
    assert "tesla-stock-price.csv:2: '11:34' is not a time stamp" in result.stderr

    result, outputs = run(ECHO % "close", "x", "tesla-stock-price.csv", "--skip-bad-rows")
    assert "skipped 1 bad row" in result.stderr
    assert (len(outputs), outputs[0]["time"][:10], outputs[-1]["value"]) == (756, "2015-10-15", 259.59)


def test_the_step_back_in_the_machine_file_is_sorted_or_kept(run):
    name = "machine_temperature_system_failure.csv"
    rows = rows_of(name)
    result, outputs = run(ECHO % "value", "x", name)
    assert "first at line 10151" in result.stderr
    in_time_order = sorted(rows, key=lambda row: row["timestamp"])
    assert [line["value"] for line in outputs] == [float(row["value"]) for row in in_time_order]

    _, outputs = run(ECHO % "value", "x", name, "--file-order")
    assert [line["value"] for line in outputs] == [float(row["value"]) for row in rows]
    assert outputs[10149]["time"] == "2014-01-07T02:55:00Z"
