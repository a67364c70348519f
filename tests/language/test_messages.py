"""Feed messages in, output objects out."""

import json

import pytest

from baton.graph.times import HOUR
from baton.graph.types import SCALARS
from baton.graph.values import UnreadableError
from baton.runtime.messages import decode, read_field, read_time
from baton.runtime.outputs import render
from tests.language.support import at, started


@pytest.mark.parametrize(
    ("payload", "field", "of", "value"),
    [
        ("21", None, "number", 21.0),
        ('"21.5"', "temp", "number", 21.5),
        ('{"value": 1e2}', None, "int", 100),
        ('{"value": "9007199254740993"}', None, "int", 2**53 + 1),
        ('{"a.b": 1, "a": {"b": 2}}', "a.b", "int", 1),
        ('{"a": {"b": [5, 6]}}', "a.b.1", "int", 6),
        ('{"a": 1}', ".", "json", {"a": 1}),
        ('"TRUE"', None, "bool", True),
        ("12", None, "text", "12"),
        ('"2024-03-01T01:00:00+01:00"', None, "time", at(0)),
        *(
            (payload, "a.b", "number", None)
            for payload in ("null", "{}", '{"a": null}', '{"a": {"b": null}}')
        ),
    ],
)
def test_a_tick_or_none(payload, field, of, value):
    assert repr(read_field(decode(payload.encode()), field, SCALARS[of])) == repr(value)


@pytest.mark.parametrize(
    ("payload", "of"),
    [
        *(
            (payload, "number")
            for payload in ("", "warm", "NaN", '"NaN"', '"1e999"', "1e999", "true", "[1]", '"1_0"')
        ),
        *((payload, "int") for payload in ("1.5", "9223372036854775808", "1e17", '"1e9999"')),
        *(("2", "bool"), ("[]", "text"), ('"\\ud800"', "text"), ('"soon"', "time"), ("1e300", "time")),
        *(("[" * depth + "]" * depth, "json") for depth in (40, 5000)),
        ("1" * 30, "json"),
    ],
    ids=lambda value: value[:20],
)
def test_unreadable(payload, of):
    with pytest.raises(UnreadableError):
        read_field(decode(payload.encode()), None, SCALARS[of])


def test_the_depth_of_a_message_has_a_fixed_limit():
    def message(depth):
        return b'{"value": 1, "text": "\\"%s", "rest": %s}' % (b"[" * 500, b"[" * depth + b"]" * depth)

    assert read_field(decode(message(199)), None, SCALARS["int"]) == 1
    for depth in (200, 950, 400_000):
        with pytest.raises(UnreadableError, match="nested more than 200 deep"):
            decode(message(depth))


def test_a_time_may_be_up_to_an_hour_ahead_of_its_storing():
    message = {"time": "2024-03-01T00:00:00Z"}
    assert read_time(message, at(0) - HOUR) == read_time({"time": at(0) / 1e6}, at(0)) == at(0)
    with pytest.raises(UnreadableError, match="more than an hour ahead"):
        read_time(message, at(0) - HOUR - 1)
    with pytest.raises(UnreadableError, match="no 'time'"):
        read_time(5, at(0))


def test_the_output_object():
    (emitted,) = started("o: {type: output, x: 1.5}").emitted
    assert json.loads(render("test", "k3x9", 17, emitted)) == {
        "program": "test",
        "uid": "k3x9",
        "output": "o",
        "seq": 17,
        "cycle": 0,
        "time": "2024-03-01T00:00:00Z",
        "value": 1.5,
    }
