"""Which stage a node is in, the cuts that are refused, and what `baton compile` shows."""

import random
import re

import pytest

from baton.compiler import compile_program
from baton.compiler.listing import listing
from baton.graph.stages import MOST_STAGES, cut_of
from baton.graph.terms import wires
from baton.runtime.recuts import recut_faults
from tests.language import generator
from tests.language.support import compiled, report, source
from tests.stages.cuts import cut, random_stages
from tests.support import ROOT

X = "x: {type: feed, subject: x}\n"


def stages(nodes, **keys):
    program = compiled(nodes, **keys)
    found = cut_of(program.program, program.shape.plan)
    return {
        name: sorted(id for id, at in found.of.items() if found.names[at] == name) for name in found.names
    }


def faults(nodes, **keys):
    return report(source(nodes, **keys)).faults


def steps(program):
    """As (step, type, node) in the order shown."""
    return re.findall(r"(?m)^# ([\d.]+) +(\w+) +(.+)$", listing(program))


def test_a_node_without_a_stage_is_in_the_last_that_it_reads_or_else_in_the_first():
    found = stages(f"""{X}
        limit: {{type: constant, value: 3}}
        a: {{type: ema, x: $x, n: 3}}
        b: {{type: ema, x: $a, n: 3, stage: zeta}}
        c: {{type: ema, x: $b, n: 3, stage: alpha}}
        before: {{type: delay, x: $c}}
        o: {{type: output, x: [$b, $before, $limit]}}
        p: {{type: output, x: $b}}
    """)
    assert list(found.items()) == [
        ("main", ["a", "limit", "x"]),
        ("zeta", ["b", "p"]),
        ("alpha", ["before", "c", "o"]),
    ]


def test_producers_name_the_first_stage_or_join_it_if_nothing_else_is_left_with_them():
    later = "o: {type: output, x: $a, stage: two}"
    assert stages(f"x: {{type: feed, subject: x, stage: one}}\na: {{type: hold, x: $x}}\n{later}") == {
        "one": ["a", "x"],
        "two": ["o"],
    }
    assert stages(f"{X}a: {{type: hold, x: $x, stage: one}}\n{later}") == {"one": ["a", "x"], "two": ["o"]}
    assert stages(f"{X}o: {{type: output, x: $x, stage: two}}") == {"main": ["x"], "two": ["o"]}
    assert stages("o: {type: output, x: 1, stage: only}") == {"only": ["o"]}


@pytest.mark.parametrize(
    ("nodes", "keys", "fault"),
    [
        (
            "a: {type: hold, x: $x, stage: late}\no: {type: output, x: $a, stage: main}",
            {},
            "5:24: 'o' of the stage 'main' reads 'a' of the later stage 'late'",
        ),
        (
            "d: {type: delay, x: $a, initial: 0, stage: one}\na: {type: add, a: $d, b: $x, stage: two}",
            {},
            "4:23: 'd' of the stage 'one' reads 'a' of the later stage 'two'",
        ),
        (
            "y: {type: feed, subject: y, stage: one}\nz: {type: timer, every: 1s, stage: two}",
            {},
            "5:38: the timer node 'z' starts cycles, but is in the stage 'two'",
        ),
        (
            "a: {type: expr, expr: x > 1, stage: late}\nb: {type: alert, warn: $a, for: 1m}",
            {},
            "5:3: the alert node 'b' starts cycles by its timer, but is in the stage 'late', as it",
        ),
        (
            "o: {type: output, x: $x, stage: late}",
            {"on_error": "pause"},
            "2:11: 'on_error: pause' cannot go with",
        ),
        (
            "a: {type: alert, warn: $x.ticked, stage: late}",
            {"each": "{field: host, expire: 1h}"},
            "5:44: the alert node 'a' keeps its key from expiring",
        ),
        (
            "\n".join(f"o{n}: {{type: output, x: $x, stage: s{n}}}" for n in range(MOST_STAGES + 1)),
            {},
            f"a program has at most {MOST_STAGES} stages",
        ),
    ],
)
def test_a_cut_that_could_change_the_outputs_is_refused(nodes, keys, fault):
    (found,) = faults(X + nodes, **keys)
    assert fault in found


