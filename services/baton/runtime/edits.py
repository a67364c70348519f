"""Swaps a running program for a new revision of it."""

from collections.abc import Mapping

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.carriage import Carriage
from baton.runtime.fates import Comparison
from baton.runtime.instance import Instance


def edited(old: Instance, new: Compiled, seeds: Mapping[str, Value]) -> Instance:
    """The new revision with all the state that it keeps. The caller starts it."""
    return Instance(new, carrier(old.compiled, new)(old.save(), old.clock), seeds)


def carrier(old: Compiled, new: Compiled) -> Carriage:
    """What turns a saved state of the old revision into one of the new."""
    return Carriage(Comparison.of(old, new))
