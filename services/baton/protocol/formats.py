"""What this release can read and run, held against what its fleet has agreed on."""

import hashlib
from functools import cache

from baton.compiler import Compiled
from baton.graph.faults import Fault, listed
from baton.protocol.accord import Accord
from baton.protocol.migrations import FIRST, newest
from baton.protocol.vocabulary import own_words, uses_of

__all__ = ["FIRST", "misfit", "newest", "own_accord", "unknown_words", "vocabulary_digest"]


def own_accord() -> Accord:
    """For a fleet that this release founds or finalizes."""
    return Accord(newest(), own_words().copy())


@cache
def vocabulary_digest() -> str:
    """Equal for releases that can run the same programs."""
    return hashlib.sha256("\n".join(own_words()).encode()).hexdigest()[:12]


def misfit(accord: Accord) -> str | None:
    """Why this release cannot work in that fleet, if it cannot."""
    if accord.writes > newest():
        return f"the fleet has format {accord.writes}, and this release reads only up to {newest()}"
    if lacking := sorted(set(accord.vocabulary).difference(own_words())):
        return f"the fleet's programs may use {listed(lacking, most=3)}, which this release lacks"
    return None


def unknown_words(compiled: Compiled, accord: Accord) -> list[Fault]:
    """Where a program uses what the release before this one could not run."""
    if accord.vocabulary == own_words():
        return []
    closed = set(own_words()).difference(accord.vocabulary)
    advice = "is new in this release; `baton rollout finalize` opens it, and ends the chance to roll back"
    return [Fault(place, f"{word} {advice}") for word, place in uses_of(closed, compiled)]
