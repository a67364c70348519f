"""Sample programs and ticks, and what the engine alone makes of them."""

import json
from pathlib import Path

import yaml

from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_programs
from baton.graph.terms import Emit
from baton.graph.times import SECOND, format_time, parse_time
from baton.nodes.external import SourceKind
from baton.runtime.instance import Instance
from baton.runtime.messages import read_field

PROGRAMS = {
    each["name"]: each for each in yaml.safe_load_all(Path(__file__).with_name("programs.yaml").read_text())
}
_START = parse_time("2024-03-01T00:00:00Z")


def _on_our_subjects(definition):
    """An example reads a subject for each feed; here they are fields of the two that `tick` gives."""
    nodes = {"x": {"type": "feed", "subject": "x"}} | definition["nodes"]  # only a feed moves their clock
    for id, node in nodes.items():
        if node["type"] == "feed":
            field = id if id in FEEDS else "value"
            nodes[id] = node | {"subject": "a" if field in ("x", "on") else "b", "field": field}
    return definition | {"nodes": nodes}


def _stays_inside(definition):
    """A fleet would call the addresses that the other examples name."""
    for node in compile_program(definition).shape.plan.nodes.values():
        sends = node.kind.name != "output" and any(isinstance(rule.term, Emit) for rule in node.rules)
        if sends or isinstance(node.kind, SourceKind):
            return False
    return True


EXAMPLES = {each["name"]: _on_our_subjects(each) for each in example_programs().values()}
RECORDED = PROGRAMS | {name: each for name, each in EXAMPLES.items() if _stays_inside(each)}


def tick(number):
    """A subject and a message."""
    time = format_time(_START + 7 * number * SECOND)
    value = number * number % 23 % 10
    for_examples = {"x": value, "y": value / 4, "n": value, "on": number % 16 < 9, "word": f"w{value % 3}"}
    return "b" if number % 3 == 2 else "a", {"time": time, "value": value, **for_examples}


def computed(definition, ticks):
    """A program's outputs and its state after one undisturbed run."""
    instance = Instance(compile_program(definition))
    for subject, message in ticks:
        feeds = [feed for feed in instance.compiled.feeds if feed.subject == subject]
        if taken := [(feed.node, read_field(message, feed.field, feed.of)) for feed in feeds]:
            instance.tick(parse_time(message["time"]), taken)
    outputs = [
        [each.output, each.cycle, format_time(each.time), json.loads(each.value)] for each in instance.emitted
    ]
    return outputs, instance.save()


def stored_outputs(user, name, count):
    """Like those of `computed`. `values` checks that no `seq` is missing or doubled."""
    user.values(name, count)
    return [[each["output"], each["cycle"], each["time"], each["value"]] for each in user.outputs(name)]
