"""Fields, slices, and the operators that a struct type supplies."""

import itertools

import pytest

from tests.patches.support import VECTORS, file, outputs, program, refused, value_of

NODES = """
nodes:
  p: {type: constant, value: {x: 1, y: 2.5, in: {class: a}, "odd key": true, none: null}}
  ps: {type: constant, value: [{x: 1, y: 2}, {x: 3, y: null}]}
"""
VECTOR_NODES = """
nodes:
  p: {type: constant, value: {x: 0, y: 10}}
  q: {type: constant, value: {y: 20, x: 4}}
"""


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("p.x + p.value.y", 3.5),
        ("p.in.class", "a"),
        ('p["odd key"]', True),
        ("p.none", "None"),
        ("ps.x", [1, 3]),
        ("ps.y", "None"),
        ("ps[0].y", 2),
        ("[ps, ps].x", [[1, 3], [1, 3]]),
        ('{"a": p.x, "b": {"c": [p.y]}, "d": p.none}', {"a": 1, "b": {"c": [2.5]}, "d": None}),
        ('{"it\'\'s \\"{}": 4}["it\'\'s \\"{}"]', 4),
        ('"baton"[1:3]', "at"),
        ("ps[::0]", "an argument is out of range"),
        ("ps[:p.none]", "None"),
        ("ps[p.x:].x", [3]),
        ("[int(-2.7), int(3)]", [-2, 3]),
        ("int(1e19)", "int overflow"),
        ("[one(5), zero(5)]", [1, 0]),
        ("one([2.5, 3])", [1.0, 1.0]),
    ],
)
def test_an_expression(expression, expected):
    assert repr(value_of(expression, NODES)) == repr(expected)


def test_slices_are_pythons():
    ends, items = ["", -9, -2, 0, 1, 9], [0, 1, 2, 3]
    cuts = list(itertools.product(ends, ends, ["", 2, -1]))
    expected = [items[slice(*(None if end == "" else end for end in cut))] for cut in cuts]
    written = ", ".join(f"{items}[{start}:{stop}:{step}]" for start, stop, step in cuts)
    assert value_of(f"[{written}]") == expected


def test_fields_in_wires_and_texts_and_through_state():
    compiled = program("""
    nodes:
      x: {type: feed, subject: x}
      p: {type: constant, value: {at: {x: $x}}}
      before: {type: delay, x: $p}
      line: {type: text, text: "{before.at.x:.1f} to {p.value.at.x:.0f}"}
      o: {type: output, x: {line: $line, was: $before.at.x}}
    """)
    assert outputs(compiled, 1.0, 2.0) == [{"line": "n/a to 1", "was": None}, {"line": "1.0 to 2", "was": 1}]


def test_a_struct_around_a_loop():
    compiled = program("""
    nodes:
      x: {type: feed, subject: x}
      was: {type: delay, x: $now, initial: {sum: 0, last: []}}
      now: {type: expr, expr: '{"sum": was.sum + x, "last": [x, was.sum][:1]}'}
      o: {type: output, x: $now}
    """)
    assert outputs(compiled, 1.5, 2.0)[-1] == {"sum": 3.5, "last": [2]}


def test_fields_of_json():
    compiled = program("""
    nodes:
      x: {type: feed, subject: x, field: ., of: json}
      e: {type: expr, expr: 'number(x.rooms[-1].temp) + int(x["a b"])'}
      names: {type: expr, expr: 'text([x.rooms[0], x.rooms[-1]].temp)'}
      o: {type: output, x: {e: $e, first: $x.rooms.0, names: $names}}
    """)
    rooms = [{"temp": 1}, {"temp": "20.5"}]
    assert outputs(
        compiled, {"rooms": rooms, "a b": 2}, {"rooms": 5}, {"rooms": [{"temp": "hot"}], "a b": 2}
    ) == [
        {"e": 22.5, "first": {"temp": 1}, "names": ["1", "20.5"]},
        {"e": None, "first": None, "names": None},
        {"e": None, "first": {"temp": "hot"}, "names": ["hot", "hot"]},
    ]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("p + q", {"x": 4, "y": 30}),
        ("-(p - q) * 2", {"x": 8, "y": 20}),
        ("lerp(p, q, 0.5)", {"x": 2, "y": 15}),
        ('lerp(p, q, {"x": 1, "y": 0})', {"x": 4, "y": 10}),
        ("lerp([p, q], q, [0.25, 0]).x", [1, 4]),
        ("lerp(p.y, [q.y, q.x], 0.5)", [15, 7]),
        ("p * 1e308", "the result is not a finite number"),
        ('p + {"x": 1, "y": p.x if false else [][0]}', "the index is out of range"),
    ],
)
def test_a_struct_supplies_its_operators(expression, expected):
    assert value_of(expression, VECTORS, VECTOR_NODES) == expected


def test_one_lerp_node_works_on_numbers_spreads_and_vectors():
    nodes = """
    nodes:
      x: {type: feed, subject: x}
      number: {type: lerp, a: $x, b: 10, t: 0.5}
      spread: {type: lerp, a: $x, b: [10, 20], t: 0.5}
      before: {type: delay, x: $vector, initial: {x: 0, y: 0}}
      vector: {type: lerp, a: $before, b: {x: $x, y: 8}, t: 0.5}
      twice: {type: add, a: $vector, b: $vector}
      o: {type: output, x: {number: $number, spread: $spread, y: $vector.y, twice: $twice}}
    """
    last = outputs(program(VECTORS, nodes), 4.0, 2.0)[-1]
    assert last == {"number": 6, "spread": [6, 11], "y": 6, "twice": {"x": 4, "y": 12}}


def test_programs_with_different_operators_share_no_code():
    assert value_of("(-p).y", VECTORS, VECTOR_NODES) == -10
    assert value_of("(-p).y", VECTORS.replace("a * -1", "a * -2"), VECTOR_NODES) == -20


@pytest.mark.parametrize(
    ("node", "fault"),
    [
        ("{type: hold, x: ①$p.z}", "the constant node 'p' has no port or field 'z'; it has value, x and y"),
        ("{type: hold, x: ①$p.x.y}", "an int has no field 'y'; only structs and json have fields"),
        ("{type: expr, expr: '{①x: 1}'}", """a field's name is a text in quotes, as in {"x": a}"""),
        ("""{type: expr, expr: '{"a": 1, ①"a": 2}'}""", "the field 'a' is repeated"),
        ("{type: expr, expr: '①p / 2'}", "'/' cannot take a struct …; read a field, …"),
        (
            "{type: expr, expr: '①p + 2'}",
            "'+' cannot take a struct … and an int; patches supply it for (a: {x: …",
        ),
        ("{type: expr, expr: '①[1][0.5:]'}", "'[:]' cannot take …"),
    ],
)
def test_a_fault(node, fault):
    refused(file("name: t\n", VECTORS, VECTOR_NODES) + f"  e: {node}\n", f"①: {fault}")
