"""Sample programs and ticks, and what the engine alone makes of them."""

import json
from functools import cache
from pathlib import Path

import yaml

from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_programs
from baton.compiler.files import compile_files
from baton.graph.terms import Emit
from baton.graph.times import SECOND, format_time, parse_time
from baton.nodes.external import SourceKind
from baton.runtime import running
from baton.runtime.keys import KEY
from baton.runtime.keys.pages import read_page, unpack_state
from baton.runtime.messages import read_field

PROGRAMS = {
    each["name"]: each for each in yaml.safe_load_all(Path(__file__).with_name("programs.yaml").read_text())
}
_START = parse_time("2024-03-01T00:00:00Z")
CONNECTED = yaml.safe_load(Path(__file__).with_name("connected.yaml").read_text())
POLLED, HEARD = ({"time": format_time(_START - early * SECOND), "value": early} for early in (20, 10))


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
RECORDED = (
    PROGRAMS
    | {name: each for name, each in EXAMPLES.items() if _stays_inside(each)}
    | {"connected": CONNECTED}
)


def tick(number):
    """A subject and a message."""
    time = format_time(_START + 7 * number * SECOND)
    value = number * number % 23 % 10
    for_examples = {"x": value, "y": value / 4, "n": value, "on": number % 16 < 9, "word": f"w{value % 3}"}
    return "b" if number % 3 == 2 else "a", {"time": time, "value": value, **for_examples}


def compiled(definition):
    """As it is stored: with the values of its parameters."""
    return _compiled(json.dumps(definition))


@cache
def _compiled(text):
    report = compile_files([("sample.json", text.encode())])
    assert not report.faults, report.faults
    return report.programs[0]


def arrivals():
    """What `connected` has from its sources before the first tick."""
    feeds = {feed.node: feed.subject for feed in compiled(CONNECTED).feeds}
    return [(feeds["polled"], POLLED), (feeds["heard"], HEARD)]


def computed(definition, ticks):
    """A program's outputs and its state after one undisturbed run, with no cut into stages."""
    instance = running.start(whole := compiled(definition))
    for subject, message in ticks:
        feeds = [feed for feed in whole.feeds if feed.subject == subject]
        taken = [(feed.node, read_field(message, feed.field, feed.of)) for feed in feeds]
        if whole.program.each and any(
            not whole.program.nodes[feed.node].settings["shared"] for feed in feeds
        ):
            taken.insert(0, (KEY, message[whole.program.each.field]))
        if taken:
            instance.tick(parse_time(message["time"]), taken)
    outputs = [
        [each.output, each.cycle, format_time(each.time), json.loads(each.value), each.key]
        for each in instance.emitted
    ]
    return outputs, opened(instance.save())


def opened(state):
    """With its keys, if it has any, unpacked and by name."""
    if "keys" not in state:
        return state
    keys = [key for page in state["keys"]["pages"] for key in read_page(page)]
    return state | {"keys": state["keys"] | {"pages": {key.name: unpack_state(key.state) for key in keys}}}


def stored_outputs(user, name, count):
    """Like those of `computed`. `values` checks that no `seq` is missing or doubled."""
    user.values(name, count)
    return [
        [each.get(field) for field in ("output", "cycle", "time", "value", "key")]
        for each in user.outputs(name)
    ]
