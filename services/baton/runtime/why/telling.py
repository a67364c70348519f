"""A traced cycle in words: what started it, and a note on each step that needs one."""

from collections.abc import Iterator
from functools import cache
from typing import Final, NamedTuple

from baton.runtime.tracing import Outcome, Step, Trace
from baton.runtime.why import causes
from baton.runtime.why.kinds import explain
from baton.runtime.why.naming import main_port
from baton.runtime.why.scenes import Seen, scene_after

_MOST_EXPLAINED: Final = 500  # of the nodes that ran; each may take a millisecond


class Note(NamedTuple):
    port: str
    text: str


class Told(NamedTuple):
    causes: list[causes.Cause]
    notes: list[Note]  # for each step


def told(trace: Trace) -> Told:
    scene = scene_after(trace)
    every = causes.starters(scene.compiled.shape.plan)
    runs_only = cache(lambda mask: causes.runs_only(mask, every))

    def notes() -> Iterator[str]:
        room = _MOST_EXPLAINED
        for step in trace.steps:
            node = scene[step.node]
            if step.outcome is Outcome.NOT_REACHED:
                yield "the program had paused"
            elif step.outcome is Outcome.SKIPPED and not node.produces:
                yield runs_only(node.planned.runs_on)
            elif step.errors or (_is_notable(node, step) and (room := room - 1) >= 0):
                yield _note(node)
            else:
                yield "no tick" if step.outcome is Outcome.SKIPPED else ""

    ports = (main_port(scene[step.node]) for step in trace.steps)
    return Told(
        list(causes.causes_of(scene.compiled.shape.plan, scene.ran, scene.read)),
        list(map(Note, ports, notes())),
    )


def _is_notable(node: Seen, step: Step) -> bool:
    """A plain value speaks for itself."""
    if step.emitted:
        return "when" in node.inputs
    value = step.values.get(main_port(node))
    return value is None or (not node.produces and (isinstance(value, bool) or "_tell" in node.ports))


def _note(node: Seen) -> str:
    port = main_port(node)
    text = explain(node, port).text
    for said in (f"{node.claim(port)}: ", f"{node.name} failed: ", f"{node.name} is ok: "):  # its row says so
        text = text.removeprefix(said)
    return "" if text == node.claim(port) else text
