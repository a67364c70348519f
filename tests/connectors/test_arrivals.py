"""Which of the copies in the feed tick, with no I/O."""

import random

import pytest

from baton.compiler import compile_program
from baton.executor.sources.polling import slot_at
from baton.protocol import codec
from baton.protocol.sources import IN_FLIGHT, Arrival, Opening, Slot, Ticket, subject_read
from tests.protocol.world import Copy, Feed, Journal, run

POLL = {"type": "poll", "url": "https://x.invalid", "every": "1s"}
MQTT = {"type": "mqtt_in", "broker": "mqtt://x.invalid", "topic": "t"}


class Fed(Feed):
    """A feed with one program, which emits its source's ticks."""

    def __init__(self, source, x="$it", more=None, **keys):
        super().__init__()
        self.edit(source, x, more, **keys)

    def edit(self, source, x="$it", more=None, **keys):
        definition = {
            "name": "p",
            "nodes": {"it": source, "out": {"type": "output", "x": x}} | (more or {}),
        } | keys
        self.submit(definition)
        subject = compile_program(definition).feeds[0].subject
        self.subject = subject_read("default", self.listings["p"].uid, subject)

    def arrive(self, payload=None, **fields):
        payload = payload if payload is None or isinstance(payload, bytes) else str(payload).encode()
        self.append(self.subject, codec.encode(Arrival(payload, **fields)))
        return len(self.messages)

    def connect(self, resumed=True):
        return self.arrive(opening=Opening(len(self.messages), resumed))

    def values(self):
        return run(self).journal.values()


def test_the_first_of_each_slot_wins_also_after_a_checkpoint():
    feed = Fed(POLL)
    feed.arrive(1, slot=Slot(10, 20))
    feed.arrive(2, slot=Slot(11, 21))  # a second owner, which also began afresh
    owner = Copy("a", feed, journal := Journal()).claim().finish()
    owner.checkpoint()
    owner.finish()
    feed.arrive(3, slot=Slot(10, 20))
    feed.arrive(failure="HTTP 500", slot=Slot(20, 30))
    feed.arrive(4, slot=Slot(20, 30))
    feed.arrive(5, slot=Slot(40, 50))
    feed.arrive(6, slot=Slot(30, 40))  # from an owner that was frozen
    (source,) = Copy("b", feed, journal).claim().finish().hosted("p").standing.sources.values()
    assert journal.values() == [1, 5]
    assert (source.received, source.failures, source.last_failure, source.failing_since) == (
        2,
        1,
        "HTTP 500",
        None,
    )


def test_slots_keep_their_pace_and_skip_what_was_missed():
    assert [slot_at(now, 100, 30) for now in (90, 100, 129, 195)] == [(100, 130)] * 3 + [(190, 220)]
    assert slot_at(17, 0, 30) == (17, 47)


def test_a_tick_on_which_the_program_paused_is_taken_when_it_resumes():
    dividing = {"q": {"type": "div", "a": 1, "b": "$it"}}
    feed = Fed(POLL, "$q", dividing, on_error="pause")
    feed.arrive(0, slot=Slot(1, 2))
    feed.arrive(4, slot=Slot(1, 2))
    feed.arrive(2, slot=Slot(2, 3))
    feed.edit(POLL, "$q", {"q": {"type": "add", "a": 1, "b": "$it"}}, on_error="pause")
    feed.resume("p")
    assert feed.values() == [1, 3]


def test_an_edit_of_the_source_starts_afresh_and_forgets_the_old_one():
    feed = Fed(POLL)
    feed.arrive(1, slot=Slot(1, 100))
    old = feed.subject
    feed.edit(POLL | {"max_age": "1h", "timeout": "10s"})
    assert feed.subject == old
    feed.edit(POLL | {"url": "https://y.invalid"})
    feed.append(old, codec.encode(Arrival(b"2", slot=Slot(100, 200))))
    feed.arrive(3, slot=Slot(2, 100))
    owner = run(feed)
    assert (owner.journal.values(), list(owner.hosted("p").standing.sources)) == ([1, 3], [feed.subject])


@pytest.mark.parametrize(
    ("settings", "payload", "expected"),
    [
        ({}, b"\xef\xbb\xbf 21.5\r\n", [21.5]),
        ({}, b"+021.", [21]),
        ({}, b'"21.5"', [21.5]),
        ({}, b"null", []),
        ({}, b"", []),
        ({}, b"nan", None),
        ({"field": "0.price"}, b'[{"price": 3}]', [3]),
        ({"field": "a.b"}, b'{"a.b": 1, "a": {"b": 2}}', [1]),
        ({"of": "text"}, b"1.10", ["1.10"]),
        ({"of": "text"}, b"007", ["007"]),
        ({"of": "text"}, "[INFO] geöffnet".encode(), ["[INFO] geöffnet"]),
        ({"of": "text"}, b"\xff", None),
        ({"of": "text", "field": "state"}, b'{"state": "O', None),
        ({"of": "json"}, b"12", [12]),
        ({"of": "json"}, b"online", ["online"]),
        ({"of": "json", "field": "."}, b'{"a": [1]}', [{"a": [1]}]),
        ({"of": "json"}, b"[" * 300 + b"]" * 300, None),
        ({"of": "text", "field": "room"}, b'{"room": "forged"}', ["hall"]),
    ],
)
def test_a_payload_is_read_or_counted_as_bad(settings, payload, expected):
    feed = Fed(MQTT | settings)
    feed.arrive(payload, labels={"room": "hall"})
    owner = run(feed)
    assert (owner.journal.values(), owner.hosted("p").standing.bad_messages) == (
        expected or [],
        expected is None,
    )


