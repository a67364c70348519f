"""Keys and wildcards in a lane: messages, hand-overs, rehearsal and migrations."""

import random
from itertools import product

import pytest

from baton.graph import wildcards
from baton.graph.kinds import Migration
from baton.protocol import codec, hosted, rehearsal, subjects
from baton.protocol.checkpoints import Checkpoint, SavedProgram
from baton.protocol.lane import Lane
from baton.protocol.reporting import full_report
from baton.runtime import running
from tests.fleet.user import counting
from tests.formats.test_migrations import NEXT, NOW, release
from tests.keys.test_equivalence import KEYS, changed, keyed
from tests.language import generator
from tests.protocol.test_exactly_once import disturb
from tests.protocol.test_rehearsal import Archive, altered, checkpointed, rehearse, seldom, started
from tests.protocol.world import Copy, Feed, Journal, run

__all__ = ["release"]


def echo(name, *patterns, **feed):
    nodes = {}
    for number, subject in enumerate(patterns):
        nodes[f"x{number}"] = {"type": "feed", "subject": subject, **feed}
        nodes[f"out{number}"] = {"type": "output", "x": f"$x{number}"}
    return {"name": name, "nodes": nodes}


def by_key(copy):
    return [(each["key"], each["value"]) for each in copy.journal.outputs]


def test_patterns_match_as_in_nats():
    def matches(pattern, subject):
        if not (pattern and subject):
            return pattern == subject
        return pattern[0] == ">" or (pattern[0] in ("*", subject[0]) and matches(pattern[1:], subject[1:]))

    names = [words for length in (1, 2, 3, 4) for words in product("ab*", repeat=length)]
    patterns = [*names[:39], *((*words, ">") for words in [(), *names[:12]])]
    chance = random.Random(0)
    for _ in range(200):
        some = chance.sample(patterns, chance.randint(1, 4))
        finder = wildcards.Patterns(map(".".join, some))
        for name in names:
            assert sorted(finder.matching(".".join(name))) == sorted(
                ".".join(p) for p in some if matches(p, name)
            )
        both = any(matches(some[0], name) and matches(some[-1], name) for name in names)
        assert wildcards.overlap(".".join(some[0]), ".".join(some[-1])) == both


def test_a_message_ticks_each_feed_that_matches_once_and_in_one_cycle():
    feed = Feed()
    feed.submit(echo("many", "a.*", "a.>", "a.b"))
    feed.submit(echo("one", "a.b"))
    for number, subject in enumerate(["a.b", "a.c", "a.c.d", "a", "b.b"]):
        feed.tick(subject, number)
    feed.submit(echo("many", "b.*"))
    feed.tick("a.b", 5)
    feed.tick("b.b", 6)
    feed.remove("many")
    feed.tick("b.b", 7)
    copy = run(feed)
    assert copy.journal.values("one") == [0, 5]
    assert [(each["cycle"], each["value"]) for each in copy.journal.outputs if each["program"] == "many"] == [
        *[(1, 0)] * 3, *[(2, 1)] * 2, (3, 2), (4, 6),
    ]  # fmt: skip
    assert type(copy.lane._readership.routes) is dict


def test_a_wildcard_reads_only_its_own_teams_ticks_also_when_catching_up():
    feed = Feed()
    feed.submit(echo("all", ">"))
    for pause in (False, True):
        if pause:
            feed.pause("all")
        for subject in (
            subjects.feed("other", "x"),
            subjects.feed("default2", "x"),
            subjects.source("u0", "x"),
        ):
            feed.append(subject, b"9")
        feed.mark()
        feed.tick("x.y", 1)
        feed.tick("z", 2)
    feed.resume("all")
    copy = run(feed)
    assert (copy.journal.values(), copy.hosted("all").standing.bad_messages) == ([1, 2, 1, 2], 0)


def test_a_key_is_text_and_a_message_without_one_is_counted_and_shown():
    feed = Feed()
    feed.submit(counting("p", "x") | {"each": "tags.host"})
    for host in (7, "7", True, 'a"\n'):
        feed.tick("x", {"value": 1, "tags": {"host": host}})
    for message in (
        {"value": 1, "tags": {"host": []}},
        {"value": 1, "tags": {"host": "h" * 257}},
        {"value": 1},
        1,
    ):
        feed.tick("x", message)
    copy = run(feed)
    assert by_key(copy) == [("7", [1, 1]), ("7", [1, 2]), ("true", [1, 1]), ('a"\n', [1, 1])]
    assert [each["seq"] for each in copy.journal.outputs] == [1, 2, 3, 4]
    report = full_report(copy.hosted("p"), copy.holding)
    assert (report.bad_messages, report.keys.keyless, report.keys.count) == (4, 4, 3)
    assert "it has no key 'tags.host'; give 'x' 'shared: true'" in report.last_bad_message


def test_a_key_comes_from_a_word_of_the_subject():
    feed = Feed()
    feed.submit(echo("p", "sites.>", key_word=3) | {"each": "host"})
    for number, subject in enumerate(["sites.a.web1.cpu", "sites.b.web2", "sites.a"]):
        feed.tick(subject, {"value": number, "host": "not this"})
    copy = run(feed)
    assert by_key(copy) == [("web1", 0), ("web2", 1)]
    assert "its subject has no word 3" in copy.hosted("p").standing.last_bad_message


