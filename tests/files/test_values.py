"""Cells give the values that a fleet reads from the same text, and so do the messages made of them."""

import json
import random

import polars as pl
import pytest

from baton.graph.types import BOOL, INT, JSON, NUMBER, TEXT, TIME
from baton.graph.values import UnreadableError, read_value
from baton.sdk.files.cells import read_cells
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import read_messages

ODD_CELLS = """
-0 -0.0 007 +1 1.0 1.50 .5 5. 1e5 1e00005 1e-400 1e400 1e16 1_000 0x10 inf Infinity ١٢ true TRUE false
9007199254740993 9007199254740994.0 9223372036854775807 9223372036854775808 -9223372036854775808
2.2250738585072011e-308 0.00001 2024-03-01 2024-03-01T00:00:00+01:00
"""


def random_cells(seed):
    rng = random.Random(seed)
    makers = [
        lambda: "".join(rng.choices("0123456789" * 2 + "+-.eE", k=rng.randrange(1, 24))),
        lambda: repr(rng.uniform(-1, 1) * 10 ** rng.randrange(-20, 20)),
        lambda: f"{rng.random():.30f}",
        lambda: str(rng.randrange(-(2**64), 2**64) >> rng.randrange(64)),
    ]
    return ODD_CELLS.split() + [rng.choice(makers)() for _ in range(1000)]


def on_the_fleet(raw, of):
    try:
        return repr(read_value(raw, of))
    except UnreadableError:
        return "unreadable"


def file_of(*cells):
    return "time;value\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells))


def messages_of(data, content, columns=(), **options):
    return [json.loads(body) for body in read_messages(data.write(content), ReadOptions(**options), columns)]


@pytest.mark.parametrize("of", [NUMBER, INT, BOOL, TEXT, TIME], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_casts_agree_with_the_fleet(of, seed):
    cells = random_cells(seed)
    values, faults = read_cells(pl.Series(cells), of)
    read = ["unreadable" if fault else repr(value) for value, fault in zip(values, faults, strict=True)]
    assert read == [on_the_fleet(cell, of) for cell in cells]


@pytest.mark.parametrize("seed", range(3))
def test_a_message_loses_nothing_of_its_cell(data, seed):
    cells = random_cells(seed)
    sent = [message["value"] for message in messages_of(data, file_of(*cells), [Column(None, TEXT)])]
    for of in (NUMBER, INT, BOOL, TEXT, TIME):
        assert [on_the_fleet(raw, of) for raw in sent] == [on_the_fleet(cell, of) for cell in cells]


@pytest.mark.parametrize("of", [NUMBER, INT, BOOL, TEXT, TIME, JSON], ids=str)
def test_empty_and_nan_cells_are_no_tick(data, of):
    assert data.values(file_of("", "NaN", " nan ", '""'), of=of) == [None] * 4


def test_a_json_cell_that_is_not_json_is_text(data):
    cells = ['"{""a"": [1]}"', "1.5", "false", "null", "007", "warm"]
    assert data.values(file_of(*cells), of=JSON) == [{"a": [1]}, 1.5, False, None, "007", "warm"]


@pytest.mark.parametrize("depth", [40, 20_000])
def test_json_nested_too_deeply_is_a_bad_row(data, depth):
    assert data.refusal(file_of("[" * depth + "]" * depth), of=JSON).startswith("data.csv:2: ")


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (file_of("12,5", "1.234,5", "1\u00a0234", "1.234", "-3", ""), [12.5, 1234.5, 1234, 1234, -3, None]),
        (file_of("91,958"), [91.958]),
        (file_of("91.958"), [91.958]),
        (file_of("1,234.5", "1,234", "1'000.5"), [1234.5, 1234, 1000.5]),
        ("time;value;price\n0;1.234;2,5\n", [1234]),
        ("time;value;price\n0;1,234;2.5\n", [1234]),
        ("time;value;price\n0;1.5;2,5\n", [1.5]),
        ("time;value;host\n0;1.234;192.168.100.200\n", [1.234]),
        ("time\tvalue\n0\t0,125\n1\t1,125\n", [0.125, 1.125]),
        ('time,value\n0,"2,5"\n', [2.5]),
        ('time,value,tags\n0,1.234,"1,2"\n', [1.234]),
    ],
)
def test_the_file_shows_its_decimal_mark(data, content, values):
    assert data.values(content) == values


