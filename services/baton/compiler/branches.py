"""Finds the nodes that have nothing to do while a port of a `gate` or `switch` is absent.

Once they have run and turned absent too, a cycle can pass over all of them in one test.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Final, NamedTuple

from baton.graph import terms as t
from baton.graph import wiring
from baton.graph.inference import Bounded, Call
from baton.graph.plan import PlannedNode
from baton.graph.terms import Term

Port = tuple[str, str]
Path = tuple[Port, ...]  # the branches that a node is in, outermost first

SHORTEST: Final = 3  # for fewer nodes, the test would cost what it saves
_DEEPEST: Final = 6
_MOST_TRIED: Final = 4
_MOST_DEFERRED: Final = 40  # terms; a longer expression is written as several statements


def find_paths(nodes: Sequence[PlannedNode]) -> dict[str, Path]:
    """For each node that is in a branch of some length, its path."""
    roots = {(node.id, rule.port) for node in nodes for rule in node.rules if _opens(node, rule.term)}
    paths: dict[str, Path] = {}
    masks = {node.id: node.runs_on for node in nodes}
    for node in nodes if roots else ():
        read = dict.fromkeys((wire.node, wire.port) for rule in node.rules for wire in t.wires(rule.term))
        # A node that runs in other cycles may still hold a value.
        behind = {port: paths.get(port[0], ()) if masks.get(port[0]) == node.runs_on else () for port in read}
        behind |= {
            port: (*path, port) for port, path in behind.items() if port in roots and len(path) < _DEEPEST
        }
        if path := next((each for each in _candidates(behind) if _idles(node, each[-1], behind)), None):
            paths[node.id] = path
    members = Counter(root for path in paths.values() for root in path)
    long = {id: tuple(root for root in path if members[root] >= SHORTEST) for id, path in paths.items()}
    return {id: path for id, path in long.items() if path}


def _opens(node: PlannedNode, term: Term) -> bool:
    return not node.stateful and isinstance(term, t.Choice) and term.items[2] == t.ABSENT


def _candidates(behind: Mapping[Port, Path]) -> Iterator[Path]:
    for path in islice(sorted(dict.fromkeys(behind.values()), key=len, reverse=True), _MOST_TRIED):
        yield from (path[:length] for length in range(len(path), 0, -1))


def _idles(node: PlannedNode, root: Port, behind: Mapping[Port, Path]) -> bool:
    """Whether, while `root` is absent, all of the node's ports are too, and it changes nothing else."""
    own: set[str] = set()

    def is_absent(leaf: Term) -> bool:
        if isinstance(leaf, t.Wire):
            return root in behind.get((leaf.node, leaf.port), ())
        return leaf.port in own if isinstance(leaf, t.Own) else leaf == t.ABSENT

    for rule in node.rules:
        terms = [term for term in (rule.term, rule.resting) if term]
        if rule.late or not all(_outcome(term, is_absent).absent for term in terms):
            return False
        own.add(rule.port)
    return bool(own)


class _Outcome(NamedTuple):
    absent: bool  # and it has no effect
    inert: bool  # it cannot fail or change state
    terms: int  # how many, if it is worked out only when all operands around it are present


_ABSENT: Final = _Outcome(True, True, 0)
_EAGER: Final = _MOST_DEFERRED + 1


def _outcome(term: Term, is_absent: Callable[[Term], bool]) -> _Outcome:
    if not (items := getattr(term, "items", ())) and not isinstance(term, Call):
        return _Outcome(is_absent(term), True, 1)
    parts = [_outcome(item, is_absent) for item in items]
    inert = all(part.inert for part in parts)
    match term:
        case Call() | t.SpreadOf():
            lenient = term.overload.lenient if isinstance(term, Call) else (False,) * len(parts)
            lacking = any(part.absent and not takes for part, takes in zip(parts, lenient, strict=True))
            if lacking and all(part.inert or part.terms <= _MOST_DEFERRED for part in parts):
                return _ABSENT
            acts = isinstance(term, Call) and bool(term.overload.buffers or any(term.depths))
            eager = isinstance(term, Call) and term.overload.optional
            return _Outcome(False, inert and not acts, _EAGER if eager else 1 + sum(p.terms for p in parts))
        case t.Choice((t.Present((tested,)), _, _)) if _is_leaf(tested) and is_absent(tested):
            return parts[2]._replace(terms=_EAGER)
        case t.Choice():
            absent = parts[0].absent or (parts[0].inert and parts[1].absent and parts[2].absent)
        case t.First() | t.Logic() | Bounded():
            absent, inert = all(part.absent for part in parts), inert and not isinstance(term, Bounded)
        case t.Emit():
            absent, inert = parts[-1].absent, False
        case _:
            absent, inert = False, inert and isinstance(term, t.Present | t.StructOf)
    return _ABSENT if absent else _Outcome(False, inert, _EAGER)


def _is_leaf(term: Term) -> bool:
    return isinstance(term, t.Wire | t.Own)


def side_by_side(
    nodes: Sequence[PlannedNode], paths: Mapping[str, Path], readers: wiring.Edges
) -> list[PlannedNode]:
    """The nodes, still in dependency order, with those of a branch together as far as that allows."""
    if not paths:
        return list(nodes)
    alike = groupby(nodes, lambda node: node.runs_on)
    return [node for _, run in alike for node in _by_branch(list(run), paths, readers)]


def _by_branch(
    nodes: Sequence[PlannedNode], paths: Mapping[str, Path], readers: wiring.Edges
) -> Iterator[PlannedNode]:
    ranks = {node.id: rank for rank, node in enumerate(nodes)}
    later = [
        [ranks[id] for id in readers[node.id] if ranks.get(id, -1) > rank] for rank, node in enumerate(nodes)
    ]
    awaited = Counter(rank for each in later for rank in each)
    root_ranks: dict[Port, int] = {}  # not their names, which must not change a result
    keys = [
        ([root_ranks.setdefault(root, len(root_ranks)) for root in paths.get(node.id, ())], rank)
        for rank, node in enumerate(nodes)
    ]
    ready = sorted(key for key in keys if not awaited[key[1]])
    while ready:
        _, rank = heapq.heappop(ready)
        yield nodes[rank]
        for reader in later[rank]:
            awaited[reader] -= 1
            if not awaited[reader]:
                heapq.heappush(ready, keys[reader])
