"""`baton run`: which feed reads which file, how the clock runs, and what goes to which stream."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from baton.cli.main import baton as command_group
from tests.support import BATON

ECHO = """
name: echo
nodes:
  price: {type: feed, subject: prices.acme}
  out: {type: output, x: $price}
"""
PAIR = """
name: pair
trigger: any
nodes:
  a: {type: feed, subject: %s, field: a}
  b: {type: feed, subject: %s, field: b}
  total: {type: add, a: $a, b: $b}
  out: {type: output, x: $total}
"""
TIMER = """
name: timer
nodes:
  beat: {type: timer, every: %s}
  out: {type: output, x: $beat}
"""
FEED_AND_TIMER = TIMER % "10s" + "  x: {type: feed, subject: x}\n  seen: {type: output, x: $x}\n"
INVERSE = """
name: inverse
on_error: %s
nodes:
  x: {type: feed, subject: x}
  inverse: {type: div, a: 1, b: $x}
  out: {type: output, x: $inverse}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a program with these flags; `x="..."` is the content of x.csv."""
    monkeypatch.chdir(tmp_path)

    def run_program(program, flags="", **files):
        Path("program.yaml").write_text(program)
        for name, content in files.items():
            Path(f"{name}.csv").write_text(content)
        return CliRunner().invoke(command_group, f"run program.yaml {flags}", catch_exceptions=False)

    return run_program


def series(*rows, header="time,value"):
    return "\n".join([header, *rows]) + "\n"


def outputs(result, key="value"):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line)[key] for line in result.stdout.splitlines()]


def refusal(result):
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_prints_output_objects_and_nothing_else(run):
    result = run(ECHO, "--input price=x.csv", x=series("2024-03-01 14:30,101.5"))
    assert json.loads(result.stdout) == {
        "program": "echo",
        "uid": "run",
        "output": "out",
        "seq": 1,
        "cycle": 1,
        "time": "2024-03-01T14:30:00Z",
        "value": 101.5,
    }
    assert result.stderr == ""


def test_seq_has_no_gaps_over_a_long_file(run):
    result = run(ECHO, "--input prices.acme=x.csv", x=series(*(f"{n},{n}" for n in range(1, 10_001))))
    assert outputs(result, "seq") == outputs(result) == list(range(1, 10_001))


def test_a_bad_last_row_stops_the_run_before_any_output(run):
    rows = series(*(f"{n},1" for n in range(10_000)), "10000,oops")
    assert refusal(run(ECHO, "--input price=x.csv", x=rows)).startswith("x.csv:10002: ")
    result = run(ECHO, "--input price=x.csv --skip-bad-rows")
    assert len(outputs(result)) == 10_000
    assert "skipped 1 bad row" in result.stderr


@pytest.mark.parametrize(
    ("subjects", "flags"),
    [
        (("s", "t"), "--input a=x.csv --input b=./sub/../x.csv"),
        (("s", "s"), "--input a=x.csv"),
        (("s", "s"), "--input s=x.csv"),
    ],
)
def test_one_row_ticks_its_feeds_together(run, subjects, flags):
    result = run(PAIR % subjects, flags, x=series("0,1,10", "1,2,20", "2,,30", header="time,a,b"))
    assert outputs(result) == [11, 22, 32]


@pytest.mark.parametrize(
    ("flags", "totals"),
    [("--input a=a.csv --input b=b.csv", [11, 12, 22]), ("--input b=b.csv --input a=a.csv", [11, 21, 22])],
)
def test_equal_stamps_go_in_the_order_of_the_flags(run, flags, totals):
    a, b = series("0,1", "5,2", header="time,a"), series("0,10", "5,20", header="time,b")
    assert outputs(run(PAIR % ("s", "t"), flags, a=a, b=b)) == totals


def test_a_feed_may_have_another_file_than_the_rest_of_its_subject(run):
    a, b = series("0,1", header="time,a"), series("1,10", header="time,b")
    assert outputs(run(PAIR % ("s", "s"), "--input s=a.csv --input b=b.csv", a=a, b=b)) == [11]


def test_several_files_for_one_feed_are_merged(run):
    result = run(ECHO, "--input price=x.csv --input price=y.csv", x=series("0,1", "2,3"), y=series("1,2"))
    assert outputs(result) == [1, 2, 3]
    assert "merged" in result.stderr


def test_in_file_order_a_late_row_counts_at_the_present_clock(run):
    result = run(ECHO, "--input price=x.csv --file-order", x=series("5,1", "9,2", "1,3"))
    assert outputs(result) == [1, 2, 3]
    assert [time[-3:] for time in outputs(result, "time")] == ["05Z", "09Z", "09Z"]


def test_an_empty_cell_moves_the_clock_and_timers_due_at_the_last_row_fire(run):
    result = run(FEED_AND_TIMER, "--input x=x.csv", x=series("0,7", "10,8", "20,"))
    assert outputs(result) == [7, 8, 1, 2]


def test_start_and_until_bound_the_clock_and_the_rows(run):
    rows = series("0,5", "10,6", "25,7", "31,8")
    result = run(FEED_AND_TIMER, "--input x=x.csv --start 10 --until 1970-01-01T00:00:30Z", x=rows)
    assert outputs(result) == [6, 1, 7, 2]
    assert "left out 2 rows" in result.stderr


def test_timers_alone_need_start_and_until(run):
    assert "--start and --until" in refusal(run(TIMER % "1m", "--start 2024-03-01"))
    result = run(TIMER % "1m", "--start 2024-03-01 --until 2024-03-02 --zone Asia/Tokyo")
    assert outputs(result) == list(range(1, 1441))
    assert outputs(result, "time")[-1] == "2024-03-01T15:00:00Z"


def test_a_program_without_producers_runs_its_first_cycle(run):
    program = "name: one\nnodes: {out: {type: output, x: 1}}"
    assert outputs(run(program), "time") == ["1970-01-01T00:00:00Z"]
    assert outputs(run(program, "--start 2024-03-01"), "time") == ["2024-03-01T00:00:00Z"]


def test_a_feed_without_data_is_an_error_unless_it_can_do_without(run):
    rows = series("0,1", header="time,a")
    assert "add --input b=FILE.csv" in refusal(run(PAIR % ("s", "t"), "--input a=x.csv", x=rows))
    result = run(PAIR % ("s", "t, initial: 10"), "--input a=x.csv")
    assert outputs(result) == [11]
    assert "'b' has no --input" in result.stderr


def test_several_programs_all_run_or_one_is_chosen(run):
    both = ECHO + "---" + INVERSE % "skip"
    result = run(both, "--input price=x.csv --input x=x.csv", x=series("0,4"))
    assert list(zip(outputs(result, "program"), outputs(result), strict=True)) == [
        ("echo", 4),
        ("inverse", 0.25),
    ]
    assert "--program NAME" in refusal(run(both, "--input x=x.csv"))
    assert outputs(run(both, "--input x=x.csv --program inverse")) == [0.25]


def test_node_errors_are_sampled_and_counted(run):
    result = run(INVERSE % "skip", "--input x=x.csv", x=series(*(f"{n},0" for n in range(2000)), "2000,2"))
    assert outputs(result) == [0.5]
    first, *_, last = lines = [line for line in result.stderr.splitlines() if "node 'inverse'" in line]
    assert len(lines) == 4
    assert "1970-01-01T00:00:00Z" in first
    assert "zero" in first
    assert "2,000 times" in last


def test_a_pause_ends_the_run_and_keeps_what_came_before(run):
    result = run(INVERSE % "pause", "--input x=x.csv", x=series("0,2", "1,0", "2,4"))
    assert outputs(result) == [0.5]
    assert "paused" in result.stderr
    assert "x: value 0.0" in result.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input prise=x.csv", "did you mean 'price'?"),
        ("--input x.csv", "is not NODE=DATA"),
        ("--input price=absent.csv", "absent.csv: No such file"),
        ("--program ecco", "did you mean 'echo'?"),
        ("--zone europe/berlin_", "did you mean Europe/Berlin?"),
        ("--zone ../up", "there is no zone"),
        ("--encoding rot13", "there is no text encoding"),
        ("--start tomorrow", "--start: 'tomorrow' is not a time stamp"),
        ("--until 2024", "--until: '2024' is not a time stamp"),
        ("--start 2024-03-02 --until 2024-03-01", "is after --until"),
    ],
)
def test_a_bad_flag_is_named(run, flags, message):
    assert message in refusal(run(ECHO, flags))


def test_outputs_stream_and_a_closed_pipe_ends_the_run_quietly(tmp_path):
    (tmp_path / "program.yaml").write_text(TIMER % "1ms")
    command = [*BATON, "run", tmp_path / "program.yaml", "--start", "2000-01-01", "--until", "2100-01-01"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["seq"] == 1
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_long_run_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "program.yaml").write_text(ECHO)
    (tmp_path / "x.csv").write_text(series(*["0,"] * 200_000))
    terminal, its_end = pty.openpty()
    command = [*BATON, "run", "program.yaml", "--input", "price=x.csv"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=its_end) as process:
        os.close(its_end)
        shown = b""
        while b"100%" not in shown:
            shown += os.read(terminal, 4096)
        assert process.stdout.read() == b""
    os.close(terminal)
    assert process.returncode == 0


def test_the_whole_row_is_the_message_that_push_sends(run):
    whole = ECHO.replace("acme}", 'acme, field: ".", of: json}')
    result = run(whole, "--input price=x.csv", x=series("2024-01-01,1.5,", header="date,bid,note"))
    assert outputs(result) == [{"time": "2024-01-01T00:00:00Z", "bid": 1.5, "note": None}]
    result = run(whole.replace("json", "number"), "--input price=x.csv")
    assert "is the whole row, which is not a number" in refusal(result)
