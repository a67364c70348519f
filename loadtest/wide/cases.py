"""Work that the engine was not tuned to. Ten times the size is ten times the work."""

import random
from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from loadtest.peers.running import random_walk
from loadtest.reference import RARE, Load

_FEED = {"type": "feed", "subject": "prices.s0"}
_FORMS = ("{} * 0.999", "{} + 0.25", "abs({} - 1)", "max({}, 3)", "sqrt(abs({})) * 10")


class Work(NamedTuple):
    programs: list[dict[str, Any]]
    rows: pl.DataFrame  # `time`, `value` and so on; each of the subjects gets them all
    subjects: tuple[str, ...] = ("prices.s0",)
    after_outage: bool = False  # its ticks come while no executor is up


def _rows(count: int) -> pl.DataFrame:
    times, prices = random_walk(count)
    return pl.DataFrame({"time": pl.from_epoch(pl.Series(times), "us"), "value": prices})


def _program(nodes: dict[str, Any], name: str = "it", **keys: Any) -> dict[str, Any]:
    return {"name": name, "clock": "data", "nodes": {"x": _FEED} | nodes} | keys


def _rising(port: str) -> dict[str, Any]:
    return {
        "passes": {"type": "cross", "a": "$x", "b": f"${port}"},
        "out": {"type": "output", "x": f"${port}", "when": "$passes.up"},
    }


def _chain(forms: list[str]) -> dict[str, Any]:
    ids = ["x", *(f"n{number}" for number in range(len(forms)))]
    links = zip(ids, ids[1:], forms, strict=False)
    return {id: {"type": "expr", "expr": form.format(before)} for before, id, form in links} | _rising(
        ids[-1]
    )


def shapes(count: int) -> Work:
    chance = random.Random(0)
    programs = [_program(_chain(chance.choices(_FORMS, k=8)), f"p{number}") for number in range(count)]
    return Work(programs, _rows(500))


def nodes(count: int) -> Work:
    return Work([_program(_chain(random.Random(0).choices(_FORMS, k=count)))], _rows(2_000))


def window(length: int) -> Work:
    rolling = {"window": {"type": "rolling", "x": "$x", "n": length, "partial": True}}
    return Work([_program(rolling | _rising("window.median"))], _rows(2 * length))


def keys(count: int) -> Work:
    rows = _rows(10 * count).with_columns(host=pl.format("web{}", pl.int_range(pl.len()) % count))
    each = {"field": "host", "max_keys": count}
    return Work([_program({"mean": {"type": "ema", "x": "$x", "n": 3}} | _rising("mean"), each=each)], rows)


def texts(count: int) -> Work:
    rows = _rows(count).select("time", value=pl.format("state {}", pl.col("value").round(0)))
    nodes = {
        "x": _FEED | {"of": "text"},
        "new": {"type": "changed", "x": "$x"},
        "note": {"type": "text", "text": "now in {x}"},
        "out": {"type": "output", "x": "$note", "when": "$new"},
    }
    return Work([_program(nodes)], rows)


def spreads(width: int) -> Work:
    nodes = {
        "grid": {"type": "constant", "value": [100 + each / width for each in range(width)]},
        "fit": {"type": "expr", "expr": "100 + mean(abs(grid - x))"},
    }
    return Work([_program(nodes | _rising("fit"))], _rows(2_000))


def outputs(count: int) -> Work:
    return Work([_program({"out": {"type": "output", "x": "$x"}})], _rows(count))


def outage(seconds: int) -> Work:
    """1,000 `breakout` programs on 100 feeds at 1 Hz."""
    load = Load(least_threshold=RARE)
    return Work(load.definitions(), _rows(seconds), tuple(map(load.subject, range(load.feeds))), True)


# With the larger size.
CASES: dict[str, tuple[Callable[[int], Work], int]] = {
    "shapes": (shapes, 1_000),
    "nodes": (nodes, 5_000),
    "window": (window, 100_000),
    "keys": (keys, 10_000),
    "texts": (texts, 200_000),
    "spreads": (spreads, 1_000),
    "outputs": (outputs, 200_000),
    "outage": (outage, 3_600),
}
