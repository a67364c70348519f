"""Running on lists and frames gives what `baton run` gives."""

import json
import math
import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from baton import Graph
from baton.cli.run import run
from baton.sdk.errors import InvalidInputError
from baton.sdk.files.options import DataError
from baton.sdk.runnable import RunWarning

DAYS = [datetime(2024, 3, day) for day in (1, 2, 3)]
UTC_DAYS = [day.replace(tzinfo=UTC) for day in DAYS]
VALUES = [1.5, None, 3.0]
BERLIN = ZoneInfo("Europe/Berlin")


def echo(**settings):
    g = Graph("echo")
    g.output(g.feed("x", **settings))
    return g


@pytest.mark.parametrize(
    "data",
    [
        list(zip(DAYS, VALUES, strict=True)),
        [(day.astimezone(BERLIN), value) for day, value in zip(UTC_DAYS, VALUES, strict=True)],
        [(date(2024, 3, 1), "1.5"), ("2024-03-02", ""), (np.datetime64("2024-03-03", "ns"), np.int8(3))],
        [(day.timestamp(), value) for day, value in zip(UTC_DAYS, VALUES, strict=True)],
        [{"time": DAYS[0], "value": 1.5, "other": 0}, {"time": DAYS[1]}, {"time": DAYS[2], "value": 3}],
        (DAYS, VALUES),
        (pd.DatetimeIndex(UTC_DAYS), np.array(VALUES, float)),
        pl.DataFrame({"price": [1.5, math.nan, 3], "Date": [day.date() for day in DAYS]}),
        pl.LazyFrame({"when": ["2024-03-01", "2024-03-02", "2024-03-03"], "price": VALUES}),
        pl.DataFrame({"at": pl.Series(UTC_DAYS).dt.convert_time_zone("Asia/Tokyo"), "price": VALUES}),
        pd.Series(VALUES, pd.DatetimeIndex(DAYS).as_unit("ns")),
        pd.Series(VALUES, pd.DatetimeIndex(UTC_DAYS, name="Day").tz_convert(BERLIN), dtype="Float64"),
        pd.Series(VALUES, pd.period_range("2024-03-01", periods=3)),
        pd.DataFrame({"timestamp": DAYS, "price": VALUES}),
        pd.DataFrame({"ts": pd.DatetimeIndex(UTC_DAYS).tz_convert(BERLIN), "price": VALUES}),
        pd.DataFrame({"price": VALUES}, ["2024-03-01", "2024-03-02", "2024-03-03"]),
    ],
)
def test_every_form_of_times_and_values_gives_the_same(data):
    assert [(each.time, each.seq, each.value) for each in echo().run(data)] == [
        (UTC_DAYS[0], 1, 1.5),
        (UTC_DAYS[2], 2, 3.0),
    ]


@pytest.mark.parametrize(
    "form", [list, tuple, iter, pl.Series, pd.Series, lambda values: np.array(values, float)]
)
def test_values_alone(form):
    assert echo().run(form(VALUES)).values() == [1.5, 3.0]
    assert echo().run(form([])).values() == []


