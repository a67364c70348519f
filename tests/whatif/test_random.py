"""Random programs, through edits, pauses, halts and hand-overs: an unchanged trial is what was stored."""

import json
import os
import random

import pytest

from baton.gateway.experiments import Experiment
from baton.graph.times import format_time
from baton.history.outputs import replayed
from baton.history.trials import Change, End
from tests.history.conftest import small_strides
from tests.history.test_equality import live_through
from tests.history.world import frozen
from tests.keys.test_equivalence import keyed
from tests.language import generator
from tests.stages.test_outputs import varied

__all__ = ["small_strides"]
pytestmark = pytest.mark.usefixtures("small_strides")
SEEDS = int(os.getenv("HISTORY_SEEDS", "1"))  # times as many


async def no_seeds(command, before):
    return {}


@pytest.mark.parametrize("seed", sorted({*range(12 * SEEDS), 48}))  # an edit of 48 ends an open alert
async def test_from_any_cycle(seed):
    chance, definition, is_edited = random.Random(seed), generator.program(seed, "p"), seed % 4 < 2
    definition |= {"clock": ("data", "wall")[seed % 2], "on_error": "pause" if seed % 3 == 0 else "skip"}
    if seed % 5 < 2:
        definition = keyed(definition, chance.choice("abc-"), each={"field": "host", "expire": "20s"})
    edit = varied if is_edited else lambda same, _: same
    world, live = live_through(definition, generator.messages(definition, seed), chance, edit)
    world.seeds, (journal,) = no_seeds, world._journals
    is_ever_halted = any(journal.record(at + 1).halts for at in range(len(journal.records)))
    for number in chance.sample(sorted(live), min(len(live), 3)):
        past = await world.past()
        moment = await past.moment(cycle=number)
        experiment = Experiment(world, None, past, End(past.end, timers_before=world._feed.now))
        await experiment.begin(number - 1)
        if not (is_edited or is_ever_halted):  # the same program again, as if it were another
            await experiment.replace(moment.compiled)
        trial = experiment.trial
        trial.change = Change(moment, {}, 0)
        trial.go_on()
        found = [
            (each.output, each.cycle, format_time(each.time), each.key, json.loads(each.value))
            async for batch in replayed(past, trial)
            for each in batch
        ]
        assert found == [
            (each["output"], each["cycle"], each["time"], each.get("key"), each["value"])
            for each in journal.outputs
            if each["cycle"] >= number
        ]
        assert frozen(trial.changed_table) == live[number][2]
