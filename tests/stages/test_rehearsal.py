"""Each stage's lane is rehearsed alone, from the parcels in the feed."""

import pytest

from baton.protocol import rehearsal, series
from baton.protocol.accord import Accord
from baton.protocol.differences import Findings
from baton.protocol.rehearsal.archive import Past
from baton.runtime.instance import Instance
from tests.protocol.test_rehearsal import NEW, Archive
from tests.stages.cuts import staged
from tests.stages.pipeline import Pipeline
from tests.stages.test_lanes import send
from tests.stages.test_outputs import story


async def rehearse(owner):
    journal, last = owner.journal, len(owner.journal.records)
    records = [journal.record(at) for at in range(journal.naming_position() or 1, last + 1)]
    past = Past.of(owner.lane.id, records, last, series.opening(0))
    return await rehearsal.rehearse_lane(past, NEW, Accord(1), Archive(owner), Findings())


@pytest.mark.usefixtures("small_links")
@pytest.mark.parametrize("seed", range(300, 310))
async def test_a_release_that_computes_alike_passes_whatever_cuts_were_added(seed):
    keys = {"each": "host"} if seed % 3 == 0 else {}
    for owner in story(seed, keys | {"clock": "data"}, edits=True).staged.owners:
        owner.finish().checkpoint()
        found = await rehearse(owner.finish())
        assert (found.differences, found.programs) == ([], len(owner.lane.programs))


async def test_a_difference_in_a_later_stage_is_found_in_its_lane(monkeypatch):
    pipeline = Pipeline(2)
    pipeline.feed.submit(staged())
    send(pipeline, 1, 3)
    emit = Instance.emit
    first, second = pipeline.finish().owners
    monkeypatch.setattr(Instance, "emit", lambda instance, node, value: emit(instance, node, value[::-1]))
    assert (await rehearse(first)).differences == []
    (difference,) = (await rehearse(second)).differences
    assert (difference.node, difference.cycle, difference.stored) == ("out", 2, "[2,3]")
