"""What is pending, and what has been left out, among some nodes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from baton.graph.words import counted
from baton.runtime.why.kinds import timers_of
from baton.runtime.why.scenes import Seen


class Timer(NamedTuple):
    due: int
    node: str
    what: str  # follows the node's name, as in "hot turns crit"


class Dropped(NamedTuple):
    node: str  # empty for the program as a whole
    code: str
    count: int  # type: ignore[assignment]  # as the API names it
    text: str


def timers(nodes: Iterable[Seen]) -> Iterator[Timer]:
    for node in nodes:
        yield from (Timer(due, node.name, what) for due, what in timers_of(node))
        for scene in node.instances if node.wake is not None else ():
            yield from timers(scene[id] for id, each in scene.compiled.shape.plan.nodes.items() if each.bit)


def dropped(
    nodes: Iterable[Seen], failures: Mapping[str, int], missed: Mapping[str, int]
) -> Iterator[Dropped]:
    inner: dict[str, list[str]] = {}
    for id in failures:
        inner.setdefault(id.partition("/")[0], []).append(id)
    for node in nodes:
        if count := missed.get(node.id):
            text = f"{counted(count, 'output')} of {node.name}, whose condition was met with nothing to emit"
            yield Dropped(node.name, "missed", count, text)
        for id in inner.get(node.id.partition("/")[0], ()):
            if f"{id}/".startswith(f"{node.id}/"):
                yield Dropped(id, "errors", failures[id], f"{counted(failures[id], 'error')} in {id}")
        if count := _left_out(node):
            kind = node.planned.kind.name
            yield Dropped(
                node.name, "left_out", count, f"{counted(count, 'value')} at the {kind} {node.name}"
            )


def _left_out(node: Seen) -> int:
    count = node.ports.get("dropped") if node.planned.kind.name in ("throttle", "debounce") else None
    return sum(count) if isinstance(count, list) else count or 0
