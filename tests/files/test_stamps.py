import random
from datetime import UTC, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from baton.graph.times import HOUR, SECOND, format_time, parse_time, to_datetime
from baton.graph.types import TEXT

NEW_YORK = ZoneInfo("America/New_York")


def file_of(*stamps):
    return "time;value\n" + "".join(f"{stamp};{row}\n" for row, stamp in enumerate(stamps))


def times_of(data, *stamps, **options):
    return [time for time, _ in data.ticks(file_of(*stamps), file_order=True, **options)]


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2024-03-01", "2024-03-01T00:00:00Z"),
        ("2018/10/15", "2018-10-15T00:00:00Z"),
        ("2024-3-1 9:05", "2024-03-01T09:05:00Z"),
        ("2024-03-01 14:30:00 UTC", "2024-03-01T14:30:00Z"),
        ("2024-03-01t14:30:00z", "2024-03-01T14:30:00Z"),
        ("2024-03-01T14:30:00+05:30", "2024-03-01T09:00:00Z"),
        ("2024-03-01 14:30:00-08", "2024-03-01T22:30:00Z"),
        ("2024-03-01T14:30:00.123456789Z", "2024-03-01T14:30:00.123456Z"),
        ("20240301T143000Z", "2024-03-01T14:30:00Z"),
        ("0", "1970-01-01T00:00:00Z"),
        ("-1.5", "1969-12-31T23:59:58.500000Z"),
        ("1709303400.000001", "2024-03-01T14:30:00.000001Z"),
        ("1.7093034e9", "2024-03-01T14:30:00Z"),
        ("31/01/2024 14:30", "2024-01-31T14:30:00Z"),
        ("1/31/2024 2:30:00 PM", "2024-01-31T14:30:00Z"),
        ("01/01/2024", "2024-01-01T00:00:00Z"),
        ("01.03.2024", "2024-03-01T00:00:00Z"),
        ("1 Mar 2024", "2024-03-01T00:00:00Z"),
        ("01.03.24 9:05", "2024-03-01T09:05:00Z"),
        ("1/31/24 12:05 am", "2024-01-31T00:05:00Z"),
        ("01-Sept-24", "2024-09-01T00:00:00Z"),
        ("March 1, 2024, 2:30 PM", "2024-03-01T14:30:00Z"),
        ("Fri, 01 Mar 2024 14:30:00 GMT", "2024-03-01T14:30:00Z"),
        ("13/03/2024 15:30:00 +0100", "2024-03-13T14:30:00Z"),
        ("2024-03-01 15:30:00 +0100 UTC", "2024-03-01T14:30:00Z"),
        ("20240301", "2024-03-01T00:00:00Z"),
        ("202403011430", "2024-03-01T14:30:00Z"),
        ("20240301143000", "2024-03-01T14:30:00Z"),
        ("20240301143000250", "2024-03-01T14:30:00.250000Z"),
        ("18991230", "1899-12-30T00:00:00Z"),
        ("1709303400,25", "2024-03-01T14:30:00.250000Z"),
        ("1709303400250", "2024-03-01T14:30:00.250000Z"),
        ("1709303400000001", "2024-03-01T14:30:00.000001Z"),
        ("1709303400000001999", "2024-03-01T14:30:00.000001Z"),
    ],
)
def test_spellings(data, stamp, time):
    assert times_of(data, stamp) == [time]


@pytest.mark.parametrize(
    ("stamp", "layout"),
    [
        ("1709303400000", "milliseconds"),
        ("1709303400000000", "microseconds"),
        ("1709303400000000000", "nanoseconds"),
        ("03/01/24 14:30:00.000", "%m/%d/%y %H:%M:%S.%f"),
        ("01/03/2024 15:30 +0100", "%d/%m/%Y %H:%M %z"),
        ("202403011430", "%Y%m%d%H%M"),
        ("01/03/2024 14:30", "day-first"),
        ("3/1/24 2:30 PM", "month-first"),
        ("24/03/01 14:30", "year-first"),
        ("45352.6041666667", "spreadsheet"),
    ],
)
def test_a_format_can_be_given(data, stamp, layout):
    assert times_of(data, stamp, time_format=layout) == ["2024-03-01T14:30:00Z"]


