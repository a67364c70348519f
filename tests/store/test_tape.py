"""Stretches of a stream, read whole or by subject."""

import random

import pytest

from baton.protocol import subjects
from baton.store import tape

SUBJECTS = [subjects.feed("default", name) for name in "abc"]


@pytest.mark.parametrize(("whole", "most_bytes"), [(100_000, 2**20), (15, 2**20), (100_000, 12_000)])
async def test_any_stretch_has_exactly_its_messages(store, monkeypatch, whole, most_bytes):
    monkeypatch.setattr(tape, "_WHOLE_MESSAGES", whole)
    monkeypatch.setattr(tape, "_MOST_BYTES", most_bytes)
    chance = random.Random(whole)
    sent = [chance.choice(SUBJECTS) for _ in range(80)]
    for subject in sent:
        await store.feed.publish(subject, [b"1"])
    feed = tape.Tape(store.feed.reader, str)
    for _ in range(60):
        after, asked = chance.randrange(80), chance.sample(SUBJECTS, chance.randrange(4))
        through = min(80, after + chance.randrange(25))
        found = await feed.between(after, through, asked)
        assert [entry.seq for entry in found] == [
            seq for seq in range(after + 1, through + 1) if sent[seq - 1] in asked
        ]


async def test_a_stretch_that_is_too_large_is_refused(store, monkeypatch):
    monkeypatch.setattr(tape, "_MOST_BYTES", 10_000)
    await store.feed.publish(SUBJECTS[0], [b"1"] * 100)
    assert await tape.Tape(store.feed.reader, str).between(0, 100, SUBJECTS) is None


@pytest.mark.parametrize("whole", [0, 100])
async def test_wildcards_that_overlap_give_each_message_once(store, monkeypatch, whole):
    monkeypatch.setattr(tape, "_WHOLE_MESSAGES", whole)
    await store.feed.publish(
        [subjects.feed("default", each) for each in ("a.x", "b", "a.y", "c.x")], [b"1"] * 4
    )
    asked = [subjects.feed("default", each) for each in ("a.*", "*.x", "a.x")]
    found = await tape.Tape(store.feed.reader, str).between(0, 4, asked)
    assert [entry.seq for entry in found] == [1, 3, 4]
