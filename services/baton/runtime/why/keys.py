"""What a program's keys add to an answer."""

from collections.abc import Iterator
from itertools import islice
from typing import Final

from baton.graph.faults import nearest
from baton.graph.times import format_duration
from baton.graph.words import counted, shown
from baton.runtime.alerts import is_alerting
from baton.runtime.keys import Keyed
from baton.runtime.why.following import Reason
from baton.runtime.why.timers import Dropped, Timer

_MOST_NAMED: Final = 5
_MOST_SEARCHED: Final = 2_000  # each has to be unpacked


def unknown_key(program: Keyed, key: str | None) -> str:
    census, each = program.census(), program.compiled.program.each
    assert each
    if key is None:
        return f"it has no key at present: each begins with a message that has its {census.field}"
    text = f"there is no key {shown(key)}"
    if census.last_refused == key:
        return f"{text}: it was refused, as max_keys is {census.cap:,}"
    if near := nearest(key, program.pages.keys):
        text += f" (did you mean {shown(near)}?)"
    ways = [f"no message has had that {census.field}"]
    ways += (
        [f"it expired after {format_duration(each.expire)} without one"]
        if census.expired and each.expire
        else []
    )
    ways += [f"it was refused, as max_keys is {census.cap:,}"] if census.refused else []
    return f"{text}: {', or '.join(ways)}"


def dropped_by_keys(program: Keyed) -> Iterator[Dropped]:
    census = program.census()
    if census.refused:
        text = f"{counted(census.refused, 'message')} of new keys, as max_keys is {census.cap:,}"
        yield Dropped("", "refused", census.refused, f"{text}; the last for {shown(census.last_refused)}")
    if census.expired:
        yield Dropped("", "expired", census.expired, f"{counted(census.expired, 'key')}, which expired")


def others_alerting(program: Keyed, key: str | None) -> Iterator[Reason]:
    every = program.pages.keys
    searched = islice(every.items(), _MOST_SEARCHED)
    if others := [name for name, kept in searched if name != key and is_alerting(kept.state()["nodes"])]:
        named = others[:_MOST_NAMED]
        names = ", ".join(map(shown, named)) + (", ..." if len(others) > len(named) else "")
        among = f" of the first {_MOST_SEARCHED:,}" if len(every) > _MOST_SEARCHED else ""
        text = f"an alert is open or on its way for {counted(len(others), 'other key')}{among}: {names}"
        yield Reason(0, "", "", "other_keys", text, {"has": len(others), "keys": named})


def expiry(program: Keyed, key: str) -> Iterator[Timer]:
    each, kept = program.compiled.program.each, program.pages.keys[key]
    assert each
    if idle := each.expire_alerting if kept.held else each.expire:
        unless = "a message comes" if kept.held else "a message comes or an alert is open"
        yield Timer(kept.seen + idle, "", f"the key expires, unless {unless}")
