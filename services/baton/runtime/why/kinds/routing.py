"""Nodes that pass a value on, or keep one."""

from baton.graph.words import counted
from baton.nodes.kernels import CAUSES, NO_SUCH_CASE
from baton.runtime.why.deciding import because, failed, notably
from baton.runtime.why.kinds.registry import explains
from baton.runtime.why.scenes import Finding, Seen


@explains("gate")
def _gate(node: Seen, port: str) -> Finding:
    x, when = node.inputs["x"], node.inputs["when"]
    if not node.value(when):
        return notably(node, "closed_gate", f"the gate {node.name} is closed", when)
    if port in node.ports:
        return because(node, "value", f"the gate {node.name} is open", when, x)
    return because(node, "absent", f"the gate {node.name} is open, but has nothing to let through", x)


@explains("switch")
def _switch(node: Seen, port: str) -> Finding | None:
    if any(node.lacking()):
        return None
    if (taken := node.ports.get("_case")) is None:
        return failed(node, CAUSES[NO_SUCH_CASE])
    case = node.inputs["case"]
    if port in node.ports:
        return because(node, "value", node.claim(port), case, node.inputs["x"])._replace(passes=False)
    text = f"{node.claim(port)}, as the switch is set to out{taken}"
    return notably(node, "closed_gate", text, case)._replace(passes=False)


@explains("hold")
def _hold(node: Seen, port: str) -> Finding:
    x = node.inputs["x"]
    if port in node.ports and node.value(x) is None:
        return notably(node, "held", f"{node.claim(port)}, held from earlier", x)._replace(passes=False)
    return because(node, "value" if port in node.ports else "absent", node.claim(port), x)


@explains("delay")
def _delay(node: Seen, port: str) -> Finding:
    x = node.spelt(node.inputs["x"])
    if port not in node.ports:
        return Finding(
            "filling", f"{node.claim(port)}: {x} had none in an earlier cycle, and there is no initial value"
        )
    earlier = node.earlier["ports"] if node.ran else node.ports
    whence = f"{x} as it was before" if "_next" in earlier else "its initial value"
    return Finding(
        "value",
        f"{node.claim(port)}: {whence}" if node.ran or "_next" not in earlier else node.claim(port),
        quiet=not isinstance(node.ports[port], bool),
    )


@explains("total")
def _total(node: Seen, port: str) -> Finding:
    if port != "final":
        text = f"{node.claim(port)}, after {counted(node.memory['count'], 'value')}"
        return Finding("value", text, node.leads(node.inputs["x"]), quiet=True)
    if "reset" not in node.inputs:
        return Finding("absent", f"{node.claim(port)}: it has no reset")
    if port in node.ports:
        return because(node, "value", f"{node.claim(port)}, at a reset", node.inputs["reset"])
    return because(node, "absent", f"{node.claim(port)} until reset arrives true", node.inputs["reset"])
