"""The outputs that the publisher's acknowledged ticks should give, from the engine of `baton run`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from baton.compiler import compile_program
from baton.runtime.instance import Instance
from baton.runtime.outputs import render
from loadtest.reference import Load
from loadtest.traffic import Tick


def ticks_by_program(load: Load, ticks: Sequence[Tick]) -> dict[str, list[Tick]]:
    """A program's nth cycle takes the nth of its ticks."""
    by_subject = defaultdict(list)
    for tick in sorted(ticks, key=lambda tick: tick.position):
        by_subject[load.subject(tick.feed)].append(tick)
    return {each["name"]: by_subject[each["nodes"]["price"]["subject"]] for each in load.definitions()}


def expected_outputs(load: Load, ticks: Sequence[Tick], stamps: Mapping[int, int]) -> Iterator[bytes]:
    """`stamps` tells when JetStream stored each position of the feed."""
    own = ticks_by_program(load, ticks)
    for definition in load.definitions():
        instance = Instance(compile_program(definition))
        for tick in own[definition["name"]]:
            instance.tick(stamps[tick.position], [("price", tick.price)])
        for seq, emitted in enumerate(instance.emitted, 1):
            yield render(definition["name"], "", seq, emitted)
