"""What a keyed program does: docs/keys.md, rule by rule."""

import pytest

from baton.compiler import compile_program
from baton.graph import limits
from baton.graph.halts import OverLimitError
from baton.runtime import running
from baton.runtime.errors import PausedError
from baton.runtime.keys import KEY, keyed
from tests.keys.support import TOTAL, drain, edited, restored, started, tick
from tests.language.support import at, compiled, report, source

OVER = """
    x: {type: feed, subject: x}
    limit: {type: feed, subject: limit, shared: true, %s}
    out: {type: output, x: {x: $x, limit: $limit}}
"""
HOT = """
    x: {type: feed, subject: x}
    hot: {type: expr, expr: "x > 90"}
    alarm: {type: alert, warn: $hot, %s}
    out: {type: output, x: $alarm}
"""
SILENT = """
    x: {type: feed, subject: x, max_age: 10s}
    silent: {type: alert, warn: $x.stale}
    out: {type: output, x: $silent}
"""
INVERSE = """
    x: {type: feed, subject: x}
    by: {type: feed, subject: by, shared: true, initial: 0}
    inverse: {type: expr, expr: "%s / (x - by)"}
    out: {type: output, x: $inverse}
"""


def limits_seen(program):
    return [(seconds, key, value["limit"]) for seconds, key, value in drain(program)]


def test_each_key_has_its_own_state_and_the_program_numbers_all_cycles():
    program = started(TOTAL)
    for second, (key, x) in enumerate([("a", 1), ("b", 10), ("a", 2)]):
        tick(program, second, key, x=x)
    assert [each.cycle for each in program.emitted] == [2, 4, 5]
    assert drain(program) == [(0, "a", 1), (1, "b", 10), (2, "a", 3)]


def test_the_graph_reads_its_key_from_its_start():
    program = started(
        """
        x: {type: feed, subject: x}
        beat: {type: timer, every: 5s}
        words: {type: text, text: "{x.key} #{beat}"}
        out: {type: output, x: $words, when: $beat.ticked}
        """,
        trigger="any",
    )
    tick(program, 0, "a", x=1.0)
    tick(program, 2, "b", x=1.0)
    program = restored(program)
    program.advance(at(11))
    assert drain(program) == [(5, "a", "a #1"), (7, "b", "b #1"), (10, "a", "a #2")]


def test_a_tick_with_no_usable_key_is_counted_and_a_key_with_no_tick_begins_nothing():
    program = started(TOTAL)
    for key in (None, "", "k" * 257):
        tick(program, 1, key, x=1)
    tick(program, 2, "a")
    assert (program.census().keyless, program.key_count, program.clock) == (3, 0, at(2))


def test_a_passive_shared_feed_reaches_old_keys_and_new_ones():
    program = started(OVER % "passive: true, initial: 90")
    tick(program, 0, "a", x=1.0)
    tick(program, 1, None, limit=80.0)
    program = restored(program)
    tick(program, 2, "b", x=1.0)
    tick(program, 3, "a", x=1.0)
    assert limits_seen(program) == [(0, "a", 90), (2, "b", 80), (3, "a", 80)]


def test_an_active_shared_feed_cycles_every_key_once_in_the_order_in_which_they_began():
    program = started(OVER % "initial: 0", trigger="any")
    for key in "cab":
        tick(program, 0, key, x=1.0)
    drain(program)
    tick(program, 1, "a", x=2.0, limit=5.0)  # one message that both feeds read
    assert limits_seen(program) == [(1, "a", 5), (1, "c", 5), (1, "b", 5)]


def test_a_shared_value_is_as_old_for_a_new_key_as_for_any_other():
    program = started(OVER % "passive: true, max_age: 10s, window: 2")
    tick(program, 0, None, limit=80.0)
    tick(program, 6, "a", x=1.0)
    tick(program, 11, "b", x=1.0)
    assert limits_seen(program) == [(6, "a", 80), (10, "a", None), (11, "b", None)]


def test_a_silent_key_alerts_and_is_shown():
    program = started(SILENT)
    for second, key in [(0, "a"), (1, "b"), (9, "b"), (15, "b")]:
        tick(program, second, key, x=1.0)
    program = restored(program)
    assert (program.stale(), program.census().some_stale, program.next_due()) == (["x"], ["a"], at(25))
    tick(program, 16, "a", x=1.0)
    assert drain(program) == [(10, "a", "warn"), (16, "a", "ok")]
    assert (program.stale(), program.census().stale) == ([], 0)


