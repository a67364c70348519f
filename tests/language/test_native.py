"""numba compiles every operator, every numeric node and whole cycles, and gives Python's bits and faults."""

import functools
import itertools
import math
import random

import numba
import numpy as np
import pytest
from numba.experimental import jitclass
from numba.extending import register_jitable

from baton.compiler import compile_program
from baton.compiler.examples import example_program
from baton.compiler.files import compile_files
from baton.graph import types
from baton.graph.inference import Call
from baton.graph.kinds import NumericKind
from baton.graph.operators import signature
from baton.graph.plan import START
from baton.graph.terms import walk
from baton.graph.types import ANY, BOOL, INT, NUMBER, TEXT, TIME, Spread
from baton.nodes import LIBRARY
from baton.nodes.changes import total_reset
from baton.nodes.kernels import KERNELS
from baton.nodes.tumbling.batch import batch_reopen
from baton.runtime import tables
from tests.language.edges import EDGES, random_value
from tests.language.support import at, compiled
from tests.support import ROOT

for kernel in KERNELS:
    register_jitable(kernel)

DTYPES = {NUMBER: np.float64, INT: np.int64, TIME: np.int64, BOOL: np.bool_}


def bits(value):
    """repr tells -0.0 from 0.0, 1 from 1.0 and True, and any two floats apart."""
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


# Operators


def test_every_operator_on_single_numbers_is_a_kernel():
    for overloads in LIBRARY.operators.values():
        for overload in overloads:
            if {*overload.parameters, overload.result} <= {NUMBER, INT, BOOL}:
                assert overload.inline or overload.function in KERNELS


def numeric_overloads():
    for name, overloads in LIBRARY.operators.items():
        for overload in (each for each in overloads if each.inline or each.function in KERNELS):
            scalars = {types.innermost(of) for of in overload.parameters}
            for shared in (
                (NUMBER, INT, BOOL) if ANY in scalars else (None,) if scalars <= DTYPES.keys() else ()
            ):
                parameters = [
                    types.spread_to(shared, types.depth(of)) if types.innermost(of) == ANY else of
                    for of in overload.parameters
                ]
                yield pytest.param(overload, parameters, id=f"{name} of {', '.join(map(str, parameters))}")


def arguments_for(parameters):
    chance = random.Random(1)

    def edges(of):
        if isinstance(of, Spread):
            return [[], *(chance.choices(EDGES[of.item], k=chance.randint(1, 4)) for _ in range(60))]
        return EDGES[of]

    yield from itertools.product(*map(edges, parameters))
    for _ in range(2000):
        yield [random_value(chance, of) for of in parameters]


@functools.cache
def both_tiers(function, inline, count):
    if inline:
        names = ["a", "b"][:count]
        function = eval(f"lambda {', '.join(names)}: {inline.format(*names)}")
    return function, numba.njit(function)


@pytest.mark.parametrize(("overload", "parameters"), list(numeric_overloads()))
def test_operator(overload, parameters):
    python, native = both_tiers(overload.function, overload.inline, len(parameters))
    for arguments in arguments_for(parameters):
        arrays = [
            np.array(each, DTYPES[of.item]) if isinstance(of, Spread) else each
            for each, of in zip(arguments, parameters, strict=True)
        ]
        fault, native_fault = [0], np.zeros(1, np.int64)
        wanted = python(*[fault][: len(overload.buffers)], *arguments)
        got = native(*[native_fault][: len(overload.buffers)], *arrays)
        assert (bits(got), native_fault[0]) == (bits(wanted), fault[0]), arguments
        assert fault[0] or bits(overload.function(*[[0]][: len(overload.buffers)], *arguments)) == bits(
            wanted
        )


# Numeric nodes

NODES = {name: kind.example for name, kind in LIBRARY.kinds.items() if isinstance(kind, NumericKind)}
NODES["rolling by count"] = "nodes: {it: {type: rolling, x: $x, n: 7, p: 10}}"
RESETS = (batch_reopen, total_reset)
NODES["sample"] = "nodes: {it: {type: sample, x: $x, n: 3}}"


@pytest.mark.parametrize("name", NODES)
def test_numeric_node_on_views_of_flat_buffers(name):
    program = compile_program(example_program("native", NODES[name]))
    node, chance = program.shape.plan.nodes["it"], random.Random(name)
    calls = [part for rule in node.rules for part in walk(rule.term) if isinstance(part, Call)]
    kernels = [call.overload.function for call in calls if call.overload.buffers]
    kernels = list(dict.fromkeys(kernels))
    assert kernels
    floats, ints = node.kind.allocate(program.program.nodes["it"].settings, node.wired, None)
    all_floats, all_ints = np.array([7.0, *floats, 7.0]), np.array([7, 0, *ints, 7], np.int64)
    python = {"fault": [0], "floats": floats, "ints": ints}
    native = {"fault": all_ints[1:2], "floats": all_floats[1:-1], "ints": all_ints[2:-1]}
    now = at(0)

    def argument(parameter, of, lenient):
        if parameter == "now":
            return now
        if lenient and chance.random() < 0.1:
            return None
        if of == NUMBER:
            return chance.choice(EDGES[of]) if chance.random() < 0.05 else round(chance.gauss(0, 2), 1)
        return chance.choice((1, 4, 2_000_000)) if of == INT else chance.random() < 0.5

    for _ in range(1000):
        now += chance.choice((250_000, 1_000_000, 4_000_000))
        python["fault"][0] = native["fault"][0] = 0
        # What starts a window or total anew comes seldom, so that there is something in it.
        for kernel in (each for each in kernels if each not in RESETS or chance.random() < 0.2):
            overload = signature(kernel)
            names = kernel.__code__.co_varnames[len(overload.buffers) :]
            arguments = list(map(argument, names, overload.parameters, overload.lenient))
            wanted = kernel(*map(python.get, overload.buffers), *arguments)
            got = natively(kernel)(*map(native.get, overload.buffers), *arguments)
            assert bits(got) == bits(wanted), (kernel.__name__, arguments)
        assert bits(all_floats) == bits([7.0, *floats, 7.0])
        assert bits(all_ints) == bits([7, *python["fault"], *ints, 7])


