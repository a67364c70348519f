"""Feeds that have no key."""

from collections.abc import Mapping

from baton.compiler import Compiled
from baton.graph.keys import shared_feeds
from baton.graph.types import Value
from baton.runtime.instance import Ticks


def as_node(window: list[Value], time: int | None, *, stale: bool = False) -> Value:
    """The saved node of a feed that has had these ticks, and has yet to start."""
    flags = {"fresh": bool(window) and not stale, "stale": stale, "due": None}
    return {"ports": {}, "producer": {"window": list(window), "time": time, **flags}}


class Shared:
    """What they have received, for the keys that begin later."""

    def __init__(self, compiled: Compiled, saved: Mapping[str, Value], seeds: Mapping[str, Value]) -> None:
        self.ids = shared_feeds(compiled.program)
        self._settings = {id: compiled.program.nodes[id].settings for id in sorted(self.ids)}
        self._latest: dict[str, Value] = {}
        for id, settings in self._settings.items():
            first = seeds.get(id, settings["initial"])
            kept = (saved.get(id) or as_node([] if first is None else [first], None))["producer"]
            self._latest[id] = {"window": kept["window"][-settings["window"] :], "time": kept["time"]}

    def take(self, time: int, ticks: Ticks) -> None:
        for id, value in ticks:
            latest = self._latest[id]
            latest["time"] = time
            latest["window"].append(value)
            del latest["window"][: -self._settings[id]["window"]]

    def fill_in(self, nodes: dict[str, Value], now: int) -> None:
        """Add to a key's saved nodes the feeds that it has yet to start."""
        for id, latest in self._latest.items():
            if id not in nodes or nodes[id]["producer"]["due"] is None:
                max_age, time = self._settings[id]["max_age"], latest["time"]
                stale = bool(max_age) and time is not None and time + max_age < now
                nodes[id] = as_node(**latest, stale=stale)

    def save(self) -> dict[str, Value]:
        """As nodes, so that the migrations of feeds apply to them."""
        return {id: as_node(**latest) for id, latest in self._latest.items()}