def test_at_the_cap_new_keys_are_refused_until_one_expires():
    program = started(TOTAL, each="{field: host, max_keys: 2, expire: 10s}")
    for second, key in [(0, "a"), (1, "b"), (2, "c"), (3, "d"), (10, "a"), (12, "c"), (21, "a")]:
        tick(program, second, key, x=1)
        program = restored(program)
    assert drain(program) == [(0, "a", 1), (1, "b", 1), (10, "a", 2), (12, "c", 1), (21, "a", 1)]
    assert program.census()[1:7] == (2, 2, 2, "d", 0, 2)


def test_by_default_no_key_expires():
    program = started(TOTAL)
    tick(program, 0, "a", x=1)
    tick(program, 10**9, "a", x=1)
    assert drain(program)[-1][2] == 2


@pytest.mark.parametrize(("hold", "raised_at"), [("0", 0), ("1m", 60)])
def test_a_key_outlives_its_expiry_while_an_alert_is_open_or_about_to_be(hold, raised_at):
    program = started(HOT % f"for: {hold}, clear_for: 30s", each="{field: host, expire: 10s}")
    tick(program, 0, "a", x=99.0)
    tick(program, 0, "calm", x=1.0)
    program.advance(at(500))
    program = restored(program)
    assert (program.key_count, program.next_due() > at(10**9)) == (1, True)
    tick(program, 1000, "a", x=1.0)
    program.advance(at(1031))
    assert drain(program) == [(raised_at, "a", "warn"), (1030, "a", "ok")]
    assert program.key_count == 0


def test_an_alert_for_one_slice_keeps_its_key_too():
    nodes = HOT.replace("x > 90", "[x, 0] > 90") % "for: 0"
    program = started(nodes, each="{field: host, expire: 10s}")
    tick(program, 0, "a", x=99.0)
    tick(program, 0, "calm", x=1.0)
    program.advance(at(500))
    assert list(program.pages.keys) == ["a"]


def test_expire_alerting_drops_a_host_that_is_gone_for_good():
    program = started(SILENT, each="{field: host, expire: 10s, expire_alerting: 1h}")
    tick(program, 0, "a", x=1.0)
    program.advance(at(3600))
    assert (drain(program), program.key_count) == ([(10, "a", "warn")], 1)
    program.advance(at(3601))
    assert (program.key_count, program.census().expired, program.stale()) == (0, 1, [])


def test_an_error_names_its_key_and_leaves_the_others():
    program = started(INVERSE % 1, trigger="any")
    tick(program, 0, "a", x=0.0)
    tick(program, 0, "b", x=2.0)
    assert str(program.errors[0]).startswith("node 'inverse' of the key 'a' failed in cycle 2")
    assert (drain(program), program.failures) == ([(0, "b", 0.5)], {"inverse": 1})


def test_a_pause_in_a_round_goes_on_with_the_key_that_failed_after_an_edit():
    keys = {"each": "host", "trigger": "any"}
    program = started(INVERSE % 1, on_error="pause", **keys)
    for key, x in zip("abc", (1.0, 2.0, 3.0), strict=True):
        tick(program, 0, key, x=x)
    drain(program)
    with pytest.raises(PausedError) as paused:
        tick(program, 1, None, by=2.0)
    assert (paused.value.error.key, paused.value.table["x"]["value"]) == ("b", 2.0)
    assert (program.cycle, program.failures, drain(program)) == (7, {"inverse": 1}, [(1, "a", -1)])
    for numerator in (2, 3):
        program = restored(running.edit(program, compiled(INVERSE % numerator, **keys), {}))
    program.start(program.clock)
    program.advance(program.clock)
    assert ([each.key for each in program.errors], drain(program)) == (["b"], [(1, "c", 3)])
    assert program.save()["keys"]["earlier"] == []


def test_an_edit_keeps_every_key_and_starts_new_nodes_for_each():
    program = started(TOTAL)
    tick(program, 0, "a", x=1)
    program = restored(program)
    tick(program, 0, "b", x=10)
    more = TOTAL + "beat: {type: timer, every: 5s}\nbeats: {type: output, x: $beat}"
    program = edited(program, 2, more, each="{field: host, max_keys: 1}")
    tick(program, 8, "a", x=1)
    tick(program, 8, "b", x=1)
    assert drain(program) == [(7, "a", 1), (7, "b", 1), (8, "a", 2), (8, "b", 11)]


def test_adding_changing_or_removing_each_starts_afresh_but_for_shared_feeds():
    nodes = (
        TOTAL.replace("x: $total}\n", "x: [$total, $step]}\n")
        + "step: {type: feed, subject: s, passive: true%s}"
    )
    program = running.start(compiled(nodes % ""))
    tick(program, 0, None, x=1, step=7.0)
    for second, each in enumerate(["host", "rack", None], 1):
        cycle = program.cycle
        program = edited(program, second, nodes % ", shared: true", **({"each": each} if each else {}))
        tick(program, second, each and "a", x=1)
        assert drain(program) == [(second, each and "a", [1, 7])]
        assert program.cycle > cycle


