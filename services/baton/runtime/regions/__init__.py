"""Runs the graphs inside nodes. Each instance of one has a table, and is driven by the outer cycle."""

from collections.abc import Mapping
from typing import Final

from baton.graph.bodies import Mode
from baton.runtime.regions.driver import Driver
from baton.runtime.regions.keyed import Keyed
from baton.runtime.regions.rounds import Loop, Reduce
from baton.runtime.regions.slices import Slices

DRIVERS: Final[Mapping[Mode, type[Driver]]] = {
    Mode.SLICES: Slices,
    Mode.KEYS: Keyed,
    Mode.LOOP: Loop,
    Mode.REDUCE: Reduce,
}
