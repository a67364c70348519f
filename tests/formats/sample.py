"""Sample programs and ticks, and what the engine alone makes of them."""

import json
from pathlib import Path

import yaml

from baton.compiler import compile_program
from baton.graph.times import SECOND, format_time, parse_time
from baton.runtime.instance import Instance
from baton.runtime.messages import read_field

PROGRAMS = {
    each["name"]: each for each in yaml.safe_load_all(Path(__file__).with_name("programs.yaml").read_text())
}
_START = parse_time("2024-03-01T00:00:00Z")


def tick(number):
    """A subject and a message."""
    time = format_time(_START + 7 * number * SECOND)
    return "b" if number % 3 == 2 else "a", {"time": time, "value": number * number % 23 % 10}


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