def test_no_call_does_more_for_more_keys(monkeypatch):
    program = started(SILENT + "s: {type: feed, subject: s, shared: true}\nseen: {type: output, x: $s}")
    for second in (0, 1):
        for number in range(1000):
            tick(program, second, f"h{number}", x=1.0)
    loads, load = [], keyed.Keyed._load
    monkeypatch.setattr(keyed.Keyed, "_load", lambda *given: loads.append(None) or load(*given))
    assert len(list(program.pack())) == 16
    tick(program, 2, "h7", x=1.0)
    assert len(list(program.pack())) == 1

    program = running.edit(restored(program), program.compiled, {})
    assert (program.advance(at(3)), loads) == (True, [])
    definition = program.compiled.program.definition
    more = definition["nodes"] | {"more": {"type": "hold", "x": "$x"}}
    program = running.edit(program, compile_program(definition | {"nodes": more}), {})
    program.start(at(3))
    assert not program.advance(at(3), 10)
    assert len(loads) == 10
    program.advance(at(3))
    program.tick(at(3), [("s", 1.0)])
    assert not program.advance(at(3), 10)
    assert len(drain(program)) == 10


def test_an_alert_that_flaps_does_not_fill_the_heap():
    program = started(HOT % "for: 1s", each="{field: host, expire: 7d}")
    tick(program, 0, "other", x=1.0)
    for second in range(0, 2000, 2):
        tick(program, second, "a", x=99.0 * (second % 4 == 0))
    assert len(program._timers._heap) < 100


def test_a_shared_text_that_would_be_saved_too_often_is_found_early(monkeypatch):
    monkeypatch.setattr(limits, "STATE_BYTES", 100_000)
    program = started(OVER % "passive: true, of: text")
    program.tick(at(0), [("limit", "x" * 1000)])
    for number in range(640):
        program.tick(at(0), [(KEY, str(number)), ("x", 1.0)])
    for _ in range(2):
        with pytest.raises(OverLimitError, match="set 'expire'"):
            program.save()
    assert sum(key.packed is not None for key in program.pages.keys.values()) == 64


@pytest.mark.parametrize(
    ("each", "feed", "fault"),
    [
        ("[a, b]", "subject: x", "it names one field"),
        ("$x", "subject: x", "it names a field of the messages"),
        ("hosts.*", "subject: hosts.*", "give the feed 'key_word' too"),
        ("{field: h, expire: 60}", "subject: x", "for 'expire', a duration is a number and a unit"),
        ("{expire: 1h}", "subject: x", "it needs 'field'"),
        ("{field: h, expires: 1h}", "subject: x", "did you mean 'expire'?"),
        ("{field: h, max_keys: 500001}", "subject: x", "from 1 to 500,000"),
        ("{field: h, expire: 2h, expire_alerting: 1h}", "subject: x", "needs an 'expire' that is no longer"),
        ("{field: h, expire: 1m}", "subject: x, max_age: 5m", "make 'expire' at least its max_age, 5m"),
        ("h", "subject: x, shared: true", "needs a feed that is not shared"),
        ("h", "subject: x, start: last", "only a shared feed takes 'start: last'"),
        ("h", "subject: a.*.c, key_word: 1", "it is 2 for hosts.*.cpu"),
        ("h", "subject: a.*, key_word: 3", "it is 2 for hosts.*.cpu"),
        ("h", "subject: a.*, key_word: 2, shared: true", "a shared feed has no key"),
        ("h", "subject: a.*, key_word: 2}\ny: {type: feed, subject: a.b", "need the same 'key_word'"),
        (None, "subject: a.*, key_word: 2", "the program needs 'each'"),
        (None, "subject: x}\nname: {type: output, x: $x.key", "the program needs 'each'"),
        (None, "subject: a.>.b", "it comes last"),
        (None, "subject: web*", "* and > are words of their own"),
    ],
)
def test_faults(each, feed, fault):
    nodes = f"x: {{type: feed, {feed}}}\nout: {{type: output, x: $x}}"
    (found,) = report(source(nodes, **({"each": each} if each else {}))).faults
    assert fault in str(found)


@pytest.mark.parametrize("word", ["+", "#", "{host}"])
def test_a_wildcard_of_mqtt_in_a_subject_is_warned_of(word):
    nodes = f"x: {{type: feed, subject: 'hosts.{word}'}}\nout: {{type: output, x: $x}}"
    (warning,) = compiled(nodes).warnings()
    assert f"{word} is a word like any other" in str(warning)
