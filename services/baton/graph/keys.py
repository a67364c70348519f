"""Which feeds of a program have keys, and the checks of that."""

from collections.abc import Iterator
from typing import Final

from baton.graph import wildcards
from baton.graph.each import KEY_PORT, KEY_WORD
from baton.graph.faults import Fault, Place
from baton.graph.kinds import ProducerKind, Settings
from baton.graph.plan import Plan
from baton.graph.program import Program
from baton.graph.times import format_duration

_PAIRS_COMPARED: Final = 250_000


def feeds_of(program: Program) -> dict[str, Settings]:
    return {
        id: node.settings
        for id, node in program.nodes.items()
        if isinstance(node.outline.kind, ProducerKind) and "subject" in node.settings
    }


def shared_feeds(program: Program) -> frozenset[str]:
    return frozenset(id for id, feed in feeds_of(program).items() if feed.get("shared"))


def key_faults(program: Program, plan: Plan) -> Iterator[Fault]:
    feeds = feeds_of(program)
    for id, cause in _keyed_faults(program, feeds) if program.each else _unkeyed_faults(feeds, plan):
        yield Fault(program.nodes[id].places[0] if id else Place(("each",)), cause)


def with_key_advice(fault: Fault, program: Program) -> Fault:
    """With `each: host`, it is natural to write `{host}`."""
    if program.each and fault.cause.startswith(missing := f"there is no node '{program.each.field}'"):
        feed = next(iter(feeds_of(program)), "FEED")
        return fault._replace(cause=f"{missing}; the key is a port of each feed, as in {feed}.{KEY_PORT}")
    return fault


def _unkeyed_faults(feeds: dict[str, Settings], plan: Plan) -> Iterator[tuple[str, str]]:
    for id, feed in feeds.items():
        if feed.get("key_word"):
            yield id, f"the feed '{id}' has 'key_word', so the program needs 'each', as in each: host"
        elif KEY_PORT in plan.nodes[id].wired:
            yield id, f"{id}.{KEY_PORT} is read, so the program needs 'each', as in each: host"


def _keyed_faults(program: Program, feeds: dict[str, Settings]) -> Iterator[tuple[str, str]]:
    assert program.each
    keyed = {id: feed for id, feed in feeds.items() if not feed.get("shared")}
    if not keyed:
        yield "", "keys come with messages, so 'each' needs a feed that is not shared"
    for id, feed in keyed.items():
        if feed.get("start"):
            cause = f"the last stored message is of one key only; give '{id}' an 'initial'"
            yield id, f"with 'each', only a shared feed takes 'start: last', as {cause}"
        if program.each.expire and program.each.expire < (age := feed.get("max_age") or 0):
            cause = f"make 'expire' at least its max_age, {format_duration(age)}"
            yield id, f"a silent key would expire before the feed '{id}' turns stale; {cause}"
    # A source, such as a poll, has its messages to itself: no wildcard matches them.
    published = (id for id in keyed if (kind := program.nodes[id].outline.kind) and KEY_WORD in kind.settings)
    yield from _ambiguous({id: keyed[id] for id in published})


def _ambiguous(keyed: dict[str, Settings]) -> Iterator[tuple[str, str]]:
    """A message has one key."""
    ways = {(feed["subject"], feed.get("key_word")): id for id, feed in keyed.items()}
    by_word = [(subject, word, id) for (subject, word), id in ways.items() if word]
    if len({word for _, word in ways}) < 2:
        return
    if len(by_word) * len(ways) > _PAIRS_COMPARED:
        yield "", "too many subjects differ in 'key_word'; join them with wildcards, or split the program"
        return
    for subject, word, id in by_word:
        for (other_subject, other_word), other in ways.items():
            if (other_word or 0) < word and wildcards.overlap(subject, other_subject):
                cause = "so they need the same 'key_word'"
                yield id, f"the feeds '{id}' and '{other}' can read the same message, {cause}"
                break
