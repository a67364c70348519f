"""Programs in whose outputs a missed, doubled or misplaced tick shows from then on."""

from collections.abc import Callable
from typing import Any

FEEDS = 12
Definition = dict[str, Any]


def subject(feed: int) -> str:
    return f"chaos.s{feed}"


def field(feed: int) -> str:
    """Each feed has its own, so that one data file can hold several feeds' ticks in their stored order."""
    return f"x{feed}"


def _feed(feed: int, **settings: object) -> Definition:
    return {"type": "feed", "subject": subject(feed), "field": field(feed), "of": "int", **settings}


def _digest(of: str) -> Definition:
    """Nodes whose `digest` depends on every value that the expression `of` has had, and on their order."""
    return {
        "before": {"type": "delay", "x": "$digest", "initial": 1},
        "digest": {"type": "expr", "expr": f"(before * 31 + {of}) % 1000000007"},
    }


def _ledger(feed: int, _: int) -> Definition:
    return {"nodes": {"x": _feed(feed), **_digest("x"), "entry": {"type": "output", "x": ["$x", "$digest"]}}}


def _windows(feed: int, _: int) -> Definition:
    nodes = {
        "x": _feed(feed),
        "last": {"type": "rolling", "x": "$x", "n": 50, "partial": True},
        "recent": {"type": "rolling", "x": "$x", "over": "3s", "partial": True},
        "smooth": {"type": "ema", "x": "$x", "n": 500, "partial": True},
        "high": {"type": "expr", "expr": "x > 800"},
        "out": {"type": "output", "when": "$high", "x": ["$last.stdev", "$recent.median", "$smooth"]},
    }
    return {"clock": "data", "nodes": nodes}


def _alarm(feed: int, _: int) -> Definition:
    nodes = {
        "x": _feed(feed, max_age="600ms"),
        "high": {"type": "expr", "expr": "x > 400"},
        "height": {"type": "alert", "warn": "$high", "for": "250ms", "clear_for": "150ms", "repeat": "2s"},
        "quiet": {"type": "alert", "warn": "$x.stale"},
        "level": {"type": "output", "x": "$height"},
        "silence": {"type": "output", "x": "$quiet"},
    }
    return {"nodes": nodes}


def _pair(feed: int, other: int) -> Definition:
    nodes = {
        "a": _feed(feed, window=4),
        "b": _feed(other),
        **_digest("sum(a.window) + 7 * b"),
        "out": {"type": "output", "x": "$digest"},
    }
    return {"trigger": "all", "nodes": nodes}


def _race(feed: int, other: int) -> Definition:
    """The order of two feeds' ticks and a timer's. It seldom emits, so its state must outlive many moves."""
    nodes = {
        "a": _feed(feed, initial=0),
        "b": _feed(other, initial=0),
        "beat": {"type": "timer", "every": "7s"},
        **_digest("a + 3 * b + (5 if beat.ticked else 0)"),
        "out": {"type": "output", "x": "$digest", "when": "$beat.ticked"},
    }
    return {"trigger": "any", "nodes": nodes}


def _sampler(feed: int, _: int) -> Definition:
    nodes = {
        "beat": {"type": "timer", "every": "700ms"},
        "x": _feed(feed, passive=True, initial=0),
        **_digest("x + beat"),
        "out": {"type": "output", "x": {"beat": "$beat", "digest": "$digest"}},
    }
    return {"nodes": nodes}


SORTS: tuple[Callable[[int, int], Definition], ...] = (_ledger, _windows, _alarm, _pair, _race, _sampler)


def program(number: int) -> Definition:
    """Any `FEEDS` in a row read every feed, and every sort comes to each feed in time."""
    sort = SORTS[(number + number // FEEDS) % len(SORTS)]
    return {"name": f"{sort.__name__[1:]}-{number}"} | sort(number % FEEDS, (number + 5) % FEEDS)
