"""The node benchmark leaves nothing out. Its timing is not tested."""

from baton.compiler.examples import examples
from baton.graph import types
from baton.nodes import LIBRARY
from loadtest.nodes.cases import cases


def test_every_kind_and_every_function_of_a_spread_has_a_case_at_two_sizes():
    found = list(cases())
    on_spreads = {
        name[:-2]
        for name, overloads in LIBRARY.operators.items()
        if name.endswith("()") and any(types.depth(of) for each in overloads for of in each.parameters)
    }
    assert (examples().keys() | on_spreads) - {case.name.partition("(")[0] for case in found} == set()
    assert all(large >= 40 * small for small, large in (case.sizes for case in found))
