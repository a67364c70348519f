"""The generated Python: shared by shape, shown in tracebacks, and free of users' text."""

import json
import traceback

import pytest

from baton.compiler import compile_program
from baton.graph.faults import ProgramError
from baton.runtime.instance import Instance
from tests.language.support import at, compiled, started, tick, values
from tests.support import ROOT, baton

NODES = """x: {type: feed, subject: SUBJECT}
    w: {type: rolling, x: $x, n: SIZE}
    high: {type: expr, expr: "w.sum > LIMIT"}
    o: {type: output, x: $high}"""


def variant(subject, size, limit):
    return NODES.replace("SUBJECT", subject).replace("SIZE", size).replace("LIMIT", limit)


def test_programs_of_one_shape_share_code_but_not_values():
    first, second = started(variant("a", "1", "0.5")), started(variant("b", "2", "9.5"), name="other")
    assert first.compiled.shape is second.compiled.shape
    for instance in (first, second, first, second):
        tick(instance, 1, x=1.0)
    assert (values(first), values(second)) == ([True, True], [False])


def test_a_traceback_shows_the_source():
    with pytest.raises(TypeError) as raised:
        tick(started(variant("a", "1", "0.5")), 1, x="no number")
    (frame,) = [frame for frame in traceback.extract_tb(raised.tb) if frame.name == "cycle"]
    assert "window_push(fault, t.w_floats, t.w_ints, t.x" in frame.line


@pytest.mark.parametrize(
    "text", ["evil'\"'''\"\"\"", "evil\nraise SystemExit\\", "evil{0}}{ %s #", "evil\0\u2028"]
)
def test_users_text_never_becomes_source(text):
    braced = text.replace("{", "{{").replace("}", "}}")
    nodes = {
        "x": {"type": "feed", "subject": "evil'\"", "field": text, "of": "text", "initial": text},
        "same": {"type": "expr", "expr": f"x == {text!r}"},
        "words": {"type": "text", "text": braced + "{x.time:evil'\"\n%Y}{same:'^6}"},
        "o": {"type": "output", "x": {text: [text, "$words"]}},
    }
    program = compile_program({"name": "evil", "nodes": nodes})
    instance = Instance(program)
    instance.tick(at(0), [("x", text)])
    assert "evil" not in program.shape.source
    assert json.loads(instance.emitted[0].value) == {text: [text, text + "evil'\"\n2024'true'"]}


def test_the_compile_command():
    path = ROOT / "examples" / "breakout.yaml"
    shown = baton("compile", path).stdout
    assert shown.startswith("# breakout\n")
    assert "t.fast_mean > t.slow_mean" in shown
    compile(shown, "shown", "exec")


def test_only_wired_statistics_are_computed():
    source = compiled(variant("a", "1", "0.5")).shape.source
    assert "window_sum" in source
    assert "window_stdev" not in source


def test_programs_share_a_node_only_where_it_means_the_same():
    def node(value, **others):
        nodes = {"c": {"type": "constant", "value": value}, **others}
        return compile_program({"name": "p", "nodes": nodes}).program.nodes["c"]

    assert node(1) is node(1)
    assert [repr(node(each).literals) for each in (1, 1.0, True, 0.0, -0.0)] == [
        *("[1]", "[1.0]", "[True]", "[0.0]", "[-0.0]")
    ]
    assert node("in $usd").literals == ["in $usd"]
    with pytest.raises(ProgramError, match="not filled in inside a text"):
        node("in $usd", usd={"type": "constant", "value": 1})