def test_a_message_with_no_key_is_told_in_the_terms_of_a_source():
    feed = Fed(MQTT, each="room")
    feed.arrive(1)
    told = run(feed).hosted("p").standing.last_bad_message
    assert told.startswith("message 2 for 'it': it has no key 'room'")
    assert "a level {room}" in told


def test_a_source_may_carry_its_own_time():
    feed = Fed(MQTT, "$it.time", clock="data")
    feed.arrive('{"time": "2020-01-01T00:00:00Z", "value": 1}', labels={"room": "hall"})
    assert feed.values() == ["2020-01-01T00:00:00Z"]


@pytest.mark.parametrize("seed", range(30))
def test_a_broker_that_counts_its_ids_doubles_and_loses_nothing(seed):
    """Through lost acknowledgements, writes that are tried twice, and old links that write late."""
    dice, feed = random.Random(seed), Fed(MQTT)
    first = dice.choice([0, 65_400])
    sent = [(dice.randint(0, 1), (first + n) % 65_535 + 1) for n in range(600)]
    acknowledged = offered = 1 + IN_FLIGHT  # by which it has shown that it counts
    link, late = feed.connect(), []
    for number, (value, packet) in enumerate(sent[:offered], 1):
        feed.arrive(value, ticket=Ticket(link, number, packet, again=False))
    while acknowledged < len(sent):
        link, in_flight = feed.connect(), dice.choice([5, IN_FLIGHT, 300])
        ahead = sent[acknowledged : acknowledged + in_flight]
        copies = [
            (value, Ticket(link, number, packet, again=acknowledged + number <= offered))
            for number, (value, packet) in enumerate(ahead, 1)
        ]
        offered, stored = max(offered, acknowledged + len(ahead)), dice.randint(0, len(ahead))
        for value, ticket in copies[:stored] * dice.randint(1, 2) + late:
            feed.arrive(value, ticket=ticket)
        acknowledged, late = acknowledged + dice.randint(0, stored), copies[stored:]
    assert feed.values() == [value for value, _ in sent]


@pytest.mark.parametrize(
    ("stored", "packet", "value"),
    [
        pytest.param([1], 1, 7, id="the lowest free id"),
        pytest.param(range(1, 101), 100, 7, id="the id that came free last"),
        pytest.param(range(1, 151), 1, 7, id="ids that start again"),
        pytest.param([*range(1, 151), 1], 2, 7, id="ids that have started again"),
        pytest.param(range(1, 151), 120, 8, id="an earlier state"),
        pytest.param([*range(1, 151), 30_000, 60_000], 120, 7, id="ids that have come round"),
    ],
)
def test_a_new_message_that_was_lost_on_the_wire_is_not_taken_for_the_last_with_its_id(stored, packet, value):
    feed = Fed(MQTT)
    link = feed.connect()
    for number, each in enumerate(stored, 1):
        feed.arrive(7, ticket=Ticket(link, number, each, again=False))
    feed.arrive(value, ticket=Ticket(feed.connect(), 1, packet, again=True))
    assert feed.values() == [7] * len(stored) + [value]


def test_a_quiet_source_remembers_what_may_be_in_flight_and_little_more():
    feed = Fed(MQTT)
    link = feed.connect()
    for packet in range(1, 451):
        feed.wait(60)
        feed.arrive(packet, ticket=Ticket(link, packet, packet, again=False))
    owner = Copy("a", feed, journal := Journal()).claim().finish()
    owner.checkpoint()
    counted = owner.finish().hosted("p").standing.sources[feed.subject].counted
    assert len(counted.older) + len(counted.newer) < 2 * IN_FLIGHT
    link = feed.connect()
    for number, packet in enumerate(range(451 - IN_FLIGHT, 452), 1):
        feed.arrive(packet, ticket=Ticket(link, number, packet, again=True))
    Copy("b", feed, journal).claim().finish()
    assert journal.values() == [*range(1, 452)]


def test_a_source_fails_until_its_subscription_stands():
    def is_failing():
        return bool(run(feed).hosted("p").standing.sources[feed.subject].failing_since)

    feed = Fed(MQTT)
    feed.arrive(failure="the broker refused the subscription")
    feed.connect()
    assert is_failing()
    feed.arrive()
    assert not is_failing()


def test_a_new_session_is_not_taken_for_the_old_one():
    feed = Fed(MQTT)
    old = feed.connect()
    for packet in range(1, 151):
        feed.arrive(1, ticket=Ticket(old, packet, packet, again=False))
    feed.connect(resumed=False)
    feed.arrive(2, ticket=Ticket(old, 151, 151, again=False))  # which no broker has any more
    feed.arrive(1, ticket=Ticket(feed.connect(), 1, 150, again=True))
    assert feed.values() == [1] * 150 + [2, 1]
