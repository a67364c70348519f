"""Outputs, webhooks and other sinks. Their findings follow a verdict that names them."""

from typing import Final

import msgspec

from baton.graph import terms as t
from baton.runtime.why.deciding import because
from baton.runtime.why.kinds.registry import OUTPUT, explains
from baton.runtime.why.scenes import Finding, Lead, Seen, fact

_MOST_PRODUCERS: Final = 3


@explains(OUTPUT)
def _output(node: Seen, port: str) -> Finding:
    x, when = node.inputs["x"], node.inputs.get("when")
    if (emitted := node.scene.emitted.get(node.id)) is not None:
        found = because(node, "fired", "its condition is met", when) if when else _unconditional(node, x)
        return found._replace(facts={**found.facts, "emitted": fact(msgspec.json.decode(emitted))})
    if when and not node.value(when):
        return because(node, "condition", "its condition is not met", when)
    if node.value(x) is None:
        return because(
            node, "absent", f"{'its condition is met, but ' if when else ''}it has nothing to emit", x
        )
    producers = [Lead(each) for each in node.scene.upstream([node.id]) if each.produces]
    if not producers:
        return Finding("skipped", "no producer feeds it, so it runs only at its start")
    text = "nothing that it reads is new"
    return Finding("skipped", text, producers[:_MOST_PRODUCERS], passes=True, gist=text)


def _unconditional(node: Seen, x: t.Term) -> Finding:
    if isinstance(x, t.Wire):
        return because(node, "fired", f"it emits every value of {node.spelt(x)}", x)
    return Finding("fired", "it has no condition, so it emits each time that it runs", node.leads(x))
