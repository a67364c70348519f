"""What follows from the wires alone: order, loops, and which nodes lie downstream of which."""

import heapq
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import reduce
from graphlib import CycleError, TopologicalSorter

Edges = Mapping[str, Collection[str]]  # node -> the nodes it reads


def order_and_loops(reads: Edges) -> tuple[list[str], list[list[str]]]:
    """The nodes in dependency order, and the loops (first node repeated last) cut to reach one."""
    edges = {node: list(read) for node, read in reads.items()}
    loops: list[list[str]] = []
    while len(loops) < 20:
        try:
            return list(TopologicalSorter(edges).static_order()), loops
        except CycleError as error:
            loop = error.args[1]
            loops.append(loop)
            edges[loop[1]].remove(loop[0])
    return list(edges), loops


def readers_of(reads: Edges) -> dict[str, list[str]]:
    readers: dict[str, list[str]] = {node: [] for node in reads}
    for node, read in reads.items():
        for other in read:
            readers[other].append(node)
    return readers


def settle(readers: Edges, changes: Callable[[str], bool]) -> None:
    """Call `changes` on every node, and again on the readers of each that changed, until none does.

    It sweeps downstream, through delays too, so a long chain takes one sweep and a loop a few.
    """
    order = _upstream_first(readers)
    ranks = {node: rank for rank, node in enumerate(order)}
    queue, queued = [(0, rank) for rank in range(len(order))], set(order)
    while queue:
        sweep, rank = heapq.heappop(queue)
        queued.remove(node := order[rank])
        for reader in readers[node] if changes(node) else ():
            if reader not in queued:
                queued.add(reader)
                heapq.heappush(queue, (sweep + (ranks[reader] <= rank), ranks[reader]))


def _upstream_first(readers: Edges) -> list[str]:
    """Each node before its readers, but for one wire of each loop."""
    finished: list[str] = []
    seen = set()
    stack: list[tuple[str, Iterator[str]]] = [("", iter(readers))]
    while stack:
        if (node := next((each for each in stack[-1][1] if each not in seen), None)) is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(readers[node])))
    return finished[-2::-1]


def spread_bits(own: Mapping[str, int], readers: Edges) -> dict[str, int]:
    """For each node, its own bits and those of every node upstream, through loops too."""
    bits, reads = dict.fromkeys(readers, 0), readers_of(readers)

    def gains(node: str) -> bool:
        before = bits[node]
        bits[node] = reduce(operator.or_, (bits[other] for other in reads[node]), own.get(node, 0))
        return bits[node] != before

    settle(readers, gains)
    return bits


def reachable(starts: Iterable[str], edges: Edges) -> set[str]:
    seen = set(starts)
    stack = list(seen)
    while stack:
        fresh = set(edges[stack.pop()]) - seen
        seen |= fresh
        stack += fresh
    return seen


def group(producers: Collection[str], readers: Edges) -> list[list[str]]:
    """Producers that are joined, directly or through others, by a node downstream of both."""
    links: dict[str, list[str]] = {node: [] for node in reachable(producers, readers)}
    for node in links:
        for reader in readers[node]:
            links[node].append(reader)
            links[reader].append(node)
    groups: list[list[str]] = []
    left = set(producers)
    for producer in producers:
        if producer in left:
            groups.append(sorted(left & reachable([producer], links)))
            left.difference_update(groups[-1])
    return groups
