"""What follows from the wires alone: order, loops, and which nodes lie downstream of which."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping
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


def spread_bits(own: Mapping[str, int], readers: Edges, order: Iterable[str]) -> dict[str, int]:
    """For each node, its own bits and those of every node upstream, through loops too."""
    bits = {node: own.get(node, 0) for node in order}
    queue, queued = deque(bits), set(bits)
    while queue:
        queued.remove(node := queue.popleft())
        for reader in readers[node]:
            if bits[node] & ~bits[reader]:
                bits[reader] |= bits[node]
                if reader not in queued:
                    queued.add(reader)
                    queue.append(reader)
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