@pytest.mark.parametrize(
    ("settings", "data", "values"),
    [
        ({"of": "int"}, [2**63 - 1, 2.0], [2**63 - 1, 2]),
        ({"of": "int"}, pd.Series([2**60 + 1, None], dtype="Int64"), [2**60 + 1]),
        ({"of": "bool"}, pl.Series([0, 1]), [False, True]),
        ({"of": "text"}, pd.Series(["NaN", None, ""]), ["NaN", ""]),
        ({"of": "time"}, pl.Series(DAYS[:1]), ["2024-03-01T00:00:00Z"]),
        ({"of": "json"}, ["1", 0, [False]], ["1", 0, [False]]),
        ({"field": "a.b"}, [{"a": {"b": 1}}, {"a": {}}], [1]),
        ({"field": "close"}, pl.DataFrame({"Open": [1], "Close": [2]}), [2]),
        ({"of": "json", "field": "."}, [{"a": 1}], [{"a": 1, "time": "1970-01-01T00:00:00Z"}]),
    ],
)
def test_a_feed_reads_its_type_and_field(settings, data, values):
    assert echo(**settings).run(data).values() == values


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([1, "soon"], {}, "x: row 1: 'soon' is not a number"),
        ([1.0, math.inf], {}, "x: row 1: inf is not a number"),
        ([1, 10**400], {}, "x: row 1: 1000"),
        ([True], {}, "row 0: True is not a number"),
        ([object()], {}, "cannot be a tick"),
        (pl.DataFrame({"price": ["1", "1,5"]}), {}, "column 'price', row 1: '1,5'"),
        (pl.DataFrame({"a": [1], "b": [2]}), {}, "give the feed a field=; the columns are a and b"),
        (pl.DataFrame({"time": [DAYS[0], None], "a": [1, 2]}), {}, "row 1: the time is missing"),
        (pl.DataFrame({"a": DAYS, "b": DAYS, "value": VALUES}), {}, "give time_column="),
        ([(45352, 1)], {}, "add time_format='spreadsheet'"),
        ([(DAYS[0], 1), 2], {}, r"row 1 is not a \(time, value\) pair"),
        ((DAYS, [1]), {}, "x: there are 3 times and 1 values"),
        ("prices.csv", {}, "prices.csv: No such file"),
        ({"y": [1]}, {}, "there is no feed or subject 'y'"),
        (None, {}, "the feed 'x' has no data; give it as"),
        ([1], {"zone": "Berlin"}, "zone='Berlin'"),
        ([1], {"start": "2024-03-02", "until": "2024-03-01"}, "is after until="),
    ],
)
def test_bad_data_is_refused_with_its_place(data, options, cause):
    with pytest.raises(DataError, match=cause) as caught:
        echo().run(data, **options)
    assert "--" not in str(caught.value)


def test_times_are_not_made_up_where_they_matter():
    g = Graph("timed")
    g.output(g.rolling(g.feed("x"), over=timedelta(minutes=2), id="recent").sum)
    with pytest.raises(DataError, match="x has no times, which the node 'recent' needs"):
        g.run([1, 2, 3])
    (only,) = g.run([1, 2, 3], every="1m", start=DAYS[0])
    assert (only.time, only.value) == (UTC_DAYS[0] + timedelta(minutes=2), 5)


@pytest.mark.parametrize(
    "timed", [lambda g, x: g.rate(x), lambda g, x: x.time, lambda g, x: [x > 0, g.during()]]
)
def test_a_rate_a_stamp_and_a_schedule_need_times_too(timed):
    g = Graph("timed")
    g.output(timed(g, g.feed("x")))
    with pytest.raises(DataError, match="x has no times"):
        g.run([1, 2])


def test_a_zone_is_for_times_that_name_none():
    (first,) = echo().run(pl.DataFrame({"time": DAYS[:1], "value": [1]}), zone="Europe/Berlin")
    assert first.time == DAYS[0].replace(tzinfo=BERLIN)


def test_rows_before_emit_from_only_warm_up():
    g = Graph("warm")
    g.output(g.rolling(g.feed("x"), n=2).sum)
    results = g.run(list(zip(DAYS, [1, 2, 4], strict=True)), emit_from=DAYS[2])
    assert [(each.seq, each.value) for each in results] == [(1, 6)]


def test_outputs_as_frames():
    g = Graph("two", each="host")
    x = g.feed("x")
    g.output({"time": x, "big": g.gate(x, x > 1)}, id="fields")
    g.output(x, when=x > 5, id="never")
    results = g.run(pd.DataFrame({"host": [7, 8], "cpu": [1.0, 2.0]}, DAYS[:2]))
    columns = {"key": ["7", "8"], "value.time": [1.0, 2.0], "big": [None, 2.0]}
    assert results.to_polars("fields").to_dict(as_series=False) == {"time": UTC_DAYS[:2], **columns}
    expected = pd.DataFrame(columns, pd.DatetimeIndex(UTC_DAYS[:2], name="time"))
    pd.testing.assert_frame_equal(results.to_pandas("fields"), expected)
    assert (results.to_polars("never").shape, results[1].key) == ((0, 3), "8")
    with pytest.raises(InvalidInputError, match="name one of the outputs fields and never"):
        results.values()