def numba_type(of):
    return numba.types.unicode_type if of == TEXT else numba.from_dtype(DTYPES[of])


@functools.cache
def natively(kernel):
    """Compiled once, for the types that it is declared with."""
    overload = signature(kernel)
    buffers = [numba.float64[::1] if name == "floats" else numba.int64[::1] for name in overload.buffers]
    parameters = [
        numba.optional(numba_type(of)) if lenient else numba_type(of)
        for of, lenient in zip(overload.parameters, overload.lenient, strict=True)
    ]
    return numba.njit((*buffers, *parameters))(kernel)


# Whole cycles

MIXED = """
    x: {type: feed, subject: x}
    smooth: {type: ema, x: $x, n: 3}
    turn: {type: cross, a: $x, b: $smooth}
    high: {type: expr, expr: "min(x, smooth) ** 3 > 1 or turn.up or abs(-side) > 5"}
    level: {type: alert, warn: $high, for: 2s, repeat: 5s}
    before: {type: delay, x: $total, initial: 0.0}
    total: {type: expr, expr: "round(before / 2 + x / (x / x), 2) if not turn.down else 0"}
    side: {type: expr, expr: "round(x) * 4611686018427387904 // 4611686018427387904"}
    route: {type: switch, x: $total, case: $side, cases: 2}
    kept: {type: hold, x: $route.out1}
    out: {type: output, x: $kept, when: $high}
"""


class Log:
    """Boils down what a cycle tells; the same class serves both tiers."""

    def __init__(self):
        self.emitted, self.missed, self.failed = 0.0, 0, 0

    def emit(self, node, value):
        self.emitted = value

    def miss(self, node):
        self.missed += 1

    def fail(self, node, code):
        self.failed += code


NativeLog = jitclass({"emitted": numba.float64, "missed": numba.int64, "failed": numba.int64})(Log)


def native_table(program, table):
    """A jitclass with the table's attributes and values; every port is optional."""
    layout, fields = program.shape.layout, {}
    for id, ports in layout.ports.items():
        for port, attribute in ports.items():
            fields[attribute] = numba.optional(numba_type(program.shape.plan.nodes[id].ports[port]))
    values = {attribute: getattr(table, attribute) for attribute in layout.attributes()}
    for floats, ints in layout.slices.values():
        values |= {floats: np.array(values[floats], np.float64), ints: np.array(values[ints], np.int64)}
    fields = {attribute: numba.typeof(value) for attribute, value in values.items()} | fields
    native = jitclass(fields)(type("Table", (), {"__init__": lambda self: None}))()
    return native, values


@pytest.mark.parametrize("name", ["breakout", "mixed"])
def test_a_generated_cycle_compiles_unchanged(name):
    breakout = compile_files([(name, (ROOT / "examples" / "breakout.yaml").read_bytes())]).programs[0]
    program = breakout if name == "breakout" else compiled(MIXED)
    shape, chance = program.shape, random.Random(name)
    (feed,) = program.feeds
    table = tables.build_table(program, {})
    shape.rest(table, START, [0])
    native, values = native_table(program, table)
    # One function each to fill and read the table: numba would compile two for every attribute.
    scope = {}
    exec(f"def fill(t, v): {', '.join(f't.{each}' for each in values)} = v", scope)
    exec(f"def read(t): return {', '.join(f't.{each}' for each in values)}", scope)
    numba.njit(scope["fill"])(native, tuple(values.values()))
    cycle, read = numba.njit(shape.cycle), numba.njit(scope["read"])
    log, native_log, fault = Log(), NativeLog(), np.zeros(1, np.int64)
    ran, emitted = shape.plan.nodes[feed.node].bit, set()
    for second in range(2000):
        x = (
            chance.choice((0.0, 1e200, None, 2.675))
            if chance.random() < 0.01
            else chance.gauss(math.sin(second), 1)
        )
        setattr(table, feed.node, x)
        setattr(native, feed.node, x)
        shape.cycle(table, ran, at(second), [0], log)
        cycle(native, ran, at(second), fault, native_log)
        assert list(map(bits, read(native))) == list(map(bits, scope["read"](table))), second
        assert (native_log.emitted, native_log.missed, native_log.failed) == tuple(vars(log).values())
        emitted.add(log.emitted)
    assert len(emitted) > 20
    assert log.failed
