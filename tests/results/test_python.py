"""Files read and written from Python."""

from pathlib import Path

import pytest

import baton
from baton.sdk.files.options import DataError
from baton.sdk.runnable import RunWarning


@pytest.fixture
def total():
    graph = baton.Graph("total")
    graph.output(graph.feed("x", field="a", id="a") + graph.feed("x", field="b", id="b"), id="out")
    return graph


def test_a_path_is_read_as_run_reads_it(total, tmp_path):
    path = tmp_path / "x.csv"
    path.write_text("time;a;b\n0;1;10\n1;2;20\n")
    assert total.run(path).values() == total.run({"a": path, "b": str(path)}).values() == [11, 22]


def test_advice_is_given_in_keywords(total, tmp_path):
    path = tmp_path / "x.csv"
    path.write_text("time,a,b\n01/02/2024,1,10\n02/02/2024,oops,20\n")
    with pytest.raises(DataError, match="time_format='day-first' or time_format='month-first'"):
        total.run(path)
    with pytest.raises(DataError, match=r"(?s)x\.csv:3: .*DataFile\(path, skip_bad_rows=True\)"):
        total.run(path, time_format="day-first")
    with pytest.warns(RunWarning, match="x.csv"):
        (output,) = total.run(baton.DataFile(path, skip_bad_rows=True), time_format="day-first")
    assert (output.time.month, output.value) == (2, 11)


def test_results_are_saved_as_run_saves_them(run):
    rows = "time,value\n0,1\n1,-2\n"
    program = "name: echo\nnodes: {x: {type: feed, subject: x}, out: {type: output, x: $x}}"
    printed = {format: run(program, rows, "--format", format).stdout for format in ("csv", "jsonl")}
    graph = baton.Graph("echo")
    graph.output(graph.feed("x", id="x"), id="out")
    results = graph.run("x.csv")
    for format, expected in printed.items():
        results.write(f"out.{format}")
        assert Path(f"out.{format}").read_text() == expected
    results.plot("out.svg", show="x * 2")
    assert ">x * 2<" in Path("out.svg").read_text()
    with pytest.raises(DataError, match="would replace an input"):
        results.write("x.csv")
    assert Path("x.csv").read_text() == rows
