"""The patch that a `map`, `loop` or `reduce` node holds. It is planned as a graph of its own."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Final, NamedTuple

from baton.graph.kinds import Kind, Rule, Settings, Use

if TYPE_CHECKING:
    from baton.graph.program import Outline


class Body(NamedTuple):
    """A patch without its literals. Its ids are its own, and no wire leaves it."""

    patch: str
    outlines: tuple["Outline", ...]
    inputs: tuple[tuple[str, str], ...]  # name -> the id of an inlet
    outputs: tuple[tuple[str, str], ...]  # name -> the id of the node whose `value` it is


class Inlet(Kind):
    """Stands for an input inside a body. The node that holds the body gives it its type and its values."""

    name = "input"

    def ports(self, settings: Settings) -> Collection[str]:
        return ("value",)

    def rules(self, use: Use) -> Iterator[Rule]:
        return iter(())


INLET: Final = Inlet()