def test_a_late_tick_leaves_a_pending_round_to_short_steps(monkeypatch):
    feed, definition = Feed(), counting("p", "x") | {"each": "host", "clock": "data"}
    feed.submit(definition)
    for host in range(9):
        feed.tick("x", {"host": host, "value": 1, "time": 100})
    feed.pause("p")
    feed.tick("x", {"host": 0, "value": 2, "time": 99})
    feed.submit(definition | {"each": {"field": "host", "expire": "1d"}})
    feed.resume("p")
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 2)
    copy = Copy("owner", feed, Journal()).claim()
    copy.read()
    copy.catch_up()
    assert copy.hosted("p").instance.steps == 2
    assert by_key(copy.finish())[-1] == ("0", [2, 3])


def eventful_feed(seed):
    chance, feed = random.Random(seed), Feed()
    each = {"field": "host", "max_keys": chance.choice([2, 9]), **chance.choice([{}, {"expire": "30s"}])}
    keys = {
        "each": each,
        "clock": chance.choice(["wall", "data"]),
        "on_error": chance.choice(["skip", "pause"]),
    }
    definition = keyed(generator.program(seed, "p"), chance.choice("abc"), **keys)
    feed.submit(definition)
    for message in generator.messages(definition, seed):
        feed.now = max(feed.now, message.time)
        feed.tick(message.subject, message.body | {"host": chance.choice([*KEYS, *KEYS, None])})
        luck = chance.randrange(40)
        if luck < 2:
            feed.pause("p")
        elif luck < 7:
            feed.resume("p")
        elif luck < 10:
            change = chance.choice([{}, {}, {"on_error": "skip"}, {"clock": "wall"}, {"each": "time"}])
            feed.submit(changed(definition, chance) | change)
        elif luck < 15:
            feed.wait(chance.random())
            feed.mark()
    return feed


@pytest.mark.parametrize("seed", range(40))
async def test_moves_and_crashes_in_the_middle_of_rounds_change_nothing(seed, monkeypatch):
    feed = eventful_feed(seed)
    calm = run(feed)
    monkeypatch.setattr(hosted, "TIMERS_AT_ONCE", 2)
    disturbed = disturb(feed, random.Random(seed))
    assert not calm.lane.halted
    assert disturbed.journal.by_output() == calm.journal.by_output()
    assert disturbed.hosted("p").instance.save() == calm.hosted("p").instance.save()
    assert (await rehearse(checkpointed(disturbed))).differences == []


def averaging(*values):
    copy = started(seldom() | {"each": "host"})
    for number, value in enumerate(values):
        copy.feed.tick("x", {"host": f"h{number}", "value": value})
    return checkpointed(copy)


async def test_a_rehearsal_names_the_key_that_differs():
    copy = averaging(*[1] * 100, 5, 2000)
    with altered(lambda x: x + (x == 5)):
        (found,) = (await rehearse(copy)).differences
    assert str(found).startswith(
        "program p, key 'h100', node x, port value, cycle 204: stored 5.0, computed 6.0"
    )
    with altered(lambda x: x + (x == 2000)):
        differences = (await rehearse(copy)).differences
    assert [(each.key, each.part) for each in differences] == [("h101", "port value"), ("h101", "output")]


async def test_a_rehearsal_names_a_key_that_one_release_lacks(monkeypatch):
    copy = averaging(1, 2)
    monkeypatch.setattr("baton.runtime.keys.keyed.is_key", lambda name: name != "h1")
    (found,) = (await rehearse(copy)).differences
    assert (found.key, found.part, found.stored, found.computed) == ("h1", "status", "running", "absent")


@pytest.mark.parametrize("feed_is_whole", [True, False])
async def test_a_rehearsal_starts_from_a_checkpoint_at_which_a_program_was_set_apart(
    feed_is_whole, monkeypatch
):
    monkeypatch.setattr(rehearsal, "_RECENT_MESSAGES", -1)
    copy = averaging(1)
    copy.hosted("p").steps_aside = True
    for host in "abc":
        copy.feed.tick("x", {"host": host, "value": 5})
    copy.read()
    copy.checkpoint()
    copy.commit()
    copy.feed.mark()
    checkpointed(copy)
    if not feed_is_whole:
        feed = Archive.feed

        async def trimmed(self, after, *rest):
            return await feed(self, after, *rest) if after >= 5 else None

        monkeypatch.setattr(Archive, "feed", trimmed)
    findings = await rehearse(copy)
    assert (findings.differences, findings.cycles >= 6) == ([], feed_is_whole)
    with altered(lambda x: x + (x == 5)):
        assert [each.key for each in (await rehearse(copy)).differences] == ["a"] * feed_is_whole


def _memories(part):
    saved = codec.decode(part, SavedProgram)
    compiled = running.start(hosted.compile_program(saved.definition), saved.state).compiled
    return [nodes["average"]["memory"] for _, nodes in running.node_states(saved.state, compiled)]


def test_a_migration_reaches_every_keys_nodes(release):
    (part,) = averaging(*range(70)).lane.save(NOW)
    before = _memories(part)
    up, down = (
        (lambda node: node | {"memory": [node["memory"]]}),
        (lambda node: node | {"memory": node["memory"][0]}),
    )
    release(ema={NEXT: Migration(up, down)})
    assert _memories(part) == [[each] for each in before]
    assert codec.encode(codec.decode(part, SavedProgram), NOW) == part


def test_a_migration_that_fails_for_one_key_halts_the_program_and_loses_nothing(release):
    (part,) = averaging(1, 0, 2).lane.save(NOW)
    before = _memories(part)
    release(ema={NEXT: Migration(lambda node: 1 / node["ports"]["value"] and node, lambda node: node)})
    lane = Lane(0, Checkpoint(4, {}, []), None)
    lane.restore(part)
    assert (
        "for the key 'h1', the ema node 'average' cannot go"
        in lane.programs["default.p"].standing.halt.reason
    )
    (stranded,) = lane.save(NOW)
    release()
    assert _memories(stranded) == before
