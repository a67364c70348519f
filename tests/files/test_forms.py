"""Every form of a series gives what the clean file gives."""

import json
import random
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from baton.cli.main import baton
from baton.graph.types import INT, NUMBER, TEXT
from baton.sdk.files import formats, quick
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import read_messages, read_rows
from tests.files.forms import any_form, as_csv, clean, make_series

PROGRAM = """
name: echo
nodes:
  price: {type: feed, subject: s, field: price}
  count: {type: feed, subject: s, field: count, of: int}
  code: {type: feed, subject: s, field: code, of: text}
  prices: {type: output, x: $price}
  counts: {type: output, x: $count}
  codes: {type: output, x: $code}
"""
COLUMNS = [Column("price", NUMBER), Column("count", INT), Column("code", TEXT)]


@pytest.mark.parametrize("seed", range(12))
def test_run_and_push_give_the_results_of_the_clean_file(data, tmp_path, seed):
    rng, program = random.Random(seed), tmp_path / "echo.yaml"
    program.write_text(PROGRAM)

    def results(content):
        path = data.write(content)
        arguments = ["run", str(program), "--input", rng.choice([f"s={path}", "s=-"])]
        run = CliRunner().invoke(baton, arguments, input=content, catch_exceptions=False)
        assert run.exit_code == 0, (run.stderr, content)
        messages = map(json.loads, read_messages(path, ReadOptions(), COLUMNS))
        return run.stdout, [
            {key: each[key] for key in ("time", "price", "count", "code")} for each in messages
        ]

    rows = make_series(rng, 12)
    expected = results(clean(rows))
    assert [message["price"] for message in expected[1]] == [price for _, price, *_ in rows]
    for _ in range(6):
        content = any_form(rng, rows)
        assert results(content) == expected, content


def outcome(path, columns, **options):
    try:
        rows = read_rows(path, columns, ReadOptions(**options))
    except DataError as error:
        return str(error)
    return rows.frame.rows(), rows.notes


@pytest.mark.parametrize("seed", range(16))
def test_the_quick_reader_agrees_with_the_careful_one(data, monkeypatch, seed):
    rng = random.Random(seed)
    rows = make_series(rng, 540)
    path = data.write(any_form(rng, rows, [as_csv]) if seed else clean(rows))
    careful = outcome(path, COLUMNS)
    assert len(careful[0]) == 540
    monkeypatch.setattr(quick, "LARGE_BYTES", 0)
    assert outcome(path, COLUMNS) == careful


@pytest.mark.parametrize(
    "row",
    [
        "2024-03-02 00:00:60,1,",
        "24-03-02   00:00:00,1,",
        "2024-03-02T00:00:00+01:00,1,",
        "2024-02-01 00:00:00,1,",
        "2024-03-10 02:30:00,1,",
        ",1,",
        ",,x",
        "",
        " , ,",
        "2024-03-02 00:00:00",
        "2024-03-02 00:00:00,NaN,",
        "2024-03-02 00:00:00,inf,",
        "2024-03-02 00:00:00, 2 ,",
        "2024-03-02 00:00:00,1,,5",
        '2024-03-02 00:00:00,"1"5"0",',
        '2024-03-02 00:00:00,"1,5",',
        '2024-03-02 00:00:00,1,"open',
        '2024-03-02 00:00:00,1,"two\nlines"',
        "2024-03-02 00:00:00,1,\udcff",
    ],
)
def test_a_surprise_far_down_a_large_file_is_judged_as_in_a_small_one(data, monkeypatch, row):
    content = (
        "Title\ntime,value,note\n" + "2024-03-01 00:00:00,1.5,\n" * 600 + f"{row}\n2024-03-03 00:00:00,2,\n"
    )
    path, columns = data.write(content.encode(errors="surrogateescape")), [Column(None, NUMBER)]
    zone = ZoneInfo("America/New_York")
    careful = outcome(path, columns, zone=zone)
    monkeypatch.setattr(quick, "LARGE_BYTES", 0)
    assert outcome(path, columns, zone=zone) == careful


def test_a_thousand_far_down_a_large_file_is_not_guessed(data, monkeypatch):
    monkeypatch.setattr(quick, "LARGE_BYTES", 0)
    refusal = data.refusal("time;value\n" + "0;987\n" * 600 + "1;1.234\n")
    assert refusal.startswith("data.csv:602: in the column 'value', '1.234' could be")


def test_a_large_clean_file_is_not_read_twice(data, monkeypatch):
    monkeypatch.setattr(formats, "read_delimited", None)
    assert data.values("time,value,note\r\n" + "2024-03-01T00:00:00Z,1.5,fine\r\n" * 40_000) == [1.5] * 40_000
