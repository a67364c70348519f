"""A convoy shows each message to all that read it, however they come, go and change their subjects."""

import random

import pytest

from baton.protocol.convoy import NOWHERE, Convoy
from baton.protocol.entries import Entry

SUBJECTS = "abcdef"


class Member:
    def __init__(self, chance):
        self.front = NOWHERE
        self.subjects = self.choose(chance)

    @staticmethod
    def choose(chance):
        return None if chance.random() < 0.2 else frozenset(chance.sample(SUBJECTS, chance.randrange(4)))

    def follow(self, front):
        self.front = front

    def reroute(self, chance):
        self.subjects, self.front.rerouted = self.choose(chance), True

    def reads(self, subject):
        return self.subjects is None or subject in self.subjects


@pytest.mark.parametrize("seed", range(10))
def test_a_message_is_shown_to_its_readers_alone_and_one_after_a_gap_to_all(seed):
    chance, convoy, members, position = random.Random(seed), Convoy(0), [], 0
    for _ in range(500):
        if chance.random() < 0.2:
            members.append(Member(chance))
            convoy.add(members[-1])
        if members and chance.random() < 0.15:
            convoy.remove(members.pop(chance.randrange(len(members))))
        if members and chance.random() < 0.3:
            chance.choice(members).reroute(chance)
        gap = chance.random() < 0.1
        position += 1 + gap
        entry = Entry(position, 10 * position, chance.choice(SUBJECTS), b"")
        expected = [each for each in members if gap or each.reads(entry.subject)]
        assert sorted(convoy.concerned(entry), key=members.index) == expected
        assert convoy.passes(entry)
        assert {(each.front.position, each.front.stamp) for each in members} <= {(position, entry.stamp)}


def test_it_does_not_pass_a_message_that_a_member_has_begun_to_read_meanwhile():
    convoy, member, entry = Convoy(0), Member(random.Random(0)), Entry(1, 1, "a", b"")
    member.subjects = frozenset()
    convoy.add(member)
    assert convoy.concerned(entry) == ()
    member.subjects, member.front.rerouted = frozenset("a"), True
    assert (convoy.passes(entry), member.front.position) == (False, 0)
    assert convoy.concerned(entry) == (member,)
    assert (convoy.passes(entry), member.front.position) == (True, 1)
