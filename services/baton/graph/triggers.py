"""Checks of a program's producers that depend on their settings, and so not on its shape alone."""

from collections.abc import Iterable, Iterator, Sequence

from baton.graph.faults import Fault, Place, listed
from baton.graph.kinds import ProducerKind
from baton.graph.plan import Plan
from baton.graph.program import Program
from baton.graph.wildcards import mqtt_wildcard


def trigger_faults(program: Program, groups: Iterable[Sequence[str]]) -> Iterator[Fault]:
    for group in () if program.trigger else groups:
        active = [id for id in group if not program.nodes[id].settings["passive"]]
        if len({_source(program, id) for id in active}) > 1:
            cause = (
                f"the producers {listed(active)} are joined but tick apart, so the program must state its "
                "trigger: add 'trigger: all' to wait for each, or 'trigger: any' to cycle on every tick"
            )
            yield Fault(program.nodes[active[0]].places[0], cause)


def _source(program: Program, id: str) -> object:
    node = program.nodes[id]
    assert isinstance(node.outline.kind, ProducerKind)
    return node.outline.kind.source(node.settings)


def producer_warnings(program: Program, plan: Plan) -> Iterator[Fault]:
    for group in plan.groups:
        nodes = [program.nodes[id] for id in group]
        if all(node.settings["passive"] and not node.settings.get("max_age") for node in nodes):
            cause = f"no cycle ever reads the passive {listed(group)}, as no active producer is joined to it"
            yield Fault(nodes[0].places[0], cause)
    for id, node in program.nodes.items():
        if node.settings.get("subject", "").startswith("baton.feed."):
            cause = "a feed's subject is only what follows baton.feed.<team>., which the fleet puts in front"
            yield Fault(Place(("nodes", id, "subject")), cause)
        if "key_word" in node.settings and (word := mqtt_wildcard(node.settings["subject"])):
            cause = f"in a feed's subject, {word} is a word like any other; the wildcards are * and >"
            yield Fault(Place(("nodes", id, "subject")), cause)
    if program.clock == "data" and not any("subject" in node.settings for node in program.nodes.values()):
        yield Fault(Place(("clock",)), "with 'clock: data' and no feed, time stands still in a fleet")
