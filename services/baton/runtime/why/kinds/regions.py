"""Nodes with a graph inside: `map`, `loop`, `reduce`, and any that keeps state for each slice."""

from collections.abc import Iterator, Sequence
from typing import Final

from baton.graph.bodies import INLET, Mode
from baton.graph.kinds import WAKE
from baton.graph.times import NEVER
from baton.graph.words import counted
from baton.runtime.alerts import is_alerting
from baton.runtime.why.deciding import because, given
from baton.runtime.why.kinds.registry import REGION, explains, times
from baton.runtime.why.scenes import Finding, Lead, Scene, Seen

_MOST_INSTANCES: Final = 3


def most_telling(instances: Sequence[Scene]) -> list[Scene]:
    """First those with an alert that is raised or on its way, then those that have just run."""
    return sorted(instances, key=lambda each: (not is_alerting(each.nodes), not each.ran))[:_MOST_INSTANCES]


@explains(REGION)
def _region(node: Seen, port: str) -> Finding:
    region, claim, instances = node.planned.region, node.claim(port), node.instances
    assert region
    present, lacking = port in node.ports, list(node.lacking())
    if inner := next((id for id in node.scene.errors if id.startswith(f"{node.id}/")), None):
        cause = node.scene.errors[inner]
        return Finding("error", f"{claim}, and {inner} failed: {cause}", facts={"cause": cause})
    if not present and lacking and (region.mode is not Mode.KEYS or not instances):
        return because(node, "absent", claim, *lacking)
    output = next((each for each, keys in region.keys.items() if keys == port), port)
    if region.mode.carries or output not in region.outputs:
        return given(node, port)
    id, inner_port = region.outputs[output]
    noun = "key" if region.mode is Mode.KEYS else "slice"
    if not instances:
        leads = node.leads(*node.inputs.values())
        text = f"{claim}: it has no {noun}s"
        return Finding("value" if present else "absent", text, leads, gist=text if leads else "")
    having = [each for each in instances if each.read(id, inner_port) is not None]
    if (present and having) or len(having) == len(instances):
        true = [each for each in having if each.read(id, inner_port) is not False]
        text, chosen = f"{claim}, from {len(having):,} of {counted(len(instances), noun)}", true or having
    else:
        chosen = [each for each in instances if each.read(id, inner_port) is None]
        text = f"{claim}: there is none for {len(chosen):,} of its {counted(len(instances), noun)}"
    leads = [Lead(each[id], inner_port) for each in most_telling(chosen)]
    passes = bool(leads) and (not (present and having) or region.is_pulse(output))
    facts = {"has": len(having), "instances": len(instances)}
    return Finding("value" if present else "absent", text, leads, facts, passes)


@explains(INLET.name)
def _inlet(node: Seen, port: str) -> Finding:
    holder = node.scene.holder
    assert holder
    region = holder.planned.region
    assert region
    term = holder.inputs.get(next(name for name, id in region.inlets.items() if id == node.id))
    value = node.ports.get(port)
    code = "absent" if value is None else "value"
    # A key keeps the inputs that it was last given, so what is outside may be another key's.
    if term is None or region.mode is Mode.KEYS or region.mode.carries:
        return Finding(code, f"{node.claim(port)}, as it was last given", quiet=value is not None)
    found = because(holder, code, node.claim(port), term)
    return found._replace(quiet=value is not None and not isinstance(value, bool))


@times(REGION)
def _expiry(node: Seen) -> Iterator[tuple[int | None, str]]:
    """Its timer is the earliest of those inside, or else a key's expiry."""
    inside = (each["ports"].get(WAKE, NEVER) for scene in node.instances for each in scene.nodes.values())
    if node.wake is not None and node.wake < min(inside, default=NEVER):
        yield node.wake, "drops a key that has been idle (expire)"
