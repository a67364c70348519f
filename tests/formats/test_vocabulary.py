import pytest

from baton.compiler import compile_program
from baton.graph.faults import Place
from baton.protocol import formats
from baton.protocol.accord import Accord

PROGRAM = {
    "name": "p",
    "on_error": "pause",
    "nodes": {
        "x": {"type": "feed", "subject": "x"},
        "r": {"type": "rolling", "x": "$x", "n": 3},
        "e": {"type": "ema", "x": "$x", "n": 3, "partial": True},
        "f": {"type": "expr", "expr": "e + log(r.median, 2)"},
        "out": {"type": "output", "x": "$f"},
    },
}


def without(*words):
    own = formats.own_accord()
    assert set(words) <= set(own.vocabulary)
    return Accord(own.writes, [each for each in own.vocabulary if each not in words])


@pytest.mark.parametrize(
    ("word", "place"),
    [
        ("the program key 'on_error'", Place(("on_error",), on_key=True)),
        ("the node type 'ema'", Place(("nodes", "e", "type"))),
        ("the key 'partial' of ema", Place(("nodes", "e", "partial"), on_key=True)),
        ("the port 'median' of rolling", Place(("nodes", "f", "expr"), 8)),
        ("'log()' with 2 argument(s)", Place(("nodes", "f", "expr"), 4)),
        ("'+' with 2 argument(s)", Place(("nodes", "f", "expr"), 0)),
    ],
)
def test_a_word_that_the_fleet_lacks_is_refused_at_its_place(word, place):
    (fault,) = formats.unknown_words(compile_program(PROGRAM), without(word))
    assert fault.place == place
    assert word in fault.cause
    assert "baton rollout finalize" in fault.cause


def test_a_new_node_type_is_one_fault_and_not_one_for_each_of_its_keys():
    accord = without(*(each for each in formats.own_accord().vocabulary if each.endswith(("ema", "'ema'"))))
    (fault,) = formats.unknown_words(compile_program(PROGRAM), accord)
    assert fault.place == Place(("nodes", "e", "type"))


def test_new_words_that_a_program_does_not_use_do_not_matter():
    accord = without("the port 'stdev' of rolling", "'log()' with 1 argument(s)", "the node type 'alert'")
    assert formats.unknown_words(compile_program(PROGRAM), accord) == []
    assert formats.unknown_words(compile_program(PROGRAM), formats.own_accord()) == []
    assert formats.misfit(accord) is None


def test_a_release_does_not_fit_a_fleet_with_more_words_or_a_later_format():
    own = formats.own_accord()
    assert "the node type 'peak'" in formats.misfit(Accord(1, [*own.vocabulary, "the node type 'peak'"]))
    assert f"format {own.writes + 1}" in formats.misfit(Accord(own.writes + 1, own.vocabulary))
