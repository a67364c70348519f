"""Nodes that run a patch: for each slice or key, or over and over within a cycle."""

from collections.abc import Collection
from typing import Final

from baton.graph import settings
from baton.graph.bodies import KEY, MOST_INSTANCES, MOST_ROUNDS, BodyKind, Mode
from baton.graph.kinds import Input, Setting, SettingError, Settings
from baton.graph.types import Value
from baton.nodes.registry import node

_USUAL_KEYS: Final = 1_000
_PATCH: Final = Setting(
    "patch", "The patch. Its inputs are further keys of this node.", settings.text, required=True
)


@node
class Map(BodyKind):
    """Runs a patch for each slice of its spreads or for each key, and gathers the results into spreads.

    Each instance has its own state and timers. An input `index` that is not given is the slice's number.
    """

    name, mode, stateful = "map", Mode.SLICES, True
    example = """
        patches:
          smoothed:
            inputs: [reading]
            nodes: {mean: {type: ema, x: $reading, n: 3, partial: true}}
            outputs: {value: $mean}
        nodes:
          it: {type: map, patch: smoothed, key: $word, reading: $x, expire: 1h}
    """
    inputs = (
        Input(KEY, "Whose instance gets the inputs; with a spread, each gets its slice.", required=False),
    )
    settings = (
        _PATCH,
        Setting(
            "limit",
            f"The most instances: by default {_USUAL_KEYS:,} keys, or {MOST_INSTANCES:,} slices.",
            settings.count(MOST_INSTANCES),
        ),
        Setting("expire", "Drop a key that has had no input for so long.", settings.period, 0, shapes=True),
        Setting("expire_alerting", "Drop it after so long even if it has an alert open.", settings.period, 0),
        Setting(
            "gaps",
            "If a slice has no result, the whole is `absent` (the default), or it can `skip` that slice.",
            settings.one_of("absent", "skip"),
        ),
    )
    outputs = {
        "value, …": "Each output of the patch, gathered. Keys are sorted; one with no result is left out.",
        "keys, NAME_keys": "The key or slice that each item of `value`, or of the output NAME, comes from.",
    }

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        if "expire" in given and KEY not in given:
            raise SettingError("expire", "'expire' needs a 'key'; a slice lasts as long as its spread has it")
        if "expire_alerting" in given and not 0 < settings["expire"] <= settings["expire_alerting"]:
            raise SettingError("expire_alerting", "'expire_alerting' needs an 'expire' that is no longer")
        if "gaps" in given and KEY in given:
            raise SettingError("gaps", "'gaps' is for slices; a key with no result is always left out")
        settings["keyed"] = KEY in given
        settings["limit"] = settings["limit"] or (_USUAL_KEYS if KEY in given else MOST_INSTANCES)

    def keeps(self, settings: Settings) -> int:
        return int(settings["limit"]) if settings["keyed"] else 0


@node
class Loop(BodyKind):
    """Repeats a patch within one cycle, as long as its output `while` is true.

    Each other output replaces the input of the same name for the next round. `while` is worked out first, so
    there may be no round at all. An input named `index` that is not given counts the rounds from 0.
    """

    name, mode = "loop", Mode.LOOP
    example = """
        patches:
          halve:
            inputs: [value]
            nodes:
              large: {type: expr, expr: "abs(value) > 1"}
              half: {type: div, a: $value, b: 2}
            outputs: {while: $large, value: $half}
        nodes:
          it: {type: loop, patch: halve, value: $x, limit: 100}
    """
    settings = (
        _PATCH,
        Setting("limit", "The most rounds in a cycle.", settings.count(MOST_ROUNDS), required=True),
        Setting(
            "at_limit",
            "If `while` is still true then: an `error`, or `stop` and give the values reached.",
            settings.one_of("error", "stop"),
            "error",
        ),
    )
    outputs = {
        "value, …": "Each output of the patch but `while`, at the end.",
        "rounds": "How many there were.",
    }


@node
class Reduce(BodyKind):
    """Runs a patch on each slice of its spreads in turn, within one cycle.

    Each output replaces the input of the same name for the next slice. An input named `index` that is not
    given is the slice's number.
    """

    name, mode = "reduce", Mode.REDUCE
    example = """
        patches:
          larger:
            inputs: [value, item]
            nodes: {pick: {type: expr, expr: "item if abs(item) > abs(value) else value"}}
            outputs: {value: $pick}
        nodes:
          it: {type: reduce, patch: larger, value: 0, item: [$x, $y]}
    """
    settings = (_PATCH,)
    outputs = {"value, …": "Each output of the patch after the last slice; with no slices, the input."}
