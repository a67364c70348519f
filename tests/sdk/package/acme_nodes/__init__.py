"""A package of custom nodes, as a user would write one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import baton
from baton.graph.kinds import Input, Kind, Rule, Use, shown
from baton.graph.terms import step
from baton.graph.types import NUMBER

from .pricing import fair_value


@baton.node
def fair(spot: float, *, rate: float = 0.5) -> float:
    """Stands for a costly model. It notes each call."""
    if log := os.getenv("ACME_CALLS"):
        with open(log, "a") as file:
            print(spot, file=file)
    return fair_value(spot, rate)


@dataclass
class Highs:
    seen: list[float] = field(default_factory=list)


class Fall(NamedTuple):
    depth: float
    highs: int


@baton.node
def drawdown(state: Highs, x: float) -> Fall:
    """How far `x` is below its high."""
    if not state.seen or x > state.seen[-1]:
        state.seen.append(x)
    return Fall(state.seen[-1] - x, len(state.seen))


@baton.producer
def file_size(*, path: str) -> int:
    """The size of a file."""
    return Path(path).stat().st_size


def _invert(x: float) -> float:
    return "none" if x < 0 else 1 / x


@baton.node
class Inverse(Kind):
    """1 / x, declared as Baton's own nodes are."""

    name = "inverse"
    inputs = (Input("x", "The value.", NUMBER),)
    outputs = {"value": "Its inverse."}  # noqa: RUF012

    def rules(self, use: Use) -> Iterator[Rule]:
        yield shown("value", step(_invert, use.inputs["x"]))
