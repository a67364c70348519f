"""Expressions that differ only in their numbers share one reading, which must be the one each would get."""

import random
from dataclasses import replace

import pytest

from baton.compiler import read_definition
from baton.graph.reading import Reader

NUMBERS = (
    *("0", "7", "10", "0.0", "0.50", "123.456", "999999999999999999", "9223372036854775808", "007", "1_000"),
    *("1e3", "1e-5", "2E+999", "1.", ".5", "0x1f", "1.2.3", "5j", "x1", "size", "len('a 5')", "é5"),
)
JOINTS = (" + ", "-", " - -", "*", " < ", " if x1 > 2 else ", "\n+ ", " ")


def reading(expression):
    feed = {"type": "feed", "subject": "a"}
    nodes = {"x1": feed, "size": feed, "it": {"type": "expr", "expr": expression}}
    program, faults = read_definition({"name": "p", "nodes": nodes})
    node = program.nodes["it"]
    return replace(node, numerals={}), repr(node.literals), faults


@pytest.mark.parametrize("seed", range(5))
def test_a_shared_reading_equals_one_of_its_own(seed, monkeypatch):
    chance = random.Random(seed)
    expressions = [
        chance.choice(("", " ", "-"))
        + "".join(chance.choice(NUMBERS) + chance.choice(JOINTS) for _ in range(chance.randrange(4)))
        + chance.choice(NUMBERS)
        for _ in range(300)
    ]
    shared = list(map(reading, expressions))
    monkeypatch.setattr(Reader, "shared_node", lambda *_: None)
    assert shared == list(map(reading, expressions))


def test_thresholds_share_their_terms():
    (one, *_), (other, *_) = reading("x1 > 2.5"), reading("x1 > 9.0")
    assert one.outline is other.outline
    assert (one.literals, other.literals) == ([2.5], [9.0])
