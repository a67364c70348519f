"""Files as people save them, and the lines that faults are given."""

import csv
import io
import random

import pytest

from baton.graph.types import NUMBER, TEXT
from baton.sdk.files.options import Column, DataError, ReadOptions
from baton.sdk.files.rows import read_rows

CLEAN = "time,value\n2024-03-01,1.5\n2024-03-02,2\n"
TICKS = [("2024-03-01T00:00:00Z", 1.5), ("2024-03-02T00:00:00Z", 2.0)]
SAME_AS_CLEAN = {
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"time","value"\n"2024-03-01","1.5"\n"2024-03-02","2"\n',
    "spaces before quotes": '"time", "value"\n"2024-03-01", "1.5"\n"2024-03-02", "2"\n',
    "capitals": CLEAN.upper(),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "title": "Boiler report, March\n\n" + CLEAN,
    "export details": "Date,2024-04-01\nSite;North\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comment": "# boiler\nds,y\n2024-03-01,1.5\n2024-03-02,2\n",
    "time last": "value,Timestamp\n1.5,2024-03-01\n2,2024-03-02\n",
    "index column": ",date,heat\n0,2024-03-01,1.5\n1,2024-03-02,2\n",
    "unnamed time column": ",heat\n2024-03-01,1.5\n2024-03-02,2\n",
    "date and time apart": "Date,Time,heat\n2024-03-01,00:00,1.5\n2024-03-02,0:00:00,2\n",
    "rubbish in an unused column": 'time,value,pipe\n2024-03-01,1.5,5" wide\n2024-03-02,2,inf\n',
    "title, no usual name": "Boiler report, March;;\nSite;North\n\nDatum;Wert\n1.3.2024;1,5\n2.3.2024;2\n",
    "title, and no name at all": "Boiler report,\n,heat\n2024-03-01,1.5\n2024-03-02,2\n",
    "title that starts with a date": "2024-03-01 export\n" + CLEAN,
    "detail named time": "Time,UTC\n" + CLEAN,
    "comma in a name": "time;heat, outside\n2024-03-01;1,5\n2024-03-02;2\n",
    "unnamed time column last": "heat,\n1.5,2024-03-01\n2,2024-03-02\n",
    "unnamed epochs second": "value,when\n1.5,1709251200000\n2,1709337600000\n",
    "day and time apart": "Day,Time,heat\n2024-03-01,00:00,1.5\n2024-03-02,0:00:00,2\n",
    "title like a row": "2024,Berlin\n" + CLEAN,
    "title that is a date, padded": "2024-04-01,\n" + CLEAN,
    "table of details": "Date,Site,Author\n2024-04-01,North,7\n\n" + CLEAN,
    "header as a remark": "Boiler, March\n# " + CLEAN,
    "column named #": "#,time,value\n1,2024-03-01,1.5\n2,2024-03-02,2\n",
    "cells that start with #": "tag,time,value\n#1,2024-03-01,1.5\n#2,2024-03-02,2\n",
    "short rows": "time,value,note\n2024-03-01,1.5\n2024-03-02,2,fine\n",
}


@pytest.mark.parametrize("content", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_reads_as_the_clean_file(data, content):
    assert data.ticks(content) == TICKS


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("soon,1", "'soon' is not a time stamp"),
        (",1", "the time stamp is missing"),
        ("2024,1", "'2024' is not a time stamp"),
        ("2024-02-30,1", "'2024-02-30' is not a time stamp"),
        ("2024-03-03,n/a", "in the column 'value', 'n/a' is not a number"),
        ("2024-03-03,inf", "in the column 'value', 'inf' is not a number"),
        ("2024-03-03,1e999", "in the column 'value', '1e999' is not a number"),
        ("2024-03-03,1,5", "3 cells, but the header has 2"),
        ("2024-03-03,1,,5", "4 cells, but the header has 2"),
        ('2024-03-03,"1"5"0"', "the row cannot be split into cells"),
    ],
)
def test_a_bad_row_is_named_or_skipped(data, row, cause):
    content = f"{CLEAN}\n{row}\n"
    assert data.refusal(content).startswith(f"data.csv:5: {cause}")
    assert data.ticks(content, skip_bad_rows=True) == TICKS
    assert "skipped 1 bad row" in data.notes


def test_lines_count_titles_and_breaks_inside_cells(data):
    content = 'Report\n\ntime,value,note\n2024-03-01,1,"two\nlines"\n2024-03-02,oops,\n'
    assert data.refusal(content).startswith("data.csv:6: ")


def test_many_bad_rows_are_counted_and_few_listed(data):
    lines = data.refusal(CLEAN + "2024-03-03,x\n" * 1200).splitlines()
    assert len(lines) == 6
    assert "1,200 rows cannot be read" in lines[-1]