@pytest.mark.parametrize("layout", ["%Q", "%", "%H", "%Y %Z", "ms"])
def test_a_useless_format_is_refused(data, layout):
    assert data.refusal(file_of("2024-03-01"), time_format=layout).startswith("data.csv:2: ")


@pytest.mark.parametrize(
    ("stamp", "advice"),
    [
        (
            "01/02/2024",
            "the day or the month first; add --time-format day-first or --time-format month-first",
        ),
        ("45352.5", "a spreadsheet's day numbers"),
        ("2024", "could be years or seconds since 1970; add --time-format %Y or"),
        ("24-03-01", "--time-format day-first or --time-format year-first"),
        ("31/02/24", "--time-format day-first or"),
        ("1/31/2024 13:00 PM", "is not a time stamp"),
        ("31.02.24", "is not a time stamp"),
        ("2024-03-01+02:00", "is not a time stamp"),
        ("2024-03-01T23:59:60", "is not a time stamp"),
        ("0001-01-01", "out of range"),
    ],
)
def test_an_unclear_stamp_is_not_guessed(data, stamp, advice):
    refusal = data.refusal(file_of(stamp), zone=NEW_YORK)
    assert refusal.startswith("data.csv:2: ")
    assert advice in refusal


def test_one_row_settles_day_and_month_for_the_file(data):
    assert times_of(data, "01/02/2024", "13/02/2024") == ["2024-02-01T00:00:00Z", "2024-02-13T00:00:00Z"]
    assert "day-first" in data.notes


@pytest.mark.parametrize(
    ("stamps", "layout", "second"),
    [
        ("202403 202404", "%Y%m", "2024-04-01T00"),
        ("240301 240302", "%y%m%d", "2024-03-02T00"),
        ("12032024 13032024", "%d%m%Y", "2024-03-13T00"),
        ("03122024 03132024", "%m%d%Y", "2024-03-13T00"),
        ("2024030100 2024030101", "%Y%m%d%H", "2024-03-01T01"),
        ("24.03.01 24.03.02", "year-first", "2024-03-02T00"),
        ("24-Mar-01 24-Mar-02", "year-first", "2024-03-02T00"),
        ("03.12.2024 03.13.2024", "month-first", "2024-03-13T00"),
    ],
)
def test_the_flag_that_a_refusal_names_reads_the_file(data, stamps, layout, second):
    assert f"--time-format {layout}" in data.refusal(file_of(*stamps.split()), skip_bad_rows=True)
    assert times_of(data, *stamps.split(), time_format=layout)[1].startswith(second)


@pytest.mark.parametrize("stamps", ["12/03/24 13/03/24", "12.03.24 13.03.24", "12-Mar-24 13-Mar-24"])
def test_the_part_that_moves_daily_is_not_the_year(data, stamps):
    assert times_of(data, *stamps.split()) == ["2024-03-12T00:00:00Z", "2024-03-13T00:00:00Z"]


@pytest.mark.parametrize("name", ["time_ms", "Time (ms)", "millis"])
def test_a_header_may_name_the_unit(data, name):
    assert data.ticks(f"{name},value\n250,1\n") == [("1970-01-01T00:00:00.250000Z", 1)]


def test_clock_readings_beside_dates_are_never_seconds_since_1970(data):
    content = "date,time,value\n20240301,0930,1\n"
    assert "'20240301 0930' is not a time stamp" in data.refusal(content)
    assert data.ticks(content, time_format="%Y%m%d %H%M") == [("2024-03-01T09:30:00Z", 1)]


def test_a_spreadsheet_may_leave_out_midnight(data):
    assert times_of(data, "13/02/2024", "13/02/2024 6:00") == ["2024-02-13T00:00:00Z", "2024-02-13T06:00:00Z"]


