"""Operators give Python's own answers, or an error where Python's is not a finite number or a 64-bit int."""

import itertools
import math
import operator
import random

import pytest

from baton.graph.operators import resolve
from baton.graph.types import INT, INT_MAX, INT_MIN, NUMBER
from baton.nodes import LIBRARY
from tests.language.edges import EDGES, random_value

ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "%": operator.mod,
}
PYTHON = [
    *((name, [of, of], function) for name, function in ARITHMETIC.items() for of in (INT, NUMBER)),
    *(
        (name, [of], function)
        for name, function in {"-": operator.neg, "abs()": abs, "round()": round}.items()
        for of in (INT, NUMBER)
    ),
    ("/", [NUMBER, NUMBER], operator.truediv),
    ("**", [NUMBER, NUMBER], operator.pow),
    ("<<", [INT, INT], lambda a, bits: a << min(bits, 100)),
    (">>", [INT, INT], operator.rshift),
    ("~", [INT], operator.invert),
    ("round()", [NUMBER, INT], lambda a, digits: round(a, digits) if abs(digits) <= 22 else math.nan),
    ("sqrt()", [NUMBER], math.sqrt),
    ("log()", [NUMBER], math.log),
    ("log()", [NUMBER, NUMBER], math.log),
    ("exp()", [NUMBER], math.exp),
]


def pythons_answer(function, arguments):
    try:
        result = function(*arguments)
    except (ArithmeticError, ValueError):
        return None
    fits = (
        INT_MIN <= result <= INT_MAX
        if type(result) is int
        else type(result) is float and math.isfinite(result)
    )
    return result if fits else None


@pytest.mark.parametrize(("name", "parameters", "function"), PYTHON)
def test_pythons_answers(name, parameters, function):
    overload, chance = resolve(LIBRARY.operators[name], parameters).overload, random.Random(name)
    drawn = ([random_value(chance, of) for of in parameters] for _ in range(5000))
    for arguments in itertools.chain(itertools.product(*map(EDGES.get, parameters)), drawn):
        fault = [0]
        got = overload.function(*[fault][: len(overload.buffers)], *arguments)
        assert repr(None if fault[0] else got) == repr(pythons_answer(function, arguments)), arguments


def test_round_next_to_a_tie():
    rounded, chance = resolve(LIBRARY.operators["round()"], [NUMBER, INT]).overload.function, random.Random(1)
    for _ in range(20_000):
        digits = chance.randint(-22, 22)
        tie = float(f"{chance.randrange(10 ** chance.randint(1, 17))}.5e{-digits}")
        for a in (math.nextafter(tie, 0), tie, math.nextafter(tie, math.inf)):
            assert rounded([0], a, digits) == round(a, digits), (a, digits)
