"""`baton run --output`."""

import csv
import io
import os
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from baton.sdk.saving import outputs, tables
from tests.support import BATON

ECHO = "name: echo\nnodes:\n  x: {type: feed, subject: x}\n  out: {type: output, x: $x}\n"
ROWS = "time,value\n0,-1.5\n1.25,2\n"
SHAPES = """
name: shapes
nodes:
  x: {type: feed, subject: x}
  low: {type: expr, expr: "x < 0"}
  if_low: {type: gate, x: $x, when: $low}
  all:
    type: output
    x: {low: $low, time: $x.time, in: {n: 9007199254740993, maybe: $if_low}, list: [{at: $x.time, x: $x}]}
  number: {type: output, x: $x}
  word: {type: output, x: "007", when: $low}
"""
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_csv_has_a_row_for_each_output(run):
    expected = (
        "program,output,seq,cycle,time,value\n"
        "echo,out,1,1,1970-01-01T00:00:00Z,-1.5\n"
        "echo,out,2,2,1970-01-01T00:00:01.250000Z,2.0\n"
    )
    assert run(ECHO, ROWS, "--format", "csv").stdout == expected
    assert run(ECHO, ROWS, "--output", "out.CSV").stdout == ""
    assert Path("out.CSV").read_text() == expected
    assert run(ECHO, "time,value\n", "--format", "csv").stdout == expected.partition("\n")[0] + "\n"


def test_structs_become_columns(run):
    number, word, first, *_ = rows_of(run(SHAPES, ROWS, "--format", "csv").stdout)
    assert {key: first[key] for key in list(first)[5:]} == {
        "low": "true",
        "value.time": "1970-01-01T00:00:00Z",
        "in.n": "9007199254740993",
        "in.maybe": "-1.5",
        "list": '[{"at":"1970-01-01T00:00:00Z","x":-1.5}]',
        "value": "",
    }
    assert (number["value"], word["value"]) == ("-1.5", "'007")


def test_parquet_columns_have_the_types_of_the_outputs(run):
    run(SHAPES, ROWS, "--output", "out.parquet")
    frame = pl.read_parquet("out.parquet")
    assert frame.row(2)[:5] == ("shapes", "all", 1, 1, EPOCH)
    assert frame.row(2)[5:] == (True, EPOCH, 9007199254740993, -1.5, [{"at": EPOCH, "x": -1.5}], None, None)
    assert frame["number.value"].to_list() == [-1.5, None, None, 2.0, None]
    assert frame["word.value"].to_list() == [None, "007", None, None, None]
    assert frame["in.maybe"][4] is None
    run(SHAPES, "time,value\n", "--output", "none.parquet")
    assert pl.read_parquet("none.parquet").schema == frame.schema


def test_text_is_no_formula_in_a_spreadsheet(run):
    program = """
name: words
each: host
nodes:
  x: {type: feed, subject: x, field: value, of: text}
  j: {type: feed, subject: x, field: value, of: json}
  out: {type: output, x: {"=head": $x, json: $j, padded: " =1", tab: "\\tx"}}
"""
    texts = ["=1+1", "+1", "-2", "@SUM(A1)", 'a,"b"', "007", "3/4", "10.0.0.1"]
    file = io.StringIO()
    csv.writer(file).writerows([("time", "host", "value"), *((0, text, text) for text in texts)])
    rows = rows_of(run(program, file.getvalue(), "--format", "csv").stdout)
    inert = ["'=1+1", "'+1", "'-2", "'@SUM(A1)", 'a,"b"', "'007", "'3/4", "10.0.0.1"]
    assert [row["key"] for row in rows] == [row["'=head"] for row in rows] == inert
    assert [row["json"] for row in rows] == [*inert[:2], "-2", *inert[3:]]
    assert (rows[0]["padded"], rows[0]["tab"]) == ("' =1", "'\tx")
    run(program, file.getvalue(), "--output", "out.parquet")
    assert pl.read_parquet("out.parquet")["=head"].to_list() == texts


def test_seq_counts_on_across_batches_and_apart_for_each_program(run, monkeypatch):
    monkeypatch.setattr(outputs, "_FRAME_ROWS", 1)
    rows = "time,value\n" + "0,1\n" * 2_000
    both = ECHO + "---\n" + ECHO.replace("echo", "again").replace("$x}", "{n: $x}}")
    found = rows_of(run(both, rows, "--format", "csv").stdout)
    assert [int(row["seq"]) for row in found] == [*range(1, 2_001)] * 2
    assert [(row["program"], row["value"], row["n"]) for row in found[1_999:2_001]] == [
        ("echo", "1.0", ""),
        ("again", "", "1.0"),
    ]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.jsonl"])
def test_results_can_be_the_input_of_another_run(run, name):
    expected = run(ECHO, ROWS).stdout
    run(ECHO, ROWS, "--output", name)
    assert run(ECHO, "time,value\n", "--input", f"x={name}").stdout == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--output x.csv", "would replace an input"),
        ("--output link.csv", "would replace an input"),
        ("--output program.yaml --format csv", "would replace an input"),
        ("--output out.xlsx", "or add --format"),
        ("--output absent/out.csv", "cannot be written: No such file"),
        ("--output . --format csv", "cannot be written: Is a directory"),
        ("--plot out.jpg", ".png, .svg or .pdf"),
        ("--plot absent/out.png", "cannot be written"),
        ("--plot a.png --output a.png --format csv", "the same file"),
        ("--show x", "add --plot"),
    ],
)
def test_a_bad_place_is_refused_before_any_output(run, flags, message):
    os.symlink("x.csv", "link.csv")
    result = run(ECHO, ROWS, *flags.split(), exits=2)
    assert (message in result.stderr, result.stdout) == (True, "")
    assert Path("x.csv").read_text() == ROWS
    assert sorted(os.listdir()) == ["link.csv", "program.yaml", "x.csv"]


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def fail(self):
        raise OSError(28, "No space left on device")

    Path("out.csv").write_text("old")
    monkeypatch.setattr(tables.CsvWriter, "finish", fail)
    assert "No space left" in run(ECHO, ROWS, "--output", "out.csv", exits=1).stderr
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["out.csv", "program.yaml", "x.csv"]


def test_a_run_that_is_ended_leaves_no_file(tmp_path):
    (tmp_path / "p.yaml").write_text(
        "name: t\nnodes: {t: {type: timer, every: 1ms}, o: {type: output, x: $t}}"
    )
    command = [*BATON, "run", "p.yaml", "--start", "2000-01-01", "--until", "2100-01-01", "-o", "out.csv"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while process.poll() is None and not any(each.stat().st_size for each in tmp_path.glob(".baton-*")):
            time.sleep(0.02)
        process.terminate()
    assert (process.returncode, os.listdir(tmp_path)) == (143, ["p.yaml"])
