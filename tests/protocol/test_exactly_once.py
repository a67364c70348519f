"""Whatever happens to a lane's copies, the journal ends with the outputs of one undisturbed run."""

import json
import random

import pytest

from baton.compiler import compile_program
from baton.graph.times import HOUR
from baton.protocol import hosted
from baton.protocol.holding import Event, Role
from baton.runtime.instance import Instance
from tests.language import generator
from tests.protocol.world import Copy, Feed, Journal, run


@pytest.fixture(autouse=True)
def _fall_behind_often(monkeypatch):
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 3)


def eventful_feed(seed, edits=True):
    """Without `edits` it has no command whose effect depends on where a program stands."""
    chance, feed = random.Random(seed), Feed()

    def draw(name):
        definition = generator.program(chance.randrange(10**6), name)
        return definition | {
            "clock": chance.choice(["wall", "data"]),
            "on_error": chance.choice(["skip"] * 3 + ["pause"]),
        }

    definitions = {name: draw(name) for name in ("a", "b", "c")}
    for definition in definitions.values():
        feed.submit(definition)
    messages = [each for one in definitions.values() for each in generator.messages(one, seed, 30)]
    for message in sorted(messages, key=lambda each: each.time):
        feed.now = max(feed.now, message.time)
        feed.tick(message.subject, message.body)
        name, luck = chance.choice(list(definitions)), chance.randrange(40)
        if luck < 2:
            feed.pause(name)
        elif luck < 6:
            feed.resume(name, silently=edits and luck == 5)
        elif luck == 6 and edits:
            feed.submit(chance.choice([draw(name), definitions[name] | {"on_error": "skip"}]))
        elif luck == 7:
            feed.send(feed.listings[name])  # a command may be sent twice
        elif luck < 14:
            feed.wait(chance.random())
            feed.mark()
    return feed


def disturb(feed, chance):
    journal, copies, late, made = Journal(), [], [], 0
    for _ in range(500):
        copies = [each for each in copies if each.holding.role is not Role.GONE]
        if len(copies) < 3:
            copies.append(Copy(f"e{(made := made + 1)}", feed, journal, back=chance.randrange(3)))
        copy, luck = chance.choice(copies), chance.randrange(100)
        holding = copy.holding
        if luck < 20:
            copy.read(chance.randrange(4))
        elif luck < 40:
            copy.catch_up(chance.randrange(4))
        elif luck < 55:
            copy.follow(chance.randrange(5))
        elif luck < 58:
            copies.remove(copy)  # a crash
        elif luck < 63 and holding.role is Role.SHADOW:
            holding.move(Event.CLAIM)  # rightly or not
        elif luck < 68 and holding.role is Role.OWNER:
            holding.pass_to(chance.choice([None, *(each.id for each in copies if each is not copy)]))
        elif luck < 76 and holding.can_checkpoint and not holding.awaits_naming:
            copy.checkpoint()
        elif luck < 80 and late:
            journal.store(late.pop(chance.randrange(len(late))))
        elif luck < 86 and holding.wants_commit:
            late.append(holding.propose(chance.randrange(1, 6), 2**20))  # it times out, and may yet be stored
            copy.read_back()
        elif holding.wants_commit:
            copy.commit(chance.choice([1, 2, 5, 1000]))
    return Copy("last", feed, journal).claim().finish()


@pytest.mark.parametrize("seed", range(60))
def test_moves_crashes_and_lost_acks_change_no_output(seed):
    feed = eventful_feed(seed)
    calm, disturbed = run(feed), disturb(feed, random.Random(seed))
    assert disturbed.journal.by_output() == calm.journal.by_output()
    for name in "abc":
        assert disturbed.hosted(name).instance.save() == calm.hosted(name).instance.save()
    for outputs in disturbed.journal.by_output().values():
        assert [each["seq"] for each in outputs] == list(range(1, len(outputs) + 1))


@pytest.mark.parametrize("seed", range(40))
def test_a_lane_gives_what_the_engine_gives_however_often_it_is_paused(seed):
    chance, feed, definition = random.Random(seed), Feed(), generator.program(seed)
    feed.now += 24 * HOUR
    feed.submit(definition)
    instance = Instance(compile_program(definition))
    for message in generator.messages(definition, seed):
        instance.tick(message.time, generator.ticks(definition, message))
        feed.tick(message.subject, message.body)
        if chance.random() < 0.2:
            chance.choice([feed.pause, feed.resume])("random")
    feed.resume("random")
    stored = [(each["output"], each["cycle"], each["value"]) for each in run(feed).journal.outputs]
    assert stored == [(each.output, each.cycle, json.loads(each.value)) for each in instance.emitted]
