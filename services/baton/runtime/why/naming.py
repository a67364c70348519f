"""Finds what a user means: `id`, `id.port`, a patch's use, `map/inner`, or `id[key]` for one slice."""

from collections.abc import Iterator, Sequence
from typing import Final

from baton.compiler import Compiled
from baton.graph import wiring
from baton.graph.faults import listed, printable, suggest
from baton.graph.words import cut
from baton.runtime.why.kinds.regions import most_telling
from baton.runtime.why.scenes import Lead, Scene, Seen

_MOST_ENDS: Final = 4
_LONGEST: Final = 2_000


class NoSuchNodeError(ValueError):
    pass


def named(scene: Scene, name: str) -> list[Lead]:
    """One port, or a few for a patch's use and for a node that has instances. Raises NoSuchNodeError."""
    if not name:
        outputs = [id for id in scene.compiled.shape.layout.ports if scene[id].emits]
        if len(outputs) != 1:
            having = f"the outputs {listed(outputs)}" if outputs else "no output"
            raise NoSuchNodeError(f"name a node; '{scene.compiled.program.name}' has {having}")
        return [Lead(scene[outputs[0]], "")]
    if len(name) <= _LONGEST and (found := _within(scene, name.removeprefix("$"))):
        return found
    advice = suggest(name.partition(".")[0], _names(scene), or_list="it has")
    raise NoSuchNodeError(f"'{scene.compiled.program.name}' has no node '{printable(cut(name))}'{advice}")


def outputs_after(scene: Scene, leads: Sequence[Lead]) -> list[str]:
    """The first node itself, if it is an output; or else the outputs that these lead to."""
    if leads[0].node.emits:
        return [leads[0].node.id]
    after = wiring.reachable({lead.node.outermost.id for lead in leads}, scene.compiled.shape.plan.readers)
    return sorted(id for id in after if scene[id].emits)


def outputs_behind(compiled: Compiled, name: str) -> list[str]:
    """The same for a name, whichever slices and keys there may be. Raises NoSuchNodeError."""
    scene = Scene(compiled, {}, 0)
    return outputs_after(scene, named(scene, name.partition("[")[0]))


def _names(scene: Scene) -> Iterator[str]:
    shape = scene.compiled.shape
    yield from dict.fromkeys(each for id in shape.layout.ports for each in (id.partition("/")[0], id))
    for id, body in shape.bodies.items():
        yield from (f"{id}/{inner}" for inner in body.plan.nodes if scene[id].planned.kind.body)


def _within(scene: Scene, name: str) -> list[Lead]:
    shape, (id, _, port) = scene.compiled.shape, name.partition(".")
    if id in shape.plan.nodes:
        return [_port(scene[id], port)]
    for holder in shape.bodies:
        if name.startswith((f"{holder}[", f"{holder}/")):
            return _inside(scene[holder], name.removeprefix(holder))
    inside = [scene[each] for each in reversed(shape.layout.ports) if each.startswith(f"{id}/")]
    if inside and port:
        nodes = listed(each.name for each in inside)
        raise NoSuchNodeError(f"'{id}' is the use of a patch; name it alone, or one of its nodes: {nodes}")
    ends = [each for each in inside if each.emits or each.id in scene.compiled.program.offered]
    return [_port(each, "") for each in sorted(ends or inside, key=lambda each: not each.emits)[:_MOST_ENDS]]


def _inside(holder: Seen, rest: str) -> list[Lead]:
    region = holder.planned.region
    assert region
    instances = most_telling(holder.instances)
    if rest.startswith("["):
        instances = [each for each in holder.instances if rest.startswith(f"[{each.key}]")]
        if not instances:
            key = rest[1:].partition("]")[0]
            advice = suggest(key, [cut(str(each.key)) for each in holder.instances], or_list="it has")
            raise NoSuchNodeError(
                f"'{holder.name}' has no slice or key '{printable(cut(key))}'{printable(advice)}"
            )
        rest = rest.removeprefix(f"[{instances[0].key}]")
    if not instances and rest[1:].partition(".")[0] in region.plan.nodes:
        return [_port(holder, "")]
    if region.lifted:
        return [lead for each in instances for lead in _within(each, holder.id + rest)]
    if rest.startswith("/"):
        return [lead for each in instances for lead in _within(each, rest[1:])]
    outputs = [inner for port, inner in region.outputs.items() if rest in ("", f".{port}")]
    return [Lead(instances[0][id], port) for id, port in outputs[:_MOST_ENDS]]


def _port(node: Seen, port: str) -> Lead:
    if not port:
        return Lead(node, main_port(node))
    if port in node.public:
        return Lead(node, port)
    if port in node.planned.kind.outputs:
        raise NoSuchNodeError(f"nothing reads '{node.name}.{port}', so it is not worked out")
    advice = suggest(port, node.public, or_list="it has")
    raise NoSuchNodeError(f"the node '{node.name}' has no port '{printable(cut(port))}'{advice}")


def main_port(node: Seen) -> str:
    """Empty if it has none."""
    if "level" in node.public and node.is_alert and not node.planned.region:
        return "level"
    read = [port for port in node.public if port in node.planned.wired] or node.public
    if "value" in read or node.produces:
        return "value"
    return max(read, key=lambda port: node.ports.get(port) not in (None, False), default="")
