"""A kind that a package declares as a class, with the slips that its author may make."""

from typing import Any

import pytest

import baton
from baton import Graph, GraphError
from baton.graph.halts import OverLimitError
from baton.graph.kinds import Input, MemoryKind, Rule, Setting, SettingError
from baton.graph.terms import step
from baton.graph.types import NUMBER
from baton.nodes.registry import operator
from baton.sdk.files.options import DataError
from baton.sdk.runnable import RunWarning
from tests.sdk.support import graph_of

pytestmark = pytest.mark.usefixtures("scratch_library")


def push(memory: Any, x: float) -> int:
    memory.append(x)
    return len(memory)


def untyped(memory, x): ...


def fail(*_):
    return {}["oops"]


def refuse(*_):
    raise SettingError("size", "it is odd")


class Sound(MemoryKind):
    name = "seen"
    inputs = (Input("x", "", NUMBER),)
    settings = (Setting("size", "", int),)
    outputs = {"value": ""}  # noqa: RUF012

    def rules(self, use):
        yield Rule("value", step(push, use.inputs["x"]))

    def allocate(self, settings, wired, saved):
        return list(saved or ())

    def save(self, memory):
        return list(memory)


def having(**parts):
    return graph_of(baton.node(type("Seen", (Sound,), {"__module__": __name__, **parts})), size=1)


FAILED = rf"KeyError: 'oops' \({__name__}, line {fail.__code__.co_firstlineno + 1}\)"


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        *(({name: fail}, rf"in its {name}\(\): {FAILED}") for name in ("settle", "rules", "keeps", "wakes")),
        ({"settle": refuse}, "the seen node 'it': it is odd"),
        ({"settings": (Setting("size", "", fail),)}, f"'size' cannot be 1: {FAILED}"),
        ({"rules": lambda *_: None}, "not iterable"),
        ({"rules": lambda *_: [1]}, "it must give Rules"),
        ({"rules": lambda *_: []}, "no rule for the port 'value'"),
        ({"rules": lambda *_: [Rule("value", 1)]}, "a rule is made of terms"),
        ({"rules": lambda *_: [Rule("value", step(push))]}, "push annotates 1 arguments, and gets 0"),
        ({"rules": lambda *_: [Rule("value", step(untyped))]}, "untyped needs types"),
    ],
)
def test_a_slip_is_a_fault_at_the_node(parts, cause):
    with pytest.raises(GraphError, match=rf"support.py:\d+: .*{cause}"):
        having(**parts).check()


def test_a_run_tells_of_a_memory_that_cannot_be_made_or_saved():
    assert having().run([5, 5]).values() == [1, 2]
    with pytest.raises(DataError, match=rf"in its allocate\(\): {FAILED}"):
        having(allocate=fail).run([5])
    with pytest.warns(RunWarning, match=rf"in its save\(\): {FAILED}"):
        having(save=fail).run([5])


@pytest.mark.parametrize("error", [OverLimitError, MemoryError])
def test_what_another_copy_might_not_meet_is_no_error_of_the_node(error):
    """The watchdog raises OverLimitError into a cycle that takes too long."""

    name = error.__name__.lower()

    @baton.node
    @operator(f"{name}()")
    def endless(x: float) -> float:
        raise error

    g = Graph("test")
    g.output(getattr(baton.fn, name)(g.feed("x")))
    for each in (g, graph_of(endless)):
        with pytest.raises(error):
            each.start().tick(0, {"x": 1})
