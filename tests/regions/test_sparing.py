"""Work that a cycle spares: idle branches, copies through switches, and lists inside chains."""

import sys
import tracemalloc

import pytest

from baton.compiler.shapes import is_generated
from baton.runtime.errors import PausedError
from tests.language.support import at, restored, tick, values
from tests.regions.support import after_edit, errors, started


def lines_run(step):
    """How many lines of generated code a step goes through."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += event == "line"
        return trace if is_generated(frame.f_code) else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        step()
    finally:
        sys.settrace(before)
    return count


def branch(name, start, length):
    kinds = ("type: add, a: {}, b: 1", "type: ema, x: {}, n: 1", "type: mul, a: {}, b: 1")
    read = [start, *(f"${name}{each}" for each in range(length))]
    return "".join(f"{name}{each}: {{{kinds[each % 3].format(read[each])}}}\n" for each in range(length))


def switched(length):
    return started(
        f"""x: {{type: feed, subject: s, field: x}}
        case: {{type: feed, subject: s, field: case, of: int}}
        way: {{type: switch, x: $x, case: $case, cases: 3}}
        {branch("a", "$way.out0", length)}{branch("b", "$way.out1", length)}\
        either: {{type: select, from: [$a{length - 1}, $b{length - 1}, $way.out2]}}
        o: {{type: output, x: $either}}"""
    )


def test_a_branch_not_taken_costs_the_same_however_long_it_is():
    counts = []
    for length in (6, 90, 600):
        instance = switched(length)
        for case in (0, 1, 2):
            tick(instance, 1, x=0.0, case=case)
        counts.append(lines_run(lambda: tick(instance, 2, x=0.0, case=2)))  # noqa: B023
        tick(instance, 3, x=1.0, case=0)
        assert values(instance) == [length / 3, length / 3, 0, 0, 1 + length / 3]
    assert max(counts) <= counts[0] + 4 < 25


def test_a_branch_behind_a_pulse_costs_nothing_as_pulses_end():
    def cost(length):
        instance = started(
            f"""x: {{type: feed, subject: x}}
            t: {{type: timer, every: 1s}}
            c: {{type: cross, a: $x, b: 0}}
            g: {{type: gate, x: $x, when: $c.up}}
            {branch("a", "$g", length)}"""
        )
        for second in range(3):
            tick(instance, second + 0.5, x=1.0)
        return lines_run(lambda: tick(instance, 3.5, x=1.0))

    assert cost(60) == cost(6)


def test_a_large_value_passes_through_as_the_same_object():
    instance = started(
        """x: {type: feed, subject: s, field: x, of: json}
        case: {type: feed, subject: s, field: case, of: int}
        way: {type: switch, x: $x, case: $case, cases: 2}
        open: {type: gate, x: $way.out1, when: true}
        either: {type: select, from: [$way.out0, $open]}
        sure: {type: default, x: $either, else: $x}
        kept: {type: hold, x: $sure}
        ns: {type: expr, expr: "range(100000 + case)"}
        route: {type: switch, x: $ns, case: $case, cases: 2}
        joined: {type: select, from: [$route.out0, $route.out1]}"""
    )
    large = list(range(100_000))
    for case in (0, 1):
        tick(instance, 1, x=large, case=case)
        table = instance.table()
        assert table["kept"]["value"] is large
        assert table["joined"]["value"] is table["ns"]["value"]


CHAIN = """x: {type: feed, subject: x, window: 3}
    a: {type: mul, a: $x.window, b: 2}
    b: {type: expr, expr: "1 / a + a"}
    c: {type: expr, expr: "sqrt(b) > 2"}
    o: {type: output, x: $c}"""


def test_a_chain_makes_one_list():
    def peak(length):
        links = "".join(f"n{each + 1}: {{type: add, a: $n{each}, b: 1.5}}\n" for each in range(length))
        instance = started(
            f"""n: {{type: feed, subject: n, of: int}}
            n0: {{type: expr, expr: "range(n)"}}
            {links}last: {{type: expr, expr: "n{length}[-1]"}}
            o: {{type: output, x: $last}}"""
        )
        tracemalloc.start()
        try:
            tick(instance, 1, n=2000)
            _, most = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert values(instance) == [1999 + 1.5 * length]
        return most

    assert peak(40) < 1.1 * peak(2)


def test_the_table_and_the_saved_state_have_the_nodes_inside_a_chain():
    instance = started(CHAIN)
    tick(instance, 1, x=1.0)
    tick(instance, 2, x=2.0)
    assert len(instance.compiled.shape.layout.elided) == 2
    for each in (instance, restored(instance)):
        assert [each.table()[id]["value"] for id in "abc"] == [[2, 4], [2.5, 4.25], [False, True]]
    assert instance.save()["nodes"]["a"] == {"ports": {"value": [2, 4]}}
    instance = after_edit(instance, CHAIN + "\nalso: {type: output, x: $b}")
    tick(instance, 3, x=0.5)
    assert sorted(values(instance), key=str) == [[2.5, 4.25, 2], [False, True, False]]


@pytest.mark.parametrize(
    ("x", "node", "cause"),
    [(1e308, "a", "not a finite"), (0.0, "b", "division by zero"), (-1.0, "c", "not a finite")],
)
def test_an_error_in_a_chain_names_its_node(x, node, cause):
    instance = started(CHAIN)
    tick(instance, 1, x=x)
    ((failed, why),) = errors(instance)
    assert (failed, cause in why) == (node, True)
    assert [id for id in "abc" if instance.table()[id]] == [id for id in "abc" if id < node]
    with pytest.raises(PausedError, match=f"node '{node}'"):
        started(CHAIN, on_error="pause").tick(at(1), [("x", x)])


def test_an_overflow_that_a_later_step_would_hide_is_an_error():
    instance = started(
        "x: {type: feed, subject: x}\na: {type: mul, a: [$x], b: $x}\nb: {type: div, a: 1, b: $a}"
    )
    tick(instance, 1, x=1e200)
    assert [node for node, _ in errors(instance)] == ["a"]


def test_spreads_of_unequal_length_repeat_node_by_node():
    instance = started(
        """x: {type: feed, subject: x}
        a: {type: add, a: [$x, 20], b: [100, 200, 300]}
        b: {type: add, a: $a, b: [0, 0, 0, 0]}
        o: {type: output, x: $b}"""
    )
    tick(instance, 1, x=10.0)
    assert values(instance) == [[110, 220, 310, 110]]


def test_the_deepest_expression_compiles_in_the_deepest_branch():
    levels = "".join(
        f"g{each + 1}: {{type: gate, x: $v{each}, when: $x.ticked}}\n"
        f"v{each + 1}: {{type: add, a: $g{each + 1}, b: 1}}\n"
        for each in range(9)
    )
    deep = "".join(f"{each} if v9 < {each} else " for each in range(78)) + "v9"
    nodes = f"x: {{type: feed, subject: x}}\nv0: {{type: add, a: $x, b: 0}}\n{levels}"
    nodes += f'e: {{type: expr, expr: "{deep}"}}'
    instance = started(nodes + "\no: {type: output, x: $e}")
    tick(instance, 1, x=100.0)
    assert values(instance) == [109]