@pytest.mark.parametrize(("stamp", "layout"), [("2024", "%Y"), ("2024-01", "%Y-%m")])
def test_a_year_or_a_month_is_its_first_instant(data, stamp, layout):
    assert times_of(data, stamp, time_format=layout) == ["2024-01-01T00:00:00Z"]


def test_clock_readings_beside_repeated_dates_are_their_times(data):
    ticks = data.ticks("Datum;Uhrzeit;Wert\n01.03.2024;10:00;1,5\n01.03.2024;10:05;2\n")
    assert ticks == [("2024-03-01T10:00:00Z", 1.5), ("2024-03-01T10:05:00Z", 2)]
    assert data.values("Date,sunrise\n2024-03-01,6:58\n2024-03-02,6:56\n", of=TEXT) == ["6:58", "6:56"]


def test_seconds_among_milliseconds_are_a_bad_row(data):
    refusal = data.refusal(file_of(1709303400000, 1709303401, 1709303402000))
    assert refusal.startswith("data.csv:3: the time stamp is too small for milliseconds")


def test_the_zone_applies_only_to_stamps_without_one(data):
    stamps = ["2024-07-01 12:00", "2024-07-01T12:00Z", "2024-07-01 12:00-01:00", "2024-07-01"]
    assert [time[11:16] for time in times_of(data, *stamps, zone=NEW_YORK)] == [
        "16:00",
        "12:00",
        "13:00",
        "04:00",
    ]
    assert times_of(data, "60", zone=NEW_YORK) == ["1970-01-01T00:01:00Z"]


def test_a_time_that_the_clocks_skipped_is_a_bad_row(data):
    refusal = data.refusal(file_of("2024-03-10 01:30", "2024-03-10 02:30"), zone=NEW_YORK)
    assert refusal.startswith("data.csv:3: 2024-03-10 02:30:00 never happened in America/New_York")


@pytest.mark.parametrize(
    ("local", "utc"),
    [
        ("00:30 01:00 01:30 01:00 01:30 02:00", "04:30 05:00 05:30 06:00 06:30 07:00"),
        ("02:00 01:30 01:00 01:30 01:00 00:30", "07:00 06:30 06:00 05:30 05:00 04:30"),
        ("00:00 01:00 01:00 02:00", "04:00 05:00 06:00 07:00"),
        ("01:00 01:30 02:00", "05:00 05:30 07:00"),
    ],
)
def test_a_repeated_hour_follows_the_order_of_the_rows(data, local, utc):
    times = times_of(data, *(f"2024-11-03 {clock}" for clock in local.split()), zone=NEW_YORK)
    assert [time[11:16] for time in times] == utc.split()
    assert "came twice" in data.notes


@pytest.mark.parametrize("name", ["Europe/Dublin", "America/Sao_Paulo", "Australia/Lord_Howe"])
def test_a_year_of_local_readings_gives_back_its_instants(data, name):
    zone, start = ZoneInfo(name), parse_time("2017-01-01")
    instants = range(start, start + 365 * 24 * HOUR, HOUR // 4)
    stamps = [to_datetime(instant).astimezone(zone).replace(tzinfo=None) for instant in instants]
    assert times_of(data, *stamps, zone=zone) == list(map(format_time, instants))


@pytest.mark.parametrize("seed", range(20))
def test_iso_stamps_are_read_as_the_fleet_reads_them(data, seed):
    rng = random.Random(seed)

    def style():
        zone = rng.choice([None, UTC, timezone(timedelta(minutes=rng.randrange(-700, 700)))])
        return zone, rng.choice("T "), rng.choice(["auto", "minutes", "seconds", "milliseconds"])

    usual, stamps = style(), []
    for _ in range(200):
        zone, gap, precision = usual if rng.random() < 0.8 else style()
        moment = to_datetime(rng.randrange(-(10**10) * SECOND, 10**11 * SECOND)).replace(tzinfo=zone)
        stamps.append(moment.isoformat(gap, precision).replace("+00:00", "Z"))
    assert times_of(data, *stamps) == [format_time(parse_time(stamp)) for stamp in stamps]
