from baton.protocol.members import SILENCE_SECONDS, Member, Roster


def member(id):
    return Member(id, "test", 0)


def beat(roster, start, end):
    for tenth in range(round(start * 10), round(end * 10) + 1):
        roster.hear(member("me"), tenth / 10)


def test_a_silent_peer_is_given_up():
    roster = Roster("me")
    roster.hear(member("peer"), 0)
    beat(roster, 0, SILENCE_SECONDS / 2)
    assert not roster.is_gone("peer")
    assert not roster.is_gone("not heard yet")
    beat(roster, SILENCE_SECONDS / 2, SILENCE_SECONDS * 2)
    assert roster.is_gone("peer")


def test_an_executor_that_was_deaf_accuses_no_one():
    roster = Roster("me")
    beat(roster, 0, 5)
    roster.hear(member("peer"), 5)
    beat(roster, 60, 60 + SILENCE_SECONDS / 2)
    assert not roster.is_gone("peer")