def test_an_open_quote_is_not_skipped_with_all_that_it_swallows(data):
    content = 'time,value\n2024-03-01,"1\n2024-03-02,2\n2024-03-03,3\n'
    assert data.refusal(content, skip_bad_rows=True) == "data.csv:2: a quote opens here and is not closed"


@pytest.mark.parametrize("content", ["time,value", "time,value\n", "time,value\n\n"])
def test_a_header_alone_is_no_rows(data, content):
    assert data.ticks(content) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "data.csv: the file is empty"),
        (b"PK\x03\x04\x00\x00\x08", "data.csv:1: this is not"),
        (b"time,value,unit\n2024-03-01,1,\xb0C\n", "data.csv:2: this is not UTF-8 text"),
        ("2024-03-01,1\n2024-03-02,2\n", "data.csv:1: this line holds data"),
        ("a,2024-03-01,on\nb,2024-03-02,off\n", "data.csv:1: this line holds data"),
        ("time,value\n2024-03-01,1\ntime,value\n2024-03-02,2\n", "data.csv:3: 'time' is not a time stamp"),
        ("price,value\n10,1\n12,2\n11,3\n", "data.csv:1: no column holds times; if 'price' does"),
        ("time,value,value\n", "data.csv:1: 2 columns are named 'value'"),
        ("time\n2024-03-01\n", "data.csv:1: a file needs a column of time stamps and one of values"),
        ("time,a,b\n", "data.csv:1: there is no column 'value'; give the feed a `field`"),
        ("time" + ",a" * 10_000, "data.csv:1: 10,001 columns; the limit is 10,000"),
    ],
    ids=lambda case: repr(case)[:30],
)
def test_a_file_that_is_no_table_is_refused(data, content, message):
    assert data.refusal(content).startswith(message)


@pytest.mark.parametrize(("name", "cause"), [("absent.csv", "No such file"), (".", "Is a directory")])
def test_a_path_that_is_no_file_is_refused(tmp_path, name, cause):
    with pytest.raises(DataError, match=cause):
        read_rows(tmp_path / name, [Column(None, NUMBER)], ReadOptions())


def test_a_path_is_not_a_pattern(data):
    data.write("time,value\n2024-03-01,9\n")
    data.path = data.path.with_name("d[a]t*.csv")
    assert data.ticks(CLEAN) == TICKS


def test_another_encoding_can_be_named(data):
    assert data.ticks(CLEAN.encode("utf-16"), encoding="utf-16") == TICKS


def test_a_field_names_its_column(data):
    content = "Date,AAPL.Close,close,Close,^.*$\n2024-03-01,1,2,3,4\n"
    for value, field in enumerate(["AAPL.Close", "close", "Close", "^.*$"], 1):
        assert data.values(content, field=field) == [value]
    assert data.values(content, field="aapl.close") == [1]
    assert "the case must match" in data.notes
    refusal = data.refusal(content, field="AAPL.Clse")
    assert refusal.endswith("'Date', 'AAPL.Close', 'close', 'Close' and '^.*$'. Did you mean 'AAPL.Close'?")


def test_the_time_column_can_be_named(data):
    content = "sent,seen,value\n2024-01-01,2024-03-01,1.5\n2024-01-01,2024-03-02,2\n"
    assert data.ticks(content, time_column="seen") == TICKS
    assert "Did you mean 'seen'?" in data.refusal(content, time_column="seem")


def test_rows_are_sorted_with_ties_in_the_order_of_the_file(data):
    content = "time,value\n2024-03-02,1\n2024-03-01,2\n2024-03-02,3\n2024-03-01,4\n"
    assert data.values(content) == [2, 4, 1, 3]
    assert "2 rows out of time order, first at line 3" in data.notes
    assert data.values(content, file_order=True) == [1, 2, 3, 4]


def test_ties_in_a_file_that_runs_newest_first_are_noted(data):
    assert data.values("time,value\n9,1\n5,2\n5,3\n0,4\n") == [4, 2, 3, 1]
    assert "newest first, but rows with one stamp keep their order" in data.notes


def test_a_clean_file_gets_no_note(data):
    data.ticks(CLEAN + "2024-03-02,3\n")
    assert data.notes == ""


@pytest.mark.parametrize("seed", range(40))
def test_any_text_that_a_csv_writer_quotes_comes_back(data, seed):
    rng = random.Random(seed)
    alphabet = rng.choice(['ab,;"é ', 'ab,"\n '])
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(6))) for _ in range(rng.randrange(1, 9))]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=rng.choice([0, csv.QUOTE_ALL]))
    writer.writerows([("time", "value"), *enumerate(texts)])
    assert data.values(file.getvalue(), of=TEXT) == [text.strip() or None for text in texts]
