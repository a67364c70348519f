"""`baton run --plot`, and the progress of a long run."""

import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest

from baton.cli import progress
from baton.sdk.plots import plot
from baton.sdk.plots.thinning import SLICES, Span, thin_bands, thin_line, thin_marks
from baton.sdk.plots.traces import Style

WATCH = """
name: watch
nodes:
  x: {type: feed, subject: x}
  recent: {type: rolling, x: $x, n: 2}
  high: {type: expr, expr: "x > 5"}
  if_high: {type: gate, x: $x, when: $high}
  passes: {type: cross, a: $x, b: 5}
  heat: {type: alert, warn: $high}
  page: {type: output, x: {level: $heat.level}, when: $passes.up}
  peak: {type: output, x: $x, when: $high}
"""
ROWS = "time,value\n0,1\n1,9\n2,7\n3,2\n4,8\n"
KEYED = WATCH.replace("nodes:", "each: host\nnodes:")


@pytest.fixture
def pictures(monkeypatch):
    """What would be drawn, for tests that need no picture."""
    found = []
    monkeypatch.setattr(plot, "draw", lambda pictures, *_: found.extend(pictures) or [])
    return found


def points(trace):
    return [(time // 10**6, value) for time, value in trace.points.select("time", "value").rows()]


def test_it_holds_inputs_ports_levels_and_firings_and_changes_no_output(run, pictures):
    shown = ["recent.mean", "$if_high", "x * 1000", "high", "if_high > 0", "passes.down"]
    result = run(WATCH, ROWS, "--plot", "a.png", *(f"--show={each}" for each in shown))
    assert result.stdout == run(WATCH, ROWS).stdout
    (picture,) = pictures
    labels = [[trace.label for trace in panel] for panel in picture.panels]
    assert labels == [["x", "recent.mean", "if_high"], ["x * 1000"]]
    assert points(picture.panels[0][2])[1:] == [(1, 9), (2, 7), (3, None), (4, 8)]
    lanes = {trace.label: trace for trace in picture.lanes}
    assert lanes["high"].style is lanes["heat.level"].style is Style.BANDS
    assert points(lanes["heat.level"]) == [(0, "ok"), (1, "warn"), (3, "ok"), (4, "warn")]
    assert points(lanes["if_high > 0"])[-3:] == [(1, "true"), (3, None), (4, "true")]
    assert points(lanes["passes.down"]) == [(3, True)]
    assert points(lanes["page"]) == [(1, "warn"), (4, "warn")]
    assert points(lanes["peak"]) == [(1, 9), (2, 7), (4, 8)]


def test_the_keys_that_fire_most_are_drawn_unless_others_are_named(run, pictures):
    rows = "time,host,value\n" + "".join(f"0,h{n},{n}\n" for n in range(12))
    run(KEYED, rows, "--plot", "a.png")
    run(KEYED, rows, "--plot", "a.png", "--key", "h1")
    most, named = pictures
    assert (most.title, set(most.keys)) == ("watch: 6 of 12 keys", {f"h{n}" for n in range(6, 12)})
    assert [(trace.key, points(trace)) for trace in named.panels[0]] == [("h1", [(0, 1)])]
    assert "no row has the key 'h12'" in run(KEYED, rows, "--plot", "a.png", "--key", "h12", exits=2).stderr


def test_a_port_is_drawn_for_the_programs_that_have_it(run, pictures):
    other = "name: other\nnodes: {x: {type: feed, subject: x}, out: {type: output, x: $x, stage: last}}"
    run(f"{WATCH}---\n{other}", ROWS, "--plot", "a.png", "--show", "recent.mean", "--show", "x + 1")
    assert [[trace.label for trace in each.panels[0]] for each in pictures] == [
        ["x", "recent.mean", "x + 1"],
        ["x", "x + 1", "out"],
    ]


@pytest.mark.parametrize(("show", "message"), [("recent.mena", "'mean'"), ("recent", "a spread of number")])
def test_what_cannot_be_shown_is_refused_before_any_output(run, show, message):
    result = run(WATCH, ROWS, "--plot", "a.png", "--show", show, exits=2)
    assert result.stderr.splitlines()[-1].startswith(f"--show {show}: ")
    assert (message in result.stderr, result.stdout, Path("a.png").exists()) == (True, "", False)


def test_users_text_is_drawn_as_it_is(run):
    rows = "time,host,value\n0,$\\frac$,9\n1,_<b>&,1.7e308\n2,_<b>&,-1.7e308\n3,a\x1bb,1\n"
    run(KEYED, rows, "--plot", "a.svg")
    texts = {each.text for each in ElementTree.parse("a.svg").iter()}
    assert {"x [$\\frac$]", "x [_<b>&]", "x [a\\x1bb]", "peak [$\\frac$] (1)", "warn"} <= texts


@pytest.mark.parametrize(
    ("name", "rows", "start"), [("a.png", ROWS, b"\x89PNG"), ("a.PDF", "time,value", b"%PDF")]
)
def test_the_extension_chooses_the_format(run, name, rows, start):
    run(WATCH, rows, "--plot", name)
    assert Path(name).read_bytes().startswith(start)


def test_a_long_line_keeps_its_spikes_and_its_gaps():
    times, values = np.arange(500_000) * 1_000, np.random.default_rng(1).random(500_000)
    times[300_000:] += 10**8
    values[[12_345, 12_346, 400_001]] = 50, -50, 7
    frame, span = pl.DataFrame({"time": times, "value": values}), Span(0, int(times[-1]))
    thin = thin_line(frame, span)
    assert len(thin) <= 4 * SLICES + 1
    assert thin.filter(pl.col("value").abs() > 1).rows() == frame[[12_345, 12_346, 400_001]].rows()
    assert thin.filter(pl.col("value").is_null())["time"].to_list() == [times[300_000]]
    marks = thin_marks(frame, span)
    assert len(marks) <= 2 * SLICES + 2
    assert {50, -50, 7} <= set(marks["value"])


def test_a_brief_state_survives_among_many():
    states = ["ok", "warn"] * 50_000
    states[777] = "crit"
    bands = thin_bands(pl.DataFrame({"time": range(100_000), "value": states}), Span(0, 100_000))
    assert bands.select("value", "time", "end").rows() == [
        ("ok", 0, 99_999),
        ("warn", 1, 100_000),
        ("crit", 777, 778),
    ]


def test_progress_is_logged_in_lines_where_there_is_no_terminal(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_SECONDS", 0)
    backtest = SimpleNamespace(row_count=1_000_000, rows_done=0)
    for done in progress.with_progress(backtest, range(0, 1_000_001, 10_000), "slow", prints=True):
        backtest.rows_done = done
    lines = capsys.readouterr().err.splitlines()
    assert (len(lines), lines[0]) == (10, "slow: 10%, 100,000 of 1,000,000 rows")


def test_only_a_plot_needs_matplotlib(run, monkeypatch):
    for name in ("baton.sdk.plots.plot", "baton.sdk.plots.figure"):
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "matplotlib.style", None)
    assert run(WATCH, ROWS, "--format", "csv").stdout
    assert "--plot needs matplotlib" in run(WATCH, ROWS, "--plot", "a.png", exits=1).stderr