def test_what_starts_no_cycle_may_be_in_a_later_stage():
    nodes = f"""{X}
        r: {{type: rolling, x: $x, over: 5m, stage: late}}
        high: {{type: expr, expr: r.mean > 3}}
        a: {{type: alert, warn: $high}}
        o: {{type: output, x: $a}}
    """
    assert stages(nodes, each="host")["late"] == ["a", "high", "o", "r"]
    assert not faults("x: {type: feed, subject: x, stage: one}\no: {type: output, x: $x}", on_error="pause")


@pytest.mark.parametrize(("timer", "refused"), [("", False), (", for: 1m", True)])
def test_a_map_may_be_in_a_later_stage_unless_a_node_inside_has_a_timer(timer, refused):
    patch = f"{{inputs: [on], nodes: {{a: {{type: alert, warn: $on{timer}}}}}, outputs: {{value: $a.level}}}}"
    nodes = f"{X}m: {{type: map, patch: watch, on: [$x.ticked], stage: late}}"
    found = faults(nodes, patches=f"{{watch: {patch}}}")
    assert ["the map node 'm' starts cycles by its timer" in each for each in found] == [True] * refused


def test_a_stage_may_end_in_a_switch_whose_branches_come_before_their_select():
    program = compiled("""
        a_join: {type: select, from: [$left, $right]}
        left: {type: mul, a: $s.out0, b: 2, stage: branches}
        out: {type: output, x: $a_join, stage: emit}
        right: {type: mul, a: $s.out1, b: 3, stage: branches}
        s: {type: switch, x: $x, case: $x, cases: 2}
        x: {type: feed, subject: x, of: int}
    """)
    assert steps(program) == [
        ("1", "feed", "x"),
        ("2", "switch", "s"),
        ("2.1", "push", "s.out0 s.out1"),
        ("2.2", "pull", "s.out0 s.out1"),
        ("3", "mul", "left"),
        ("4", "mul", "right"),
        ("5", "select", "a_join"),
        ("5.1", "push", "a_join.value"),
        ("5.2", "pull", "a_join.value"),
        ("6", "output", "out"),
    ]


@pytest.mark.parametrize("seed", range(20))
def test_steps_follow_dependency_order_and_no_cut_renumbers_them(seed):
    definition = generator.program(seed)
    whole = compile_program(definition)
    staged = compile_program(cut(definition, random_stages(definition, random.Random(seed))))
    numbers = {id: int(step) for step, _, id in steps(whole)}
    assert {id: int(step) for step, _, id in steps(staged) if "." not in step} == numbers
    for id, node in whole.program.nodes.items():
        late = {port.name for port in node.outline.kind.inputs if port.late}
        read = [wire.node for name, term in node.outline.inputs if name not in late for wire in wires(term)]
        assert all(numbers[other] < numbers[id] for other in read)


def test_the_manual_shows_what_its_program_compiles_to():
    page = (ROOT / "docs" / "stages.md").read_text()
    found = report(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert (found.faults, found.warnings) == ([], [])
    tables = re.findall(r"```text\n(.*?)```", page, re.DOTALL)
    assert [table in listing(found.programs[0]) for table in tables] == [True, True]


def test_an_edit_may_move_back_only_what_has_no_state_to_lose():
    def program(x="x", **given):
        at = dict.fromkeys(("double", "mean", "o"), "late") | given
        return compiled(f"""{X}
            double: {{type: mul, a: $x, b: 2, stage: {at["double"]}}}
            mean: {{type: ema, x: ${x}, n: 3, stage: {at["mean"]}}}
            o: {{type: output, x: $x, stage: {at["o"]}}}
            p: {{type: output, x: [$double, $mean], stage: late}}
        """)

    assert not list(recut_faults(program(), program(double="main", o="main")))
    assert not list(recut_faults(program(), program("x.last", mean="main")))
    (fault,) = recut_faults(program(), program(mean="main"))
    assert str(fault).startswith("nodes.mean.stage: the ema node 'mean' would lose its state in moving back")
