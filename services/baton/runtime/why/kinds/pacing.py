"""Nodes that hold values back, or leave some out."""

from baton.graph.words import counted, length, shown, stamp
from baton.runtime.why.deciding import because
from baton.runtime.why.kinds.registry import explains, wakes
from baton.runtime.why.scenes import Finding, Seen, as_json


def _passed(node: Seen, port: str, how: str) -> Finding | None:
    """What is alike in all of them: the pulse `value` when it has one, and the ports that keep count."""
    leads = node.leads(*node.inputs.values())
    if "value" in node.ports and port in ("value", "last"):
        return Finding("passed", f"{node.name} passed on {shown(node.json('value'))}{how}", leads)
    if port != "value" and port in node.ports:
        what = "the latest that it passed on" if port == "last" else "how many values it has left out"
        return Finding("value", f"{node.claim(port)}, {what}", leads, quiet=True)
    return None


def _idle(node: Seen) -> Finding:
    text = f"{node.name} has nothing to pass on"
    if lacking := list(node.lacking()):
        return because(node, "absent", text, *lacking)
    return Finding("no_news", f"{text}: no new value has arrived", node.leads(*node.inputs.values()))


def _held(node: Seen) -> str:
    return shown(as_json(node.ports.get("_latest"), node.planned.ports["_latest"]))


@explains("throttle")
def _throttle(node: Seen, port: str) -> Finding:
    if found := _passed(node, port, ""):
        return found
    opens, x = node.memory["opens"], node.inputs["x"]
    dropping = node.arrives(x) and node.value(x) is not None
    if node.wake is None and not dropping:
        return _idle(node)
    fate = f"dropped {_held(node)}" if node.wake is None else f"holds {_held(node)} back"
    every = length(node.settings["every"])
    text = (
        f"the throttle {node.name} {fate}: it passes one value every {every}, and opens at {node.at(opens)}"
    )
    return Finding(
        "throttled", text, node.leads(x), {"until": stamp(opens), "dropped": node.memory["dropped"]}
    )


@explains("debounce")
def _debounce(node: Seen, port: str) -> Finding:
    quiet = length(node.settings["for"])
    if found := _passed(node, port, f", after {quiet} of quiet"):
        return found
    if node.wake is None:
        return _idle(node)
    text = (
        f"{node.name} holds {_held(node)} back until it has been quiet for {quiet}, at {node.at(node.wake)}"
    )
    return Finding("holding", text, node.leads(node.inputs["x"]), {"until": stamp(node.wake)})


@explains("sample")
def _sample(node: Seen, port: str) -> Finding:
    if found := _passed(node, port, ""):
        return found
    x, text = node.inputs["x"], f"{node.name} took no sample"
    if node.value(x) is None:
        return because(node, "absent", text, x)
    if "when" in node.inputs:
        when = node.inputs["when"]
        if node.value(when):
            return Finding("no_news", f"{text}: {node.spelt(when)} has not arrived anew", node.leads(when))
        return because(node, "sampling", text, when)
    if node.wake is not None:
        return Finding(
            "sampling", f"{text}; the next is at {node.at(node.wake)}", facts={"until": stamp(node.wake)}
        )
    facts = {"has": node.memory["seen"], "needs": node.settings["n"]}
    return Finding(
        "sampling",
        f"{text}: {facts['has']:,} of {counted(facts['needs'], 'value')} towards the next",
        facts=facts,
    )


@explains("defer", "merge")
def _queue(node: Seen, port: str) -> Finding:
    by = node.settings.get("by")
    if found := _passed(node, port, f", which arrived {length(by)} before" if by else ""):
        return found
    if node.wake is None:
        return _idle(node)
    count = len(node.memory["values"])
    text = f"{node.name} holds {counted(count, 'value')} back; the next is due at {node.at(node.wake)}"
    return Finding("holding", text, facts={"has": count, "until": stamp(node.wake)})


wakes("throttle", "passes on the value that it holds back")
wakes("debounce", "passes on its value, unless another arrives")
wakes("sample", "takes a sample")
wakes("defer", "passes on its next value")
wakes("merge", "passes on its next value")
