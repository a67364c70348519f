"""Nodes that need some values before they give one."""

from baton.graph.types import Value
from baton.graph.words import counted, length, stamp
from baton.runtime.why.deciding import because
from baton.runtime.why.kinds.registry import explains, wakes
from baton.runtime.why.scenes import Finding, Seen


def _filling(node: Seen, progress: str, **facts: Value) -> Finding:
    text = f"{node.name} is still filling: {progress}"
    if lacking := list(node.lacking()):
        found = because(
            node, "filling", f"{node.name} is still filling ({progress}), and gets nothing", *lacking
        )
        return found._replace(facts={**found.facts, **facts})
    return Finding("filling", text, facts=facts)


def _counting(node: Seen, port: str, has: int, needs: int) -> Finding | None:
    if port in node.ports or has >= needs:
        return None
    return _filling(node, f"{has:,} of {counted(needs, 'value')}", has=has, needs=needs)


@explains("rolling", "correlation")
def _sliding(node: Seen, port: str) -> Finding | None:
    memory, settings = node.memory, node.settings
    paired = "x" in memory
    count, over = len(memory["x" if paired else "values"]), settings["over"]
    if port in node.ports:
        text = f"{node.claim(port)}, over {counted(count, 'value')}"
        return Finding("value", text, node.leads(*node.inputs.values()), {"has": count}, quiet=True)
    if over and not settings["partial"] and (not count or memory["times"][-1] < memory["first"] + over):
        if not count:
            return _filling(node, f"no value yet, and it needs {length(over)} of them", has=0)
        ready = memory["first"] + over
        progress = f"{length(memory['times'][-1] - memory['first'])} of {length(over)}"
        return _filling(
            node,
            f"{progress}; it is ready with the first value from {node.at(ready)}",
            has=count,
            until=stamp(ready),
        )
    least = 2 if paired or port == "stdev" else 1
    if short := _counting(node, port, count, least if settings["partial"] else max(settings["n"], least)):
        return short
    if paired and port != "covariance" and not any(node.lacking()):
        sides = ("x", "y") if port == "value" else ("x",)
        if flat := [node.spelt(node.inputs[side]) for side in sides if len(set(memory[side])) == 1]:
            return Finding("absent", f"{node.claim(port)}: {flat[0]} has not moved in the window")
    return None


@explains("ema")
def _ema(node: Seen, port: str) -> Finding | None:
    return _counting(node, port, node.memory["seen"], 1 if node.settings["partial"] else node.settings["n"])


@explains("rsi")
def _rsi(node: Seen, port: str) -> Finding | None:
    return _counting(node, port, node.memory["moves"] + 1, node.settings["n"] + 1)


@explains("lag")
def _lag(node: Seen, port: str) -> Finding | None:
    has, needs = len(node.memory["values"]), node.settings["n"] + 1
    if port in node.ports:
        x = node.inputs["x"]
        text = f"{node.claim(port)}: {node.spelt(x)} as it was {counted(needs - 1, 'value')} earlier"
        return Finding("value", text, node.leads(x), quiet=not isinstance(node.ports[port], bool))
    # A full queue with no result has only just filled, unless its input is absent now.
    return None if has + 1 == needs and any(node.lacking()) else _counting(node, port, has, needs)


@explains("diff", "rate")
def _moving(node: Seen, port: str) -> Finding | None:
    if port in node.ports or any(node.lacking()):
        return None
    other = "an earlier value" if node.planned.kind.name == "diff" else "a value from an earlier time"
    return Finding("filling", f"{node.claim(port)}: it needs {other} to compare with")


@explains("tumbling")
def _tumbling(node: Seen, port: str) -> Finding:
    x, count = node.inputs["x"], node.memory["count"]
    if node.ports.get("_closing") and node.ran:
        few = "" if port in node.ports else " with too few values for it"
        return Finding("closed", f"{node.claim(port)}: its window closed{few}", node.leads(x))
    text = f"{node.claim(port)} until its window closes"
    if "close" in node.inputs:
        found = because(node, "open", f"{text} (it has {counted(count, 'value')})", node.inputs["close"])
        return found._replace(facts={**found.facts, "has": count})
    if node.settings["n"]:
        facts = {"has": count, "needs": node.settings["n"]}
        return Finding(
            "open", f"{text}: {count:,} of {counted(node.settings['n'], 'value')}", node.leads(x), facts
        )
    at = "" if node.wake is None else f" at {node.at(node.wake)}"
    facts = {"has": count, "until": node.wake and stamp(node.wake)}
    return Finding("open", f"{text}{at}; it has {counted(count, 'value')}", node.leads(x), facts)


wakes("tumbling", "closes its window")
