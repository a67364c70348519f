"""One series, written in the forms that people save it in."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

STAMPS = [
    lambda time: time.strftime("%Y-%m-%d %H:%M:%S"),
    lambda time: time.astimezone(ZoneInfo("America/New_York")).isoformat(),
    lambda time: time.isoformat(timespec="milliseconds"),
    lambda time: time.strftime("%Y/%m/%d %H:%M:%S"),
    lambda time: time.strftime("%d/%m/%Y %H:%M:%S"),
    lambda time: time.strftime("%-m/%-d/%Y %-I:%M:%S %p"),
    lambda time: time.strftime("%d.%m.%y %H:%M:%S"),
    lambda time: time.strftime("%a, %d %b %Y %H:%M:%S GMT"),
    lambda time: time.strftime("%B %-d, %Y %H:%M:%S"),
    lambda time: time.strftime("%Y%m%d%H%M%S"),
    *(lambda time, scale=scale: int(time.timestamp()) * scale for scale in (1, 10**3, 10**6, 10**9)),
]


def make_series(rng, length):
    """Rows of time, price, count and code. The first is on a 13th, which tells the day from the month."""
    time, rows = datetime(2024, 2, 13, tzinfo=UTC), []
    for _ in range(length):
        price = None if rng.random() < 0.1 else round(rng.uniform(-50, 5000), rng.randrange(4))
        rows.append((time, price, rng.randrange(-5, 2**60), rng.choice(["007", "a;b", 'é "q"', "1,5", None])))
        time += timedelta(seconds=rng.randrange(1, 10**6))
    rows[0] = (rows[0][0], 1.25, *rows[0][2:])
    return rows


def clean(rows):
    text = io.StringIO()
    stamped = [(time.strftime("%Y-%m-%dT%H:%M:%SZ"), *rest) for time, *rest in rows]
    csv.writer(text, lineterminator="\n").writerows([("time", "price", "count", "code"), *stamped])
    return text.getvalue().encode()


def any_form(rng, rows, writers=None):
    names = [rng.choice(["time", "Date", "TIMESTAMP", "", "Zeit"]), "price", "count", "code"]
    names = list(map(rng.choice([str, str.upper, str.title]), names))
    rows = rows[:: rng.choice([1, -1])]
    order = rng.choice(
        [[0, 1, 2, 3], [0, 3, 2, 1], [1, 2, 3, 0] if names[0].lower() == "time" else [0, 2, 1, 3]]
    )
    return rng.choice(writers or [as_csv, as_csv, as_json_lines, as_parquet])(rng, names, rows, order)


def as_csv(rng, names, rows, order):
    separator, stamp = rng.choice(",;\t|"), rng.choice(STAMPS)
    mark = rng.choice(",.") if separator != "," else "."
    grouping = rng.choice(["", "", " ", "." if mark == "," else ","])

    def number(value):
        return None if value is None else f"{value:_}".translate({46: mark, 95: grouping})

    lines = [names, *([stamp(time), number(price), *rest] for time, price, *rest in rows)]
    lines = [[line[index] for index in order] for line in lines]
    for _ in range(rng.randrange(3)):
        lines.insert(rng.randrange(1, len(lines) + 1), rng.choice([[], [""] * 4]))
    title = rng.choice(
        [[], [["Prices, by day"], []], [["Export", "", "", ""], ["Site", "North"], ["Rows", 7]]]
    )
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerows(title + lines)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))


def as_json_lines(rng, names, rows, order):
    stamp, nothing = rng.choice(STAMPS), rng.choice([None, float("nan")])
    lines = []
    for time, *rest in rows:
        cells = [stamp(time), *(nothing if cell is None else cell for cell in rest)]
        kept = (index for index in order if cells[index] is not None or rng.random() < 0.7)
        lines.append(json.dumps({names[index]: cells[index] for index in kept}))
    return rng.choice(["\n", "\r\n", "\n\n"]).join(lines).encode(rng.choice(["utf-8", "utf-8-sig"]))


def as_parquet(rng, names, rows, order):
    times, prices, counts, codes = zip(*rows, strict=True)
    instants = pl.Series(times).dt.cast_time_unit(rng.choice(["ms", "us", "ns"]))
    stamp = rng.choice(STAMPS)
    zoned = [instants.dt.replace_time_zone(None), instants.dt.convert_time_zone("Asia/Kolkata")]
    columns = [
        rng.choice([*zoned, pl.Series([*map(stamp, times)])]),
        pl.Series(prices, dtype=pl.Float64).cast(rng.choice([pl.Float64, pl.Float32, pl.String])),
        pl.Series(counts),
        pl.Series(codes, dtype=pl.String).cast(rng.choice([pl.String, pl.Categorical, pl.Binary])),
    ]
    file = io.BytesIO()
    pl.DataFrame({names[index] or "__index_level_0__": columns[index] for index in order}).write_parquet(file)
    return file.getvalue()
