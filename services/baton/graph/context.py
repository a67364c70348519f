"""What all the graphs of one program share as they are read: the patches, the faults and the limits."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from baton.graph import limits
from baton.graph.constants import Arguments
from baton.graph.faults import Fault, Place
from baton.graph.kinds import Kind, Library
from baton.graph.patches import SHIPPED, Patch, Patches
from baton.graph.program import Node
from baton.graph.types import Value

PATCH_DEPTH: Final = 32
INLINED_BYTES: Final = 16 * 2**20


class TooLargeError(Exception):
    """Reading cannot go on."""

    def __init__(self, place: Place, cause: str) -> None:
        super().__init__(cause)
        self.fault = Fault(place, cause)


class Reach(NamedTuple):
    """What the nodes of a patch are, with those of all the patches that they name."""

    kinds: Collection[Kind]
    has_overloads: bool


@dataclass
class Context:
    library: Library
    shipped: Mapping[str, tuple[Patch, ...]]
    faults: list[Fault]
    patches: Patches = field(default_factory=dict)
    params: Arguments = field(default_factory=dict)
    shipped_ports: list[tuple[str, str, Place]] = field(default_factory=list)
    nodes: int = 0
    terms: int = 0
    inlined_bytes: int = 0
    _reaches: dict[Patch, Reach] = field(default_factory=dict)
    _sizes: dict[Patch, int] = field(default_factory=dict)

    def overloads(self, name: object, *, for_shipped: bool) -> tuple[Patch, ...] | None:
        """A program's own patch hides all else, so that no later release can change what its name means."""
        if not isinstance(name, str):
            return None
        if name in self.patches and not for_shipped:
            return self.patches[name]
        return self.shipped.get(name)

    def named_by(self, raw: dict[str, Value], outer: Patch) -> tuple[Kind | None, tuple[Patch, ...]]:
        """Of a node as it is written in `outer`: its kind, and the patches that it uses or holds."""
        if (used := self.overloads(raw.get("type"), for_shipped=outer.is_shipped)) is not None:
            return None, used
        held = self.overloads(raw.get("patch"), for_shipped=outer.is_shipped)
        return self.library.kinds.get(str(raw.get("type"))), held or ()

    def reach(self, patch: Patch) -> Reach:
        if patch not in self._reaches:
            seen, left, kinds, has_overloads = {patch}, [patch], set[Kind](), False
            while left:
                outer = left.pop()
                for raw in (each for each in outer.nodes.values() if isinstance(each, dict)):
                    kind, named = self.named_by(raw, outer)
                    kinds.update([kind] if kind else [])
                    has_overloads |= len(named) > 1
                    left += set(named) - seen
                    seen.update(named)
            self._reaches[patch] = Reach(kinds, has_overloads)
        return self._reaches[patch]

    def enter(self, patch: Patch, outer: tuple[Patch, ...], place: Place) -> None:
        """Count one more use, before any work goes into it."""
        if patch in outer:
            chain = " -> ".join(each.name for each in (*outer[outer.index(patch) :], patch))
            raise TooLargeError(place, f"a patch cannot use itself: {chain}; repeat with a loop node")
        self.nodes += max(1, len(patch.nodes))
        self.inlined_bytes += len(patch.packed)
        if len(outer) >= PATCH_DEPTH:
            raise TooLargeError(place._replace(inner=()), f"patches nest at most {PATCH_DEPTH} deep")
        too_many = max(self.nodes, self._least_nodes(patch, 0)) > limits.NODES
        if too_many or self.inlined_bytes > INLINED_BYTES:
            limit = f"{limits.NODES:,} nodes" if too_many else f"{INLINED_BYTES >> 20} MiB"
            raise TooLargeError(
                place._replace(inner=()), f"with its patches written out, the program has more than {limit}"
            )

    def _least_nodes(self, patch: Patch, depth: int) -> int:
        """So that patches which double at each level are refused before any is written out."""
        if patch not in self._sizes and depth < PATCH_DEPTH:
            self._sizes[patch] = 0  # should it use itself
            names = (raw.get("type") for raw in patch.nodes.values() if isinstance(raw, dict))
            used = filter(None, (self.overloads(name, for_shipped=patch.is_shipped) for name in names))
            inner = sum(min(self._least_nodes(each, depth + 1) for each in overloads) for overloads in used)
            self._sizes[patch] = len(patch.nodes) + inner
        return self._sizes.get(patch, 0)

    def count(self, node: Node) -> None:
        self.terms += (terms := node.terms)
        if terms > limits.NODE_TERMS or self.terms > limits.PROGRAM_TERMS:
            owner, most = (
                ("a node", limits.NODE_TERMS)
                if terms > limits.NODE_TERMS
                else ("a program", limits.PROGRAM_TERMS)
            )
            raise TooLargeError(node.places[0], f"{owner} has at most {most:,} literals, wires and operators")


def is_shipped(node: Node) -> bool:
    place = node.places[0]
    return (place.inner[-1] if place.inner else place).path[0] == SHIPPED
