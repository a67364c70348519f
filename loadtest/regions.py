"""Times slices, keys, loops, idle branches and chains: `python -m loadtest.regions`."""

import time
from collections.abc import Iterator
from typing import Final

from baton.compiler import compile_program
from baton.graph.types import Value
from baton.runtime.instance import Instance

_SECONDS: Final = 0.1
_FEEDS: Final = {
    "x": {"type": "feed", "subject": "s", "field": "x"},
    "key": {"type": "feed", "subject": "s", "field": "key", "of": "int"},
}
_PATCHES: Final = {
    "smooth": {
        "inputs": ["v"],
        "nodes": {"mean": {"type": "ema", "x": "$v", "n": 5, "partial": True}},
        "outputs": {"value": "$mean"},
    },
    "count": {
        "inputs": ["v", "index"],
        "nodes": {
            "more": {"type": "expr", "expr": "index < 1000"},
            "next": {"type": "add", "a": "$v", "b": 1},
        },
        "outputs": {"while": "$more", "v": "$next"},
    },
}


def _sums(first: Value, length: int) -> dict[str, Value]:
    return {"n0": first} | {f"n{n + 1}": {"type": "add", "a": f"$n{n}", "b": "$x"} for n in range(length)}


def _cases() -> Iterator[tuple[str, dict[str, Value], int]]:
    """What each is, its nodes, and how many keys it is given."""
    yield "One `ema`", {"it": {"type": "ema", "x": "$x", "n": 5}}, 1
    for count in (2, 1000):
        yield f"An `ema` on {count:,} slices", {"it": {"type": "ema", "x": ["$x"] * count, "n": 5}}, 1
    for count in (10, 10_000):
        keyed = {"type": "map", "patch": "smooth", "key": "$key", "v": "$x", "limit": count}
        yield f"A `map` with {count:,} keys, of which one ticks", {"it": keyed}, count
    yield "A `loop` of 1,000 rounds", {"it": {"type": "loop", "patch": "count", "v": "$x", "limit": 1000}}, 1
    for state in ("open", "closed"):
        gate = {"type": "gate", "x": "$x", "when": state == "open"}
        yield f"1,000 `add` nodes behind a `gate`, {state}", _sums(gate, 1000), 1
    yield "10 `add` nodes along 10,000 numbers", _sums({"type": "expr", "expr": "range(10000) * 1.0"}, 10), 1


def _microseconds(nodes: dict[str, Value], keys: int) -> float:
    instance = Instance(compile_program({"name": "timed", "patches": _PATCHES, "nodes": _FEEDS | nodes}))

    def run(cycles: int) -> float:
        began = time.process_time()
        for number in range(cycles):
            instance.tick(0, [("x", float(number)), ("key", number % keys)])
        return (time.process_time() - began) / cycles

    run(keys)
    cycles = max(1, int(_SECONDS / run(10)))
    return min(run(cycles) for _ in range(3)) * 1e6


if __name__ == "__main__":
    print("| a cycle of | µs |\n|---|---|")
    for name, nodes, keys in _cases():
        print(f"| {name} | {_microseconds(nodes, keys):,.1f} |")
