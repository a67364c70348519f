"""No key of a `map` gets another key's value from a message that lacks a field."""

import pytest

from tests.language.support import restored, tick, values
from tests.regions.support import after_edit, errors, only_fault, started

PATCHES = """
    seen:
      inputs: [v, w]
      nodes:
        vs: {type: rolling, x: $v, n: 9, partial: true}
        both: {type: constant, value: {vs: $vs, w: $w}}
      outputs: {value: $both}
    by_disk:
      inputs: [disk, v, w]
      nodes: {inner: {type: map, patch: seen, key: $disk, limit: 9, v: $v, w: $w}}
      outputs: {value: $inner}
"""
FEEDS = """k: {type: feed, subject: s, field: k, of: text}
    j: {type: feed, subject: s, field: j, of: text}
    x: {type: feed, subject: s, field: x}
    y: {type: feed, subject: s, field: y}
    other: {type: feed, subject: t}
    setting: {type: feed, subject: s, field: setting, passive: true}
    o: {type: output, x: $m}
"""
FULL = {"k": "a", "j": "p", "x": 1.0, "y": 10.0}


def last(nodes, *messages, trigger="any"):
    instance = started(FEEDS + nodes, PATCHES, trigger=trigger)
    for second, message in enumerate(messages):
        tick(instance, second, **message)
        instance = restored(instance) if not instance.errors else instance
    return instance.table()["m"]["value"], errors(instance)


def holding(*pairs):
    return [{"vs": vs, "w": w} for vs, w in pairs]


PLAIN = "m: {type: map, patch: seen, key: $k, v: $x, w: $y}"


def test_an_instance_keeps_its_own_last_value():
    found = last(PLAIN, FULL, {"k": "b", "x": 2.0}, {"k": "c", "y": 30.0}, {"k": "a", "x": 4.0})
    assert found == (holding(([1, 4], 10), ([2], None), (None, 30)), [])


def test_a_message_without_its_key_is_an_error_and_reaches_no_instance():
    result, ((node, cause),) = last(PLAIN, FULL, {"x": 2.0, "y": 20.0})
    assert (result, node) == (holding(([1], 10)), "m")
    assert "lacks the field of 'k'" in cause


@pytest.mark.parametrize(
    ("made", "wanted"),
    [
        ("{type: add, a: $x, b: $y}", None),
        ("{type: expr, expr: 'x if y > 5 else 0'}", None),
        ("{type: expr, expr: 'x + (y if y.ticked else 5)'}", 7),
        ("{type: hold, x: $y}", 10),
        ("{type: add, a: $x, b: $other}", 102),
        ("{type: add, a: $x, b: $setting}", 1002),
    ],
)
def test_what_is_made_of_a_field_goes_with_it_unless_it_is_meant_to_last(made, wanted):
    nodes = f"made: {made}\n" + PLAIN.replace("$y", "$made")
    result, _ = last(nodes, {"other": 100.0}, {"setting": 1000.0}, FULL, {"k": "b", "x": 2.0})
    assert result[1] == {"vs": [2], "w": wanted}


def test_a_key_made_of_two_fields_needs_both():
    nodes = 'both: {type: text, text: "{k}/{j}"}\n' + PLAIN.replace("$k", "$both")
    result, ((_, cause),) = last(nodes, FULL, {"k": "b", "x": 2.0})
    assert (result, "'j'" in cause) == (holding(([1], 10)), True)


def test_a_held_key_takes_later_messages_but_no_earlier_value():
    nodes = "held: {type: hold, x: $k}\n" + PLAIN.replace("$k", "$held")
    assert last(nodes, FULL, {"k": "b"}, {"x": 2.0}) == (holding(([1], 10), ([2], None)), [])


def test_a_key_from_another_subject_lasts():
    nodes = "m: {type: map, patch: seen, key: $k, v: $other, w: 0}"
    assert last(nodes, {"k": "a"}, {"other": 1.0}, {"other": 2.0}) == (holding(([1, 2], 0)), [])


@pytest.mark.parametrize(
    "key", ["{type: gate, x: $k, when: $up}", "{type: expr, expr: \"k if up else 'z'\"}"]
)
def test_a_feed_that_only_chooses_the_key_is_no_part_of_its_message(key):
    nodes = f"""up: {{type: expr, expr: "x > other"}}
        who: {key}
        m: {{type: map, patch: seen, key: $who, v: $x, w: $other}}"""
    assert last(nodes, {"other": 0.5}, FULL) == (holding(([1], 0.5)), [])


def test_a_tick_that_waited_under_trigger_all_stays_with_its_message():
    found = last(PLAIN, {"k": "a", "y": 10.0}, {"k": "b", "x": 2.0}, trigger="all")
    assert found == (holding(([2], None)), [])


@pytest.mark.parametrize("key", ["key: $k, ", ""])
def test_keys_within_keys_or_slices(key):
    nodes = f"m: {{type: map, patch: by_disk, {key}disk: $j, v: $x, w: $y}}"
    result, found = last(nodes, FULL, {"k": "a", "j": "q", "x": 2.0}, {"k": "a", "x": 3.0})
    assert (result, [node for node, _ in found]) == ([holding(([1], 10), ([2], None))], ["m/inner"])


@pytest.mark.parametrize("key", ["key: $other, ", ""])
def test_two_fields_in_one_input_cannot_reach_keys_that_lie_further_in(key):
    nodes = f"m: {{type: map, patch: by_disk, {key}disk: $j, v: $x, w: {{a: $x, b: $y}}}}"
    assert "'w' is made of several fields" in only_fault(FEEDS + nodes, PATCHES)[0]


def test_two_fields_in_one_input_reach_inner_keys_together_through_a_key_of_their_message():
    nodes = "m: {type: map, patch: by_disk, key: $k, disk: $j, v: $x, w: {a: $x, b: $y}}"
    result, _ = last(nodes, FULL, {"k": "a", "j": "q", "x": 2.0})
    assert result == [holding(([1], {"a": 1, "b": 10}), ([2], None))]


def test_an_edit_that_moves_a_feed_to_another_subject_keeps_the_instances():
    instance = started(FEEDS + PLAIN, PATCHES, trigger="any")
    tick(instance, 0, **FULL)
    instance = after_edit(instance, FEEDS.replace("s, field: y", "u") + PLAIN, PATCHES, trigger="any")
    tick(instance, 1, y=20.0)
    tick(instance, 2, k="b", x=2.0)
    assert values(instance)[-1] == holding(([1], 20), ([2], 20))


def test_the_tests_of_fields_are_bounded():
    feeds = "".join(f"f{each}: {{type: feed, subject: s, field: f{each}}}\n" for each in range(110))
    every = f"all: {{type: constant, value: [{', '.join(f'$f{each}' for each in range(110))}]}}\n"
    maps = "".join(f"m{each}: {{type: map, patch: seen, key: $f0, v: 0, w: $all}}\n" for each in range(110))
    assert "too many feeds" in only_fault(feeds + every + maps, PATCHES)[0]
