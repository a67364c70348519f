"""The way through a series of migrations, from one format to another."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce

from baton.graph.kinds import Migration
from baton.graph.types import Value

Convert = Callable[[Value], Value]


def between(migrations: Mapping[int, Migration], origin: int, target: int) -> list[Convert]:
    changes = sorted(migrations.items())
    up = [each.up for format, each in changes if origin < format <= target]
    return up + [each.down for format, each in reversed(changes) if target < format <= origin]


def through(steps: Iterable[Convert], value: Value) -> Value:
    return reduce(lambda value, step: step(value), steps, value)
