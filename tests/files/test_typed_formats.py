"""JSON Lines and Parquet, whose cells have types of their own."""

import io
import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME
from baton.sdk.files import content, table
from baton.sdk.files.options import Column, ReadOptions
from baton.sdk.files.rows import read_messages

NOON = datetime(2024, 7, 1, 12)


def lines(*values):
    return "".join(f'{{"time": {row}, "value": {value}}}\n' for row, value in enumerate(values))


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("of", "cells", "values"),
    [
        (NUMBER, ["1", '"2.5"', "1e3", "null", "NaN", '""'], [1, 2.5, 1000, None, None, None]),
        (INT, ["9007199254740993", "2.0", '"7"'], [9007199254740993, 2, 7]),
        (BOOL, ["true", "0", '"on"'], [True, False, True]),
        (TEXT, ['"007"', '" a\\"\\u00e9"', "1.50", "true", '"null"'], ["007", ' a"é', "1.5", "true", "null"]),
        (JSON, ['"12"', "12", '{"a": [1]}'], ["12", 12, {"a": [1]}]),
        (TIME, ["1.5", '"1970-01-01T00:00:02Z"'], [1_500_000, 2_000_000]),
    ],
)
def test_json_cells_are_read_as_a_fleet_reads_a_message(data, of, cells, values):
    assert data.values(lines(*cells), of=of) == values


def test_a_dotted_field_leads_into_objects_and_lists(data):
    rows = [{"ts": 0, "m": {"t": [1, 2]}}, {"ts": 1, "m": {}}, {"ts": 2}]
    file = "\n".join(map(json.dumps, rows))
    assert data.values(file, field="m.t.1") == [2, None, None]
    first, *_ = read_messages(data.path, ReadOptions(), [Column("m.t.1", NUMBER)])
    assert json.loads(first)["m"] == {"t": [1, 2]}
    assert data.refusal(file + '\n{"ts": 3, "m": 5}', field="m.t.1").startswith("data.csv:4: ")
    assert data.values(parquet(ts=[0], m=[{"t": [1, 2]}]), field="m.t.1") == [2]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"time": 1, "value": ', "the line is not JSON"),
        ("[1, 2]", "the line is not a JSON object"),
        ('{"value": 1}', "the time stamp is missing"),
        ('{"time": 1, "value": true}', "in the column 'value', True is not a number"),
        ('{"time": 1, "value": Infinity}', "in the column 'value', 'Infinity' is not a number"),
        ('{"time": 1, "value": ' + "[" * 50_000 + "]" * 50_000 + "}", ""),
    ],
    ids=lambda case: case[:30],
)
def test_a_bad_line_is_named_or_skipped(data, line, cause):
    file = f"{lines(1, 2)}\n{line}\n"
    assert data.refusal(file).startswith(f"data.csv:4: {cause}")
    assert data.values(file, skip_bad_rows=True) == [1, 2]


@pytest.mark.parametrize("file", ['[{"time": 0, "value": 1}]', '{\n  "time": 0,\n  "value": 1\n}'])
def test_one_json_document_is_told_from_json_lines(data, file):
    assert "one object on each line" in data.refusal(file)


def test_the_zone_of_a_parquet_column_comes_before_the_flag(data):
    berlin = ZoneInfo("Europe/Berlin")
    zoned = pl.Series([NOON]).dt.replace_time_zone("Asia/Tokyo")
    assert data.ticks(parquet(value=[1], at=zoned), zone=berlin) == [("2024-07-01T03:00:00Z", 1)]
    assert data.ticks(parquet(value=[1], at=[NOON]), zone=berlin) == [("2024-07-01T10:00:00Z", 1)]
    apart = parquet(date=[NOON.date()], time=[time(12)], value=[1])
    assert data.ticks(apart, zone=berlin) == [("2024-07-01T10:00:00Z", 1)]


def test_parquet_types_become_the_messages_that_say_the_same(data):
    cells = {
        "price": Decimal("1.50"),
        "seen": NOON.replace(tzinfo=UTC),
        "day": date(2024, 7, 1),
        "took": timedelta(seconds=1.5),
        "on": True,
        "tags": ["a"],
        "nothing": None,
        "nan": float("nan"),
    }
    file = parquet(time=[0], **{name: [cell] for name, cell in cells.items()})
    (message,) = read_messages(data.write(file), ReadOptions())
    sent = list(json.loads(message).values())
    assert sent[1:] == ["1.50", "2024-07-01T12:00:00Z", "2024-07-01", 1.5, True, ["a"], None, None]
    assert data.values(file, field="price") == [1.5]


def test_a_bad_parquet_row_is_named_by_its_number(data):
    file = parquet(time=[NOON, None, NOON, None], value=[1.0, None, float("inf"), 2.0])
    first, second, _ = data.refusal(file).splitlines()
    assert first == "data.csv: row 3: in the column 'value', 'inf' is not a number"
    assert second == "data.csv: row 4: the time stamp is missing"
    assert "not a whole Parquet file" in data.refusal(file[:-20])


def test_what_is_too_large_is_refused(data, monkeypatch):
    monkeypatch.setattr(table, "MOST_CELLS", 5)
    for file in (lines(1, 2, 3), parquet(time=[1, 2, 3], value=[1, 2, 3]), "time,value\n1\n2\n3\n"):
        assert "the limit is 5 cells" in data.refusal(file)
    monkeypatch.setattr(content, "MOST_BYTES", 5)
    assert "may hold at most" in data.refusal(lines(1))
