"""Seeded mutations of good input. Whatever a reader is given, it accepts it or names the place of a fault."""

import json
import random

import pytest

from baton.compiler.examples import example_program
from baton.graph.types import BOOL
from baton.graph.values import UnreadableError
from baton.nodes import LIBRARY
from baton.runtime.messages import decode, read_field, read_time
from tests.language import exercise
from tests.language.support import source
from tests.support import ROOT

SCRAPS = [
    *(bytes([byte]) for byte in b"{}[]():,\"'$.&*!|>#%\\-+=?\t\n\r \0\xff09"),
    *"null 1e999 [] {} true $x &a *a \\ud800 é ** not if 9223372036854775808 '''".encode().split(),
    b"\n---\n",
]
FILES = [*(ROOT / "tests" / "cases").glob("*/program.yaml"), *(ROOT / "examples").glob("*.yaml")]
SAMPLES = {
    exercise.program_file: [b"name:" + path.read_bytes().partition(b"name:")[2] for path in sorted(FILES)],
    exercise.expression: [
        b"x + 1 if b and not x.stale else max(i, 2)",
        b"sum([x.window * 2, [1]][0]) ** 2 // 3",
        b"t + 'a' in t.window",
        b"x.time - 60 < x.time <= x.time",
        b"round(r.mean, 2) % (i << 1)",
        b"j == s or len(t) > ~i",
    ],
    exercise.template: [
        b"a {x:.1f} {{b}} {x.time:%H:%M}",
        b"{s} {j:>9} {i:#x} {b:^7}",
        b"{x.window:+,.2e} {d:.3}",
    ],
    exercise.message: [
        b'{"value": 21.5, "time": "2024-03-01T00:00:00+01:00"}',
        b'{"a": [{"b": "1e3"}], "time": 1709251200.5}',
        b'"TRUE"',
    ],
}


def mutated(chance, samples):
    content = bytearray(chance.choice(samples))
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randint(0, len(content)), chance.choice(samples)
        piece = other[chance.randrange(len(other)) :][: chance.randint(0, 12)]
        content[start : start + chance.choice((0, 1, 2, 6))] = chance.choice((chance.choice(SCRAPS), piece))
    return bytes(content)


@pytest.mark.parametrize("read", SAMPLES)
def test_mutations(read):
    chance, outcomes = random.Random(1), set()
    assert all(map(read, SAMPLES[read]))
    for _ in range(800):
        content = mutated(chance, SAMPLES[read])
        try:
            outcomes.add(read(content))
        except Exception as error:
            error.add_note(repr(content))
            raise
    assert outcomes == {True, False}


ATOMS = [
    *("x", "x.window", "x.time", "x.stale", "d", "s", "j", "t", "t.window", "r.value"),
    *("0", "2", "1.5", "'a'", "[]", "true", "1j", "é"),
]
SIGNS = ["+", "-", "*", "/", "//", "%", "**", "<", "==", "in", "not in", "and", "or", "&", "<<", "@", ","]
CALLS = ["abs", "round", "min", "max", "sum", "mean", "len", "any", "log", "-", "not", "~", ""]
FORMS = [
    *(f"(# {sign} #)" for sign in SIGNS),
    *(f"{call}({arguments})" for call in CALLS for arguments in ("#", "#, #")),
    *["[#]", "[#, #]", "#[#]", "(# if # else #)", "# < # < #"] * 4,
]


def expression(chance, depth, atoms=ATOMS, forms=FORMS):
    if chance.random() > depth / 3:
        return chance.choice(atoms)
    first, *rest = chance.choice(forms).split("#")
    return first + "".join(expression(chance, depth - 1, atoms, forms) + part for part in rest)


def test_well_formed_expressions():
    chance = random.Random(1)
    assert 100 < sum(exercise.expression(expression(chance, 3).encode()) for _ in range(1000)) < 1000


ODD = [
    *("null", "true", "0", "-1", "1.5", "1e308", ".nan", "-.inf", str(2**63), str(2**64), "''", "' '", "é"),
    *("[]", "{}", "[[]]", "[null]", "{a: null}", "{'': [$x]}", "$x", "$it", "$x.window", "36600d", "1ms"),
    *(r'"\0"', "/", "../UTC", "Europe", "'@daily'", "'0 0 L 2 *'", "'0 0 */31 * 1#2'", "a" * 300),
]


@pytest.mark.parametrize("name", LIBRARY.kinds)
def test_odd_values_at_every_key(name):
    kind = LIBRARY.kinds[name]
    program = example_program(name, kind.example)
    program["nodes"].setdefault("x", {"type": "feed", "subject": "x"})
    good = {key: json.dumps(value) for key, value in program["nodes"]["it"].items()}
    around = json.dumps(program | {"nodes": program["nodes"] | {"it": "IT"}})

    def accepts(keys):
        written = ", ".join(f"{key}: {value}" for key, value in keys.items())
        return exercise.program_file(around.replace('"IT"', f"{{{written}}}"))

    assert accepts(good)
    assert False in {accepts(good | {key.name: odd}) for key in (*kind.inputs, *kind.settings) for odd in ODD}


@pytest.mark.parametrize("digits", [b"9" * 999_900, b"9" * 999_000 + b"e9999"], ids=["slow", "overflow"])
def test_a_time_of_a_million_digits_is_no_time(digits):
    with pytest.raises(UnreadableError, match="is not a time"):
        read_time(decode(b'{"time": "%s"}' % digits), 0)


def test_deep_json_is_no_bool():
    deep = []
    for _ in range(5000):
        deep = [deep]
    with pytest.raises(UnreadableError, match="is not a bool"):
        read_field(deep, None, BOOL)


@pytest.mark.parametrize(
    "it",
    [
        "{type: expr, expr: '[d]'}",
        "{type: constant, value: {a: [$d, $never]}}",
        "{type: constant, value: {a: $e}}\ne: {type: expr, expr: 'd[never]'}",
    ],
)
def test_a_loop_of_absent_values_has_a_size(it):
    assert exercise.program_file(
        source(f"never: {{type: delay, x: $never}}\nd: {{type: delay, x: $it}}\nit: {it}")
    )
