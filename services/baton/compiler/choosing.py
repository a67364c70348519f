"""Picks one of a file's programs."""

from collections.abc import Sequence

from baton.compiler import Compiled
from baton.graph.faults import listed, suggest


def chosen_program(programs: Sequence[Compiled], name: str | None) -> Compiled:
    """The one of that name, or else the only one. Raises LookupError."""
    by_name = {each.program.name: each for each in programs}
    if name and name not in by_name:
        raise LookupError(f"there is no program '{name:.60}'{suggest(name, by_name, or_list='it holds')}")
    if not name and len(programs) > 1:
        raise LookupError(f"it holds {listed(by_name, most=5)}; choose one, as with --program NAME")
    return by_name[name] if name else programs[0]