@pytest.mark.parametrize("content", ["time\tvalue\n0\t1,234\n", "time;value\n0;1,234\n1;1.5\n"])
def test_a_comma_that_could_be_either_takes_a_flag(data, content):
    assert "--decimal-comma reads numbers like 1.234,5 and --decimal-point" in data.refusal(content)
    assert data.values(content, decimal_comma=True)[0] == 1.234
    assert data.values(content, decimal_comma=False)[0] == 1234


@pytest.mark.parametrize(
    "content",
    [
        file_of("1.234", "987"),
        file_of("1,234", "987"),
        file_of("1.234", "2,5"),
        file_of("1.234", "2,345"),
        'time,value\n0,1.234\n1,"2,5"\n',
    ],
)
def test_a_thousand_is_not_guessed_or_skipped(data, content):
    refusal = data.refusal(content, skip_bad_rows=True)
    assert refusal.startswith("data.csv:2: ")
    assert "could be 1234 or 1.234; --decimal-comma" in refusal
    with pytest.raises(DataError, match="could be 1234"):
        messages_of(data, content)
    firsts = {data.values(content, decimal_comma=comma, skip_bad_rows=True)[0] for comma in (True, False)}
    assert firsts == {1234, 1.234}


def test_push_reads_the_default_column_as_run_does_before_any_feed_exists(data):
    assert [message["value"] for message in messages_of(data, file_of("1 234", "987"))] == [1234, 987]


def test_only_numbers_lose_their_commas(data):
    content = "time;value;code;host;rate\n0;1,5;1,50;192.168.100.200;2,5\n"
    assert data.values(content, field="code", of=TEXT, decimal_comma=True) == ["1,50"]
    (message,) = messages_of(data, content, [Column(None, NUMBER), Column("code", TEXT)])
    assert list(message.values())[1:] == [1.5, "1,50", "192.168.100.200", 2.5]
    assert messages_of(data, "time,value,phone\n0,1,555 123 456\n")[0]["phone"] == "555 123 456"


def test_the_field_time_is_the_stamp_as_it_is_in_a_message(data):
    content = "Date,value\n1970/01/02,1\nsoon,2\n"
    assert data.values(content, field="time", of=TIME, skip_bad_rows=True) == [86_400_000_000]


def test_a_message_holds_the_time_and_every_other_column(data):
    content = "Date,n,code,note\n2024/03/02,1.5,007,\n2024/03/01,2,true,NaN\n"
    assert messages_of(data, content) == [
        {"time": "2024-03-01T00:00:00Z", "n": 2, "code": True, "note": None},
        {"time": "2024-03-02T00:00:00Z", "n": 1.5, "code": "007", "note": None},
    ]


def test_a_lone_column_is_also_sent_as_value(data):
    assert messages_of(data, "time,heat\n0,3\n") == [{"time": "1970-01-01T00:00:00Z", "heat": 3, "value": 3}]


def test_messages_are_checked_as_rows_are(data):
    content = file_of(1, "oops", 2.5)
    with pytest.raises(DataError, match=r"data\.csv:3: "):
        messages_of(data, content)
    assert [message["value"] for message in messages_of(data, content, skip_bad_rows=True)] == [1, 2.5]
    assert len(messages_of(data, content, [Column(None, TEXT)])) == 3
    assert len(messages_of(data, content, [Column(None, INT)], skip_bad_rows=True)) == 1
