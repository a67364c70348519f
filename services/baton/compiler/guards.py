"""Puts the nodes of a branch under one test, by which a cycle passes over them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from baton.compiler.blocks import Block, Function
from baton.compiler.branches import SHORTEST, Path
from baton.compiler.chains import Chain
from baton.compiler.names import Layout


class Branch(NamedTuple):
    """Nodes that are passed over while `root` is absent, once they have seen that."""

    root: str
    flag: str  # false once they have
    members: Sequence["Chain | Branch"]


def grouped(
    chains: Sequence[Chain], paths: Mapping[str, Path], layout: Layout, depth: int = 0
) -> list[Chain | Branch]:
    def branch_of(chain: Chain) -> tuple[Path, int]:
        return paths.get(chain[-1].id, ())[depth : depth + 1], chain[-1].runs_on

    if not paths:
        return list(chains)
    members: list[Chain | Branch] = []
    for (root, _), alike in groupby(chains, branch_of):
        run = list(alike)
        if root and sum(map(len, run)) >= SHORTEST:
            port = layout.port(*root[0])
            flag = layout.flag(run[0][-1].id, depth, f"{port}_open")
            members.append(Branch(f"t.{port}", f"t.{flag}", grouped(run, paths, layout, depth + 1)))
        else:
            members += run
    return members


def guarded(
    function: Function,
    members: Sequence[Chain | Branch],
    blocks_of: Callable[[Chain], Iterable[Block]],
    *,
    closes: bool = False,
) -> list[Block]:
    """Only a run `closes` a branch, since a node with state keeps its outputs until then."""
    blocks: list[Block] = []
    for each in members:
        if isinstance(each, Branch):
            present = f"{each.root} is not None"
            header = [f"if {present} or {each.flag}:", f"{each.flag} = {present if closes else True}"]
            blocks.append(function.under(header, guarded(function, each.members, blocks_of, closes=closes)))
        else:
            blocks += blocks_of(each)
    return blocks
