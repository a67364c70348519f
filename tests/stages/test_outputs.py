"""However a program is cut, and whatever befalls its stages, it gives the outputs of the uncut program."""

import copy
import json
import random

import pytest

from baton.compiler import compile_program
from baton.compiler.examples import example_programs
from baton.compiler.stages import stage_names
from baton.graph.stages import cut_of
from baton.graph.times import SECOND, format_time
from baton.runtime.recuts import recut_faults
from tests.language import generator
from tests.language.support import report
from tests.stages.cuts import cut, random_stages
from tests.stages.pipeline import Pipeline

pytestmark = pytest.mark.usefixtures("small_links")
LOOPING = """
name: p
patches:
  halve:
    inputs: [value]
    nodes: {large: {type: expr, expr: value > 1}, half: {type: div, a: $value, b: 2}}
    outputs: {while: $large, value: $half}
  smoothed:
    inputs: [x]
    nodes: {mean: {type: ema, x: $x, n: 3, partial: true}}
    outputs: {value: $mean}
nodes:
  x: {type: feed, subject: x}
  small: {type: loop, patch: halve, value: $x, limit: 100}
  smooth: {type: smoothed, x: $small, stage: late}
  out: {type: output, x: [$small.rounds, $smooth]}
"""


class Pair:
    """The same story is told to an undisturbed uncut program, and to a pipeline in trouble."""

    def __init__(self, seed):
        self.chance = random.Random(f"pair {seed}")
        self.whole, self.staged = Pipeline(1), Pipeline()
        self._compiled, self.stages = None, {}

    def submit(self, definition, stages=None):
        """With a new cut, if one is found that the edit may make."""
        for _ in range(10):
            wanted = stages or random_stages(definition, self.chance, at_least=self.stages)
            compiled = compile_program(cut(definition, wanted))
            if self._compiled is None or not any(recut_faults(self._compiled, compiled)):
                self._compiled, self.stages = compiled, wanted
                self.whole.feed.submit(definition)
                self.staged.feed.submit(compiled.program.definition)
                return

    def tell(self, what, *arguments):
        for each in (self.whole, self.staged):
            getattr(each.feed, what)(*arguments)
        for _ in range(self.chance.choice((0, 0, 1, 6))):
            self.staged.stir(self.chance)

    def check(self):
        expected = self.whole.finish().outputs()
        assert self.staged.finish().outputs() == expected
        return expected


def varied(definition, chance):
    """One node starts afresh, an output may be new, and a constant one too."""
    definition = copy.deepcopy(definition)
    nodes = definition["nodes"]
    new = f"added{len(nodes)}"
    for node in chance.sample(list(nodes.values()), 3):
        node.update({key: node[key] + 1 for key in ("n", "window") if key in node})
        node.update({"first": not node.get("first", True)} if node["type"] == "changed" else {})
    readable = [id for id, node in nodes.items() if node["type"] not in ("output", "cross", "switch")]
    nodes[new] = {"type": "output", "x": chance.choice((len(nodes), f"${chance.choice(readable)}"))}
    return definition


def story(seed, keys, *, edits):
    pair, definition = Pair(seed), generator.program(seed, "p") | keys
    chance, is_wall = pair.chance, definition["clock"] == "wall"
    pair.submit(definition, dict.fromkeys(definition["nodes"], 0) if edits and seed % 2 else None)
    for message in generator.messages(definition, seed):
        pair.tell("wait", max(0, message.time - pair.whole.feed.now) / SECOND)
        if is_wall and chance.random() < 0.3:
            pair.tell("mark")
        pair.tell("tick", message.subject, message.body | {"host": chance.choice("aaaaabbbcd")})
        if (event := chance.random()) < 0.03:
            pair.tell("pause", "p")
        elif event < 0.12:
            pair.tell("resume", "p", event < 0.05)
        elif event < 0.2 and edits:
            edited = varied(definition, chance)
            before = pair.whole.feed.listings["p"]
            pair.submit(edited)
            definition = definition if pair.whole.feed.listings["p"] is before else edited
    pair.tell("resume", "p")
    pair.check()
    return pair


@pytest.mark.parametrize("seed", range(40))
def test_random_cuts_of_random_programs(seed):
    pair = story(seed, {"clock": ("data", "wall")[seed % 3 == 0]}, edits=False)
    whole, stages = pair.whole.stage(0).instance, pair.staged.feed.listings["p"].lanes
    for counts in ("failures", "missed"):
        parts = [getattr(pair.staged.stage(lane).instance, counts) for lane in stages]
        assert {id: count for part in parts for id, count in part.items()} == getattr(whole, counts)


@pytest.mark.parametrize("seed", range(100, 130))
def test_edits_that_add_and_move_cuts(seed):
    story(seed, {"clock": ("data", "wall")[seed % 3 == 0]}, edits=True)


@pytest.mark.parametrize("seed", range(200, 216))
def test_keys_that_expire(seed):
    each = {"field": "host", "expire": "30s", "expire_alerting": "30s"}
    story(seed, {"each": each, "clock": ("data", "wall")[seed % 3 == 0]}, edits=seed % 4 > 0)


@pytest.mark.parametrize("kind", example_programs())
def test_every_kind_of_node_before_and_after_a_cut_that_is_made_as_it_runs(kind):
    definition, tried = example_programs()[kind] | {"name": "p"}, 0
    for late in (["it", "shown"], ["shown"]):
        staged = copy.deepcopy(definition)
        for id in staged["nodes"].keys() & late:
            staged["nodes"][id]["stage"] = "late"
        found = report(json.dumps(staged))
        assert all("starts cycles" in fault for fault in found.faults)
        if found.faults:
            continue
        tried += len(stage_names(found.programs[0])) - 1
        pair = Pair(kind)
        pair.whole.feed.submit(definition)
        pair.staged.feed.submit(definition)
        values = {"x": (1.0, 2.5, 70.0), "y": (-1.0, 3.0), "n": (0, 1, 2), "on": (True, False), "word": "ab"}
        for number in range(80):
            if number == 30:
                pair.staged.feed.submit(staged)
            pair.tell("wait", pair.chance.choice((0, 1, 20)))
            subject = pair.chance.choice(sorted(values))
            time = format_time(pair.whole.feed.now)
            pair.tell("tick", subject, {"value": pair.chance.choice(values[subject]), "time": time})
        pair.check()
    assert tried


def test_a_stage_ends_in_a_loop_and_a_use_of_a_patch_takes_its_nodes_along():
    (program,) = report(LOOPING).programs
    names, stages = cut_of(program.program, program.shape.plan)
    assert {id: names[at] for id, at in stages.items() if at} == {"smooth/mean": "late", "out": "late"}
    pair = Pair(0)
    pair.whole.feed.submit(report(LOOPING.replace(", stage: late", "")).programs[0].program.definition)
    pair.staged.feed.submit(program.program.definition)
    for tick in (8, 1, 3):
        pair.tell("tick", "x", tick)
    assert [each["value"] for each in pair.check()] == [[3, 1], [0, 1], [2, 0.875]]
