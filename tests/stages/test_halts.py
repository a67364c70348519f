"""Copies of a stage that do not run alike: halts, owners that have been replaced, releases, lost parcels."""

import copy
import random
from collections import Counter

import pytest

from baton.protocol import passing, subjects
from baton.protocol.passing import Stage
from baton.runtime.instance import Instance
from tests.fleet.user import counted, counting
from tests.stages.cuts import staged
from tests.stages.pipeline import Pipeline
from tests.stages.test_lanes import send

# Each moves the sum, which shows any cycle that is lost or doubled, a stage further.
CUTS = (
    counting("p", "x"),
    staged(out="emit"),
    staged(total="emit"),
    staged(x="take", total="sum", out="emit"),
)


@pytest.fixture
def pipeline(small_links):
    return Pipeline(3)


def checkpoint(pipeline):
    for owner in pipeline.finish().owners:
        owner.checkpoint()
        owner.commit()


def lose_parcels(pipeline, which):
    messages = pipeline.feed.messages
    for at in [at for at, (_, subject, _) in enumerate(messages) if "parcel" in subject][which]:
        messages[at] = 0, subjects.feed("default", "gone"), b""


def test_a_halted_stage_takes_the_edit_that_mends_it_where_it_stopped(pipeline):
    definition = staged()
    pipeline.feed.submit(definition)
    send(pipeline, 1, 2)
    pipeline.finish().owners[1].lane.halt(pipeline.stage(1), "too slow")
    send(pipeline, 3, 100)
    assert pipeline.finish().values() == counted(2)
    mended = copy.deepcopy(definition)
    mended["nodes"]["out"]["x"] = ["$total"]
    pipeline.feed.submit(mended)
    pipeline.finish().replace(1)
    pipeline.feed.resume("p")
    assert pipeline.finish().values() == [*counted(2), *([total] for _, total in counted(100)[2:])]
    assert [each["seq"] for each in pipeline.outputs()] == list(range(1, 101))
    assert [pipeline.stage(lane).standing.revision for lane in (0, 1)] == [2, 2]


def test_a_silent_resume_of_a_halted_stage_silences_all_ticks_before_it(pipeline):
    pipeline.feed.submit(staged())
    pipeline.finish().owners[1].lane.halt(pipeline.stage(1), "too slow")
    send(pipeline, 1, 100)
    pipeline.finish().feed.resume("p", silently=True)
    send(pipeline, 101, 101)
    assert pipeline.finish().values() == counted(101)[-1:]


@pytest.mark.parametrize(("cut", "lane"), [(0, 0), (1, 0), (2, 0), (2, 1)])
def test_a_stage_that_was_set_back_takes_an_edit_after_the_cycles_that_others_have_had(pipeline, cut, lane):
    pipeline.feed.submit(CUTS[cut])
    send(pipeline, 1, 3)
    checkpoint(pipeline)
    send(pipeline, 4, 9)
    pipeline.finish().set_back(lane)
    send(pipeline, 10, 12)
    edited = copy.deepcopy(CUTS[cut + 1])
    edited["nodes"]["out"]["x"] = ["$total"]
    pipeline.feed.submit(edited)
    pipeline.finish().feed.resume("p")
    send(pipeline, 13, 14)
    values = pipeline.finish().values()
    assert [each[-1] for each in values] == [total for _, total in counted(14)]
    assert [each["seq"] for each in pipeline.outputs()] == list(range(1, 15))
    if lane == 0:  # a later stage moves no node before the first does
        assert [len(each) for each in values] == [2] * 9 + [1] * 5


def test_an_owner_that_knows_of_no_halt_is_not_heard_once_the_next_stage_does(pipeline):
    pipeline.feed.submit(CUTS[1])
    send(pipeline, 1, 3)
    checkpoint(pipeline)
    pipeline.set_back(0)
    send(pipeline, 4, 6)
    pipeline.feed.submit(CUTS[2])
    send(pipeline, 7, 8)
    pipeline.finish()
    (replaced,) = pipeline.replaced
    replaced.read()
    while replaced.relay():
        pass
    pipeline.feed.resume("p")
    assert pipeline.finish().values() == counted(8)


