"""Nodes that are true or false for what came before."""

from baton.graph.terms import apply
from baton.graph.words import counted, length, shown, stamp
from baton.runtime.why.deciding import because, notably
from baton.runtime.why.kinds.registry import explains, times, wakes
from baton.runtime.why.scenes import Finding, Seen, as_json


@explains("cross")
def _cross(node: Seen, port: str) -> Finding:
    claim, a, b = node.claim(port), node.inputs["a"], node.inputs["b"]
    if lacking := list(node.lacking()):
        return because(node, "absent", claim, *lacking)
    found = because(
        node,
        "crossed" if node.ports.get(port) else "no_crossing",
        claim,
        apply(">" if port == "up" else "<", a, b),
    )
    if node.ports.get(port):
        return found._replace(text=f"{found.text}, having come from the other side")
    if node.value(apply(">" if port == "up" else "<", a, b)):
        return found._replace(text=f"{found.text}, but has not just come from the other side")
    return found


@explains("changed")
def _changed(node: Seen, port: str) -> Finding:
    claim, x = node.claim(port), node.inputs["x"]
    if node.value(x) is None:
        return because(node, "absent", claim, x)
    before = as_json(node.earlier["ports"].get("_last"), node.planned.ports["_last"])
    if not node.ran:
        how = ", and has not arrived anew"
    elif before is None:
        how = ", its first value" if node.earlier["ports"] else ""
    else:
        how = f", and was {shown(before)}" if node.ports.get(port) else ", as it was before"
    text, leads = f"{claim}: {node.told(x)}{how}", node.leads(x)
    is_decided = len(leads) == 1 and not leads[0].node.produces and isinstance(node.value(x), bool | str)
    return Finding(
        "changed" if node.ports.get(port) else "unchanged", text, leads, gist=text if is_decided else ""
    )


@explains("latch")
def _latch(node: Seen, port: str) -> Finding:
    claim, is_set = node.claim(port), node.ports.get(port)
    own, other = (node.inputs.get(name) for name in (("set", "reset") if is_set else ("reset", "set")))
    if own and node.arrives(own) and node.value(own):
        return notably(node, "value", f"{claim}, as it has just been {'set' if is_set else 'reset'}", own)
    if other is None:
        return Finding("latched", f"{claim}, and has no reset")
    text = f"{claim} until {'reset' if is_set else 'set'} arrives true"
    return notably(node, "latched", text, other)._replace(passes=not is_set and not node.value(other))


@explains("streak")
def _streak(node: Seen, port: str) -> Finding:
    claim, x, cells = node.claim(port), node.inputs["x"], node.memory
    if not node.value(x) or "since" not in node.ports:
        return because(node, "value" if port in node.ports else "absent", claim, x)
    row = f"{counted(cells['count'], 'time')} in a row"
    text = f"{claim}: {node.spelt(x)} has been true since {node.at(cells['since'])}, {row}"
    facts = {"since": stamp(cells["since"]), "has": cells["count"], "needs": node.settings["n"]}
    if node.wake is not None:
        text += f"; it needs {length(node.settings['for'])}, until {node.at(node.wake)}"
        facts["until"] = stamp(node.wake)
    if cells["count"] < node.settings["n"]:
        text += f"; it needs {node.settings['n']:,} in a row"
    return Finding("value" if node.ports.get("value") else "holding", text, node.leads(x), facts)


@explains("silence")
def _silence(node: Seen, port: str) -> Finding | None:
    if (since := node.ports.get("since")) is None:
        return None
    x = node.inputs["x"]
    text = f"{node.claim(port)}: {node.spelt(x)} has been quiet since {node.at(since)}"
    if node.wake is None:
        return Finding("quiet", text, node.leads(x), {"since": stamp(since)})
    text += f", and a silence takes {length(node.settings['for'])}, until {node.at(node.wake)}"
    return Finding("holding", text, node.leads(x), {"since": stamp(since), "until": stamp(node.wake)})


@explains("during")
def _during(node: Seen, port: str) -> Finding | None:
    if port not in node.ports:
        return None
    text = f"{node.claim(port)}: the time is {'within' if node.ports[port] else 'outside'} its schedule"
    if node.wake is None:
        return Finding("schedule", text)
    return Finding("schedule", f"{text} until {node.at(node.wake)}", facts={"until": stamp(node.wake)})


@explains("catch")
def _catch(node: Seen, port: str) -> Finding:
    if (cause := node.ports.get("cause")) is None:
        return Finding("no_error", f"{node.claim(port)}: no node that it watches has failed")
    when = "failed" if "value" in node.ports else "did not fail in this cycle; its last error was"
    text = f"{node.claim(port)}: {node.ports['node']} {when}: {cause}"
    return Finding("error" if "value" in node.ports else "no_error", text, facts={"cause": cause})


wakes("streak", "turns true, if its condition holds")
wakes("silence", "turns true, unless a value arrives")


@times("during")
def _edge(node: Seen) -> list[tuple[int | None, str]]:
    return [(node.wake, "turns false" if node.ports.get("value") else "turns true")]
