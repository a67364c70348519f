"""For each limit that a check applies, a program of any size."""

import json
from collections.abc import Callable
from typing import NamedTuple

import msgpack

from baton.graph import limits

FEED = {"x": {"type": "feed", "subject": "x"}}


def program(nodes, **keys):
    return json.dumps({"name": "p", "nodes": nodes} | keys)


def one(kind, **keys):
    return program(FEED | {"it": {"type": kind, **keys}})


def several(count, node):
    return {f"a{k}": node for k in range(count)}


def shared_out(total, most, node):
    """Nodes of up to `most` each that make `total`."""
    return {f"a{k}": node(min(most, total - start)) for k, start in enumerate(range(0, total, most))}


def nested(depth):
    return one("constant", value="#").replace('"#"', "[" * (depth - 3) + "1" + "]" * (depth - 3))


def of_bytes(size):
    text = "a" * 2**16  # from here on, a text's header has one length
    rest = len(msgpack.packb(json.loads(one("constant", value=text)))) - len(text)
    return one("constant", value="a" * (size - rest))


def of_values(count):
    """Aliases make it large, while its text stays short."""
    hundreds, rest = divmod(count - 108, 100)
    return (
        "name: p\nnodes: {x: {type: feed, subject: x, of: json, initial: "
        f"[&a [{'1,' * 99}], {'*a,' * hundreds} {'1,' * rest}]}}}}"
    )


def of_ports(count):
    return program(
        shared_out(count, limits.CASES, lambda n: {"type": "switch", "x": 1, "case": 0, "cases": n})
    )


def of_state(count):
    windows = shared_out(
        count - 6, limits.WINDOW, lambda n: {"type": "rolling", "x": "$x", "n": max(1, n - 1)}
    )
    return program(FEED | windows)


def of_work(count):
    """Each item of a window is looked for in the whole of another."""
    return program(
        {
            "x": {"type": "feed", "subject": "x", "window": count // 1000 + (count % 1000 > 0)},
            "y": {"type": "feed", "subject": "x", "window": 998},
            "it": {"type": "expr", "expr": "x.window in y.window"},
        }
    )


class Limit(NamedTuple):
    most: int
    build: Callable[[int], str]
    cause: str
    far: int  # a size far past it
    slow: bool = False  # a program of the greatest size takes seconds to compile


LIMITS = {
    "program-bytes": Limit(limits.PROGRAM_BYTES, of_bytes, "larger than 768 KiB", 10**7),
    "aliases": Limit(limits.PROGRAM_VALUES, of_values, "more than 200,000 values", 10**8),
    "nodes": Limit(
        limits.NODES,
        lambda n: program(several(n, {"type": "constant", "value": 1})),
        "at most 10,000 nodes",
        25_000,
        slow=True,
    ),
    "ports": Limit(limits.PORTS, of_ports, "more than 100,000 ports", 5 * 10**6, slow=True),
    "node-terms": Limit(
        limits.NODE_TERMS,
        lambda n: one("constant", value=[1] * (n - 2)),
        "a node has at most 50,000 literals",
        100_000,
        slow=True,
    ),
    "name": Limit(limits.NAME_LENGTH, lambda n: program(FEED, name="a" * n), "up to 128", 10**5),
    "id": Limit(limits.NAME_LENGTH, lambda n: program({"a" * n: FEED["x"]}), "up to 128", 1000),
    "subject": Limit(limits.SUBJECT_LENGTH, lambda n: one("feed", subject="a" * n), "255 bytes", 10**5),
    "nesting": Limit(limits.NESTING, nested, "nested more than 32 deep", 10**6),
    "fields": Limit(
        limits.TYPE_SIZE,
        lambda n: one("constant", value=several(n - 1, 1)),
        "more than 2,000 fields",
        20_000,
    ),
    "expression-length": Limit(
        limits.EXPRESSION_LENGTH,
        lambda n: one("expr", expr="x".ljust(n)),
        "longer than 20,000",
        500_000,
    ),
    "expression-depth": Limit(
        limits.EXPRESSION_DEPTH, lambda n: one("expr", expr="-" * n + "x"), "too deep", 19_000
    ),
    "text-fields": Limit(limits.TEXT_FIELDS, lambda n: one("text", text="{x}" * n), "at most 1,000", 200_000),
    "width": Limit(limits.FORMAT_WIDTH, lambda n: one("text", text=f"{{x:{n}}}"), "at most 1,000", 10**12),
    "precision": Limit(
        limits.FORMAT_WIDTH, lambda n: one("text", text=f"{{x:.{n}f}}"), "at most 1,000", 10**12
    ),
    "cases": Limit(limits.CASES, lambda n: one("switch", x=1, case=0, cases=n), "from 1 to 1,000", 10**12),
    "schedule": Limit(
        limits.SCHEDULE_LENGTH,
        lambda n: one("cron", schedule=" * * * *".rjust(n, "0")),
        "at most 1,000 characters",
        500_000,
    ),
    "rate": Limit(
        1000, lambda n: one("timer", every=f"{10**6 // n / 1000}ms"), "at least 1ms", 10**6
    ),  # ticks a second
    "duration": Limit(36_600, lambda n: one("timer", every=f"{n}d"), "at most 100 years", 10**14),
    "window": Limit(limits.WINDOW, lambda n: one("rolling", x="$x", n=n), "from 1 to 1,000,000", 10**18),
    "feed-window": Limit(
        limits.WINDOW, lambda n: one("feed", subject="x", window=n), "from 1 to 1,000,000", 10**18
    ),
    "state": Limit(limits.STATE_VALUES, of_state, "the limit is 10,000,000", 10**9),
    "work": Limit(limits.CYCLE_VALUES, of_work, "the limit is 50,000,000", 10**9),
}