def mixed(each):
    g = Graph("mixed", trigger="any", each=each)
    a, b = g.feed("a", max_age="20s"), g.feed("b", of="int")
    g.output(g.rolling(a, over="30s").mean / b, id="ratio")
    g.output(g.alert(warn=a > 0.5, for_="5s"), id="level")
    return g, a, b


@pytest.mark.parametrize("each", [None, "host"])
def test_lists_and_single_ticks_give_what_baton_run_gives(tmp_path, each):
    chance, (g, a, b) = random.Random(1), mixed(each)

    def rows(value):
        times = chance.sample(range(1_700_000_000, 1_700_001_000), 150)
        return [{"time": time, "host": chance.choice("pq"), "value": value()} for time in times]

    data = {"a": rows(lambda: chance.choice([None, chance.random()])), "b": rows(lambda: chance.randrange(4))}
    for name, given in data.items():
        pl.DataFrame(given).write_csv(tmp_path / name)
    (tmp_path / "program").write_text(g.to_yaml())
    flags = [f"--input={name}={tmp_path / name}" for name in data]
    printed = CliRunner().invoke(run, [str(tmp_path / "program"), *flags])
    expected = [json.loads(line) for line in printed.stdout.splitlines()]
    assert len(expected) > 50

    def comparable(outputs):
        return [(o.output, o.seq, o.cycle, o.time.isoformat()[:19], o.value, o.key) for o in outputs]

    with pytest.warns(RunWarning) as warned:
        results = g.run({a: data["a"], b: pd.DataFrame(data["b"])})
    assert comparable(results) == [
        (o["output"], o["seq"], o["cycle"], o["time"][:19], o["value"], o.get("key")) for o in expected
    ]
    assert all(any(words in str(each.message) for each in warned) for words in ("sorted", "division by zero"))

    live, outputs = g.start(), []
    ticks = sorted((row["time"], name, row) for name in data for row in data[name])
    for time, name, row in ticks:
        outputs += live.tick(time, {name: row["value"]}, each and row["host"])
        live = g.start(live.save())
    assert comparable([*outputs, *live.advance(time)]) == comparable(results)


def passing(each=None, **settings):
    g = Graph("passing", each=each)
    g.output(x := g.feed("a.b", **settings))
    return g, x


def test_a_masked_value_is_no_tick():
    assert passing()[0].run(np.ma.array([1.0, 2.0, 3.0], mask=[0, 1, 0])).values() == [1, 3]


@pytest.mark.parametrize(
    "values",
    [[1, "a", 2.5], [1, True], [[1], ["a"]], [[{"a": 1}], [{"b": 2}]], [[1], 2], [[1], [2, 3]]],
    ids=str,
)
def test_a_frame_has_json_as_it_was_emitted(values):
    assert repr(passing(of="json")[0].run(values).to_polars()["value"].to_list()) == repr(values)


def test_a_single_tick_names_its_feed_as_a_run_does():
    g, x = passing(each="host")
    live = g.start()
    assert [live.tick(0, {feed: 1}, "h")[0].seq for feed in (x, "a_b", "a.b")] == [1, 2, 3]
    for slip, cause in [
        (lambda: live.tick(0, {x: 1}), "needs a key="),
        (lambda: live.tick(0, 1, "h"), "give the values by feed"),
        (lambda: g.start({"state": 1}), "what save"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            slip()
    assert passing(each="host", window=2)[0].start(live.save()).tick(1, {x: 2}, "h")[0].seq == 4