@pytest.mark.parametrize("seed", range(24))
def test_cuts_that_are_made_among_halts_change_no_output(pipeline, seed):
    chance, hosts, ticks = random.Random(seed), 5 if seed % 4 > 1 else 1, 0
    cuts = [each | ({"each": "host"} if hosts > 1 else {}) for each in CUTS[seed % 2 :]]
    pipeline.feed.submit(cuts.pop(0))
    for _ in range(120):
        event, lane = chance.random(), chance.randrange(3)
        owner = pipeline.owners[lane]
        if event < 0.5:
            pipeline.feed.tick("x", {"host": f"h{ticks % hosts}", "value": ticks // hosts + 1})
            ticks += 1
        elif event < 0.65 and owner.lane.programs and not pipeline.stage(lane).standing.halt:
            if chance.random() < 0.5 and not owner.lane.halts.unrecorded:
                pipeline.set_back(lane)
            else:
                owner.lane.halt(pipeline.stage(lane), "too slow")
        elif event < 0.69 and cuts:
            pipeline.feed.submit(cuts.pop(0))
        elif event < 0.71:
            pipeline.feed.pause("p")
        elif event < 0.8:
            pipeline.feed.resume("p")
        elif event < 0.9 and pipeline.replaced:
            (replaced := chance.choice(pipeline.replaced[-3:])).read()
            replaced.catch_up(30)
            replaced.relay()
        for _ in range(chance.choice((0, 3, 12))):
            pipeline.stir(chance)
    while pipeline.feed.resume("p") or any(each.lane.halted for each in pipeline.finish().owners):
        pass
    assert [(each["seq"], each["value"]) for each in pipeline.outputs()] == [
        (tick + 1, counted(tick // hosts + 1)[-1]) for tick in range(ticks)
    ]


def test_an_accepted_release_that_passes_on_other_values_takes_each_tick_once(pipeline, monkeypatch):
    nodes = {
        "x": {"type": "feed", "subject": "x", "of": "text"},
        "out": {"type": "output", "x": "$x", "stage": "late"},
    }
    pipeline.feed.submit({"name": "p", "nodes": nodes})
    checkpoint(pipeline)
    for tick in "abc":
        pipeline.feed.tick("x", tick)
    pipeline.finish()
    take = Instance._take
    monkeypatch.setattr(
        Instance, "_take", lambda self, time, ticks: take(self, time, [(id, x * 2_000) for id, x in ticks])
    )
    pipeline.replace(0)
    for tick in "de":
        pipeline.feed.tick("x", tick)
    assert pipeline.finish().values() == ["a", "b", "c", "d" * 2_000, "e" * 2_000]


@pytest.mark.parametrize("which", [slice(-3, -2), slice(-3, -1)])
def test_parcels_that_are_missing_from_the_feed_come_again(pipeline, which):
    pipeline.feed.submit(staged())
    for tick in (1, 2, 3):
        send(pipeline, tick, tick)
        pipeline.finish(but=[1])
    lose_parcels(pipeline, which)
    assert pipeline.finish().values() == counted(3)


def test_the_last_parcels_come_again_if_the_feed_was_trimmed_past_a_halted_stage(pipeline):
    pipeline.feed.submit(staged())
    owner = pipeline.finish().owners[1]
    owner.lane.halt(pipeline.stage(1), "too slow")
    send(pipeline, 1, 3)
    pipeline.finish().feed.resume("p")
    owner.read()
    owner.lane.apply_apart(pipeline.stage(1), pipeline.feed.entry(len(pipeline.feed.messages)))
    assert pipeline.finish().values() == counted(3)


def test_a_stage_that_was_set_back_to_parcels_that_nobody_has_goes_on_without_them(pipeline):
    pipeline.feed.submit(staged())
    checkpoint(pipeline)
    send(pipeline, 1, 1)
    pipeline.finish().set_back(1)
    lose_parcels(pipeline, slice(-1, None))
    send(pipeline, 2, 2)
    pipeline.finish().feed.resume("p")
    assert pipeline.finish().values() == [[1, 1], [2, 2]]


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("cut", [0, 1, 2])
def test_no_step_moves_more_than_a_few_keys_across_a_cut(pipeline, monkeypatch, cut, paused):
    before, after = (each | {"each": "host"} for each in (CUTS[cut], CUTS[max(cut + 1, 2)]))
    if cut == 2:
        after = staged(x="take", before="sum", total="sum", out="emit") | {"each": "host"}
        after["nodes"] |= {"kept": {"type": "hold", "x": "$total", "stage": "emit"}}
        before["nodes"] = before["nodes"] | {"kept": {"type": "hold", "x": "$total"}}
    pipeline.feed.submit(before)
    for host in range(20):
        pipeline.feed.tick("x", {"host": f"h{host}", "value": 1})
    pipeline.finish()
    moved, most, apply, leaving = Counter(), [0], Stage.apply, passing.leaving

    def counting_leaving(*arguments):
        for share in leaving(*arguments):
            moved.update(all=len(share), in_step=len(share))
            most.append(moved["in_step"])
            yield share

    monkeypatch.setattr(passing, "leaving", counting_leaving)
    monkeypatch.setattr(Stage, "apply", lambda *arguments: (moved.pop("in_step", 0), apply(*arguments)))
    if paused:
        pipeline.feed.pause("p")
    pipeline.feed.submit(after)
    pipeline.feed.resume("p")
    for host in range(20):
        pipeline.feed.tick("x", {"host": f"h{host}", "value": 2})
    assert pipeline.finish().values() == [[1, 1]] * 20 + [[2, 3]] * 20
    assert (moved["all"], max(most)) == (20, 2)
