"""The programs that users submit. Each keeps a mean of `x`, so a tick lost or doubled shows ever after."""

from typing import Any, Final

STAGED: Final = "piped"
# Those on one subject share a lane.
SUBJECTS: Final = dict.fromkeys(("echo", "quiet", "dated", "hosts", STAGED), "a") | {
    "beat": "b",
    "fragile": "b",
}
# Its variants differ in their cuts alone, so its outputs are the same wherever a stage takes an edit.
_CUTS: Final = ({}, {"out": "last"}, {"x": "first", "mean": "middle", "out": "last"})
VARIANTS: Final = 3
_WARMED: Final = ("echo", "dated", "fragile", "hosts")  # a later variant has a longer window


def definition(name: str, variant: int) -> dict[str, Any]:
    """Which cycles emit or fail depends on the whole part of `x` alone, which every release reads alike."""
    cuts, variant = (_CUTS[variant], 0) if name == STAGED else ({}, variant)
    feed: dict[str, Any] = {"type": "feed", "subject": SUBJECTS[name]}
    nodes = {
        "x": feed,
        "mean": {"type": "ema", "x": "$x", "n": 9, "partial": True},
        "scaled": {"type": "expr", "expr": f"mean * {variant + 1}"},
        "high": {"type": "expr", "expr": f"x >= {(100 if name == 'quiet' else 1) + variant}"},
        "out": {"type": "output", "x": "$scaled", "when": "$high"},
    }
    program = {"name": name, "nodes": nodes}
    if name in _WARMED:
        nodes["recent"] = {"type": "rolling", "x": "$x", "n": 1 + 2 * variant, "partial": True}
        nodes["out"]["x"] = ["$scaled", "$recent.sum"]
    if name == "echo":
        feed["start"] = "last"
        nodes["copy"] = {"type": "output", "x": "$x"}
    elif name == "dated":
        program["clock"] = "data"
    elif name == "beat":
        feed["max_age"] = "500ms"
        nodes["timer"] = {"type": "timer", "every": f"{700 if variant else 900}ms"}
        nodes["count"] = {"type": "output", "x": "$timer"}
    elif name == "fragile":
        program["on_error"] = "pause"
        nodes["ratio"] = {"type": "expr", "expr": f"1 / round(x - {variant})"}
        nodes["share"] = {"type": "output", "x": "$ratio"}
    elif name == "hosts":
        program |= {"each": "host", "trigger": "any", "on_error": "pause"}
        feed["max_age"] = "900ms"
        nodes["limit"] = {"type": "feed", "subject": "b", "shared": True}
        nodes["ratio"] = {"type": "expr", "expr": f"mean / round(limit - {variant})"}
        nodes["share"] = {"type": "output", "x": "$ratio"}
    for id, stage in cuts.items():
        nodes[id]["stage"] = stage
    return program
