"""What a cohort tells its caller, and what it does with state that it cannot trust."""

import math
import random
from array import array
from unittest import mock

import pytest

from baton.compiler.native.placing import SHORT_TEXT
from baton.compiler.native.records import MARGIN
from baton.graph.types import INT_MAX, INT_MIN
from baton.nodes.rolling.layout import OVER
from baton.runtime.instance import Instance
from baton.runtime.native import Cohort, Member
from baton.runtime.native.machine import DamagedStateError, Machine
from tests.language.support import at, compiled, drain, tick
from tests.native.support import code_for, shown

NODES = """
    x: {type: feed, subject: x, FEED}
    name: {type: feed, subject: name, of: text, passive: true}
    usual: {type: rolling, x: $x, n: 5}
    high: {type: expr, expr: "x > LEVEL and not usual.mean + usual.stdev > 1e9 and name != 'test'"}
    level: {type: alert, warn: $high, repeat: 1s}
    words: {type: text, text: "WORDS{level}"}
    page: {type: output, x: $words, when: $high}
"""


def started(level=10.0, words="now ", feed="window: 1", **keys):
    nodes = NODES.replace("LEVEL", str(level)).replace("WORDS", words).replace("FEED", feed)
    instance = Instance(compiled(nodes, **keys))
    instance.start(at(0))
    for second in range(5):
        tick(instance, second, x=1.0, name="a")
    return instance


@pytest.fixture
def cohort():
    return Cohort(code_for(started().compiled))


def test_it_tells_only_of_members_with_news(cohort):
    low, high, other = (cohort.adopt(started(*each)) for each in ((10.0,), (30.0,), (15.0, "so ")))
    assert cohort.tick(at(5), [("x", 2.0)], mark=7) == ((), {})
    assert [*cohort.tick(at(6), [("x", 20.0)], mark=8)[0]] == [low, other]
    assert (drain(low), drain(high), drain(other)) == (
        [(6, "page", "now warn")],
        [],
        [(6, "page", "so warn")],
    )
    cohort.tick(at(6), [("name", "b")], mark=9)
    assert (low.due, low.cycled_at, cohort.cycles) == (at(7), 8, 6)


def test_a_member_with_too_many_timers_does_not_get_the_tick(cohort):
    busy, idle, alone = cohort.adopt(started()), cohort.adopt(started(30.0)), started()
    cohort.tick(at(5), [("x", 20.0)])
    assert [*cohort.tick(at(900), [("x", 1.0)], most=300)[1]] == [busy]
    assert (busy.clock, idle.clock) == (at(305), at(900))
    for running, steps in ((busy, [(900, 1.0)]), (alone, [(5, 20.0), (900, 1.0)])):
        for second, x in steps:
            tick(running, second, x=x)
    assert (busy.emitted, shown(busy)) == (alone.emitted, shown(alone))


def test_a_member_saves_nothing_of_the_one_that_emitted_first(cohort):
    cohort = Cohort(cohort.code, Machine(cohort.code.blueprint, cohort.code.entry))
    feeds = "window: 3, initial: 7", "window: 1"
    members, alone = [cohort.adopt(started(feed=it)) for it in feeds], [started(feed=it) for it in feeds]
    cohort.tick(at(5), [("x", 20.0)])
    for each in alone:
        tick(each, 5, x=20.0)
    assert list(map(shown, members)) == list(map(shown, alone))


def test_members_leave_from_any_place(cohort):
    first, second, third = (cohort.adopt(started(level)) for level in (10.0, 20.0, 30.0))
    instance = first.release()
    assert [*cohort.tick(at(5), [("x", 25.0)])[0]] == [second]
    assert (instance.cycle, third.cycle, len(cohort)) == (5, 6, 2)
    with pytest.raises(ValueError, match="no member"):
        cohort.remove(first)


def test_an_exception_leaves_nothing_for_the_next_cohort(cohort, monkeypatch):
    cohort.adopt(started())
    (other := Cohort(cohort.code)).adopt(started())
    with monkeypatch.context() as patch:
        patch.setattr(Instance, "emit", mock.Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            cohort.tick(at(5), [("x", 20.0)])
    assert (cohort.current, other.tick(at(5), [("x", 1.0)])) == (None, ((), {}))


def test_an_exception_passes_through_native_code(cohort, monkeypatch):
    cohort.adopt(Instance((instance := started()).compiled, instance.save()))
    monkeypatch.setattr(Member, "rest_after_start", mock.Mock(side_effect=KeyboardInterrupt))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            cohort.tick(at(5), [("x", 20.0)])


def test_texts_that_have_passed_are_forgotten(cohort):
    member = cohort.adopt(started())
    for number in range(5000):
        cohort.tick(at(5), [("name", f"name {number}"), ("x", 1.0)])
    assert cohort.texts.number("another") < 1100
    assert member.table()["name"]["value"] == "name 4999"


def test_what_stays_on_python(cohort):
    assert cohort.adopt(Instance(started().compiled)) is None
    assert cohort.adopt(started(on_error="pause")) is None
    assert cohort.adopt(started(words="w" * (SHORT_TEXT + 1))) is None
    for odd in (1, "1.0", [1.0]):
        saved = (instance := started()).save()
        saved["nodes"]["x"]["ports"]["last"] = odd
        assert cohort.adopt(Instance(instance.compiled, saved)) is None
    assert not cohort


def test_no_state_leads_a_write_out_of_the_record(cohort, monkeypatch):
    """Slices are filled with nonsense, which is more than a restored state could do to them."""
    chance, stopped, fence = random.Random(1), 0, array("q", [7] * 64)
    blueprint = cohort.code.blueprint
    monkeypatch.setattr(Member, "make_room", mock.Mock(side_effect=DamagedStateError))  # it would move
    for _ in range(300):
        member = cohort.adopt(started())
        record, size = member.record, len(member.record.words)
        for _ in range(chance.randint(1, 4)):
            word = chance.choice((-1, -9, 0, 1, 3, 40, size, 10**6, INT_MAX, INT_MIN))
            cell = chance.choice([each for each in blueprint.slices if record.words[each.at + 1]])
            index = chance.randrange(record.words[cell.at + 1])
            place = (record.words[cell.at] - record.address()) // 8 + index
            if cell.of == "floats":
                record.numbers[place] = chance.choice((math.nan, math.inf))
            elif index != OVER:  # with a false count too, a window would drop values for years
                record.words[place] = word
        fenced = fence + record.words + fence
        shift = fenced.buffer_info()[0] + 8 * len(fence) - record.address()
        for cell in blueprint.slices:
            fenced[len(fence) + cell.at] += shift
        cohort._addresses[0] += shift
        try:
            for second in range(5, 25):
                cohort.tick(at(second), [("x", chance.random())], most=3)
        except DamagedStateError:
            stopped += 1
        assert fenced[: len(fence)] == fence
        assert fenced[-len(fence) - MARGIN :] == array("q", [0] * MARGIN) + fence
        cohort.remove(member)
    assert stopped > 10
