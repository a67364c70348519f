"""Producers: the nodes that start cycles. The synchroniser sets their ports."""

from collections.abc import Collection, Hashable, Iterator
from typing import ClassVar, Final

from baton.graph import limits, settings
from baton.graph.each import KEY_PORT, KEY_WORD, SHARED, settle_feed
from baton.graph.kinds import Change, Keeping, ProducerKind, Rule, Setting, SettingError, Settings, Use
from baton.graph.terms import FALSE, Given, Own, first
from baton.graph.times import NEVER
from baton.graph.types import BOOL, SCALARS, TIME, Spread, Type, Value
from baton.graph.values import UnreadableError, read_value
from baton.graph.wildcards import read_pattern
from baton.nodes.registry import node

SETTINGS: Final = (
    Setting("window", "How many ticks to keep.", settings.count(limits.WINDOW), 1),
    Setting("passive", "Never waited for; its ticks join the group's next cycle.", settings.flag, False),
)
OUTPUTS: Final = {
    "time": "The time of the latest tick.",
    "window": "The last `window` ticks, oldest first; short until full.",
    "ticked": "A pulse in the cycle that takes a tick.",
}


def producer_rules(use: Use, of: Type) -> Iterator[Rule]:
    yield Rule("value", Given(of))
    yield Rule("time", Given(TIME))
    yield Rule("ticked", Given(BOOL), resting=FALSE, pulse=True)
    if "window" in use.wired:
        yield Rule("window", Given(Spread(of)))


class Windowed(ProducerKind):
    def keeps(self, settings: Settings) -> int:
        return int(settings["window"])

    def keeping(self, before: Settings, after: Settings) -> Keeping:
        return Keeping("its latest ticks", is_whole=after["window"] <= before["window"])

    def adjust(self, saved: Value, change: Change) -> None:
        for part in (saved["producer"], saved["ports"]):
            if "window" in part:
                part["window"] = part["window"][-change.after["window"] :]


@node
class Feed(Windowed):
    """Ticks with each message on a subject.

    With no tick for `max_age`, counted from the start too, `stale` turns true and `value` absent, the group
    cycles at once with any ticks waiting, and it no longer waits for this feed until it ticks again.
    """

    name = "feed"
    example = """
        nodes:
          it: {type: feed, subject: prices.acme, window: 3, max_age: 20s}
    """
    settings: ClassVar[tuple[Setting, ...]] = (
        Setting(
            "subject", "After `baton.feed.<team>.`; `*` and `>` are wildcards.", read_pattern, required=True
        ),
        Setting("field", "The key, dotted path or column; by default `value`. `.` is all.", settings.text),
        Setting("of", f"The type: {', '.join(SCALARS)}.", settings.one_of(*SCALARS), "number", shapes=True),
        Setting("initial", "The value from the start; a tick in the group's first cycle.", settings.anything),
        Setting("start", "`last` takes `initial` from the last stored message.", settings.one_of("last")),
        Setting("max_age", "How long a tick stays fresh.", settings.period),
        SHARED,
        KEY_WORD,
        *SETTINGS,
    )
    outputs = {
        "value": "The latest tick, unless it is stale.",
        **OUTPUTS,
        "stale": "Whether `max_age` has passed with no tick.",
        "last": "The latest tick, stale or not.",
        KEY_PORT: "With `each`: the key, as text, from the key's start.",
    }
    adjustable: ClassVar[tuple[str, ...]] = ("window", "passive", "max_age")

    def adjust(self, saved: Value, change: Change) -> None:
        """`max_age` counts from the last tick. With none, from the start if it had one, or else the edit."""
        super().adjust(saved, change)
        feed, ports = saved["producer"], saved["ports"]
        was, age = change.before["max_age"], change.after["max_age"]
        if was == age or feed["due"] is None:
            return
        if (since := feed["time"]) is None:
            since = feed["due"] - was if was and not feed["stale"] else change.now
        if feed["stale"] and age and (feed["time"] is None or since + age <= change.now):
            return
        if feed["stale"]:
            feed["stale"] = ports["stale"] = False
            ports |= {"value": ports["last"]} if "last" in ports else {}
        feed["due"] = max(since + age, change.now) if age else NEVER

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        settle_feed(settings)
        if settings["initial"] is not None:
            try:
                settings["initial"] = read_value(settings["initial"], SCALARS[settings["of"]])
            except UnreadableError as error:
                raise SettingError("initial", f"{error}; 'of' sets the type of a feed") from None

    def rules(self, use: Use) -> Iterator[Rule]:
        of = SCALARS[use.settings["of"]]
        yield from producer_rules(use, of)
        yield Rule("stale", Given(BOOL), resting=first(Own("stale"), FALSE))
        yield Rule("last", Given(of))
        if KEY_PORT in use.wired:
            yield Rule(KEY_PORT, Given(SCALARS["text"]))

    def source(self, settings: Settings) -> Hashable:
        return self.name, settings["subject"], settings["shared"]
