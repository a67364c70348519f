"""Full shelves, and retention without an owner. The executor runs within the test, to have low limits."""

import asyncio
import copy
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from baton.delivery.egress import Egress
from baton.delivery.posts import is_moving
from baton.executor import retention
from baton.executor.clearance import clear_through
from baton.executor.executor import Executor
from baton.executor.probes import Vitals
from baton.gateway import feeds
from baton.gateway.deliveries import TeamDeliveries
from baton.gateway.service import Service
from baton.gateway.vetting import Vetting
from baton.protocol.accord import Release, Retention
from baton.protocol.deliveries import MOST_LETTERS
from baton.protocol.holding import Identity
from baton.protocol.members import Roster
from baton.v1 import baton_pb2, delivery_pb2
from tests.delivery.conftest import hook
from tests.stages.pipeline import Pipeline
from tests.store.conftest import store
from tests.support import eventually_async

__all__ = ["store"]
EGRESS = Egress("127.0.0.1")
ME = Identity("me", Release("test", ""))


class Fleet:
    def __init__(self, store):
        self.store, self._service, self.vitals = store, Service(store), Vitals()
        self._service.changes.vet = Vetting(store, "default", EGRESS)
        self.deliveries = TeamDeliveries(store, self._service.listings)

    async def submit(self, definition, *ticks):
        await self._service.changes.submit(
            baton_pb2.SubmitRequest(files=[baton_pb2.File(content=json.dumps(definition).encode())])
        )
        await feeds.push(self.store, "default", definition["name"], [b"%d" % each for each in ticks])

    async def reaches(self, name, **figures):
        async def is_so():
            found = await self.deliveries.standing(name)
            return (
                all(found and getattr(found[0], key) == value for key, value in figures.items()) and found[0]
            )

        return await eventually_async(is_so)

    @asynccontextmanager
    async def executor(self):
        stopping = asyncio.Event()
        running = asyncio.create_task(Executor(ME, self.store, self.vitals, 5, EGRESS).run(stopping))
        try:
            yield
        finally:
            stopping.set()
            await running


@pytest.fixture
def fleet(store, monkeypatch):
    monkeypatch.setitem(MOST_LETTERS, "dead", 2)
    monkeypatch.setitem(MOST_LETTERS, "queued", 3)
    monkeypatch.setattr(retention, "_ROUND_SECONDS", 0.05)
    return Fleet(store)


async def test_with_no_room_for_a_dead_letter_the_output_waits(fleet, receiver):
    receiver.answers["full"] = lambda heard: 400 if heard.json["value"] < 4 else 200
    await fleet.submit(hook("full", f"{receiver.url}/full"), 1, 2, 3, 4)
    async with fleet.executor():
        await eventually_async(lambda: fleet.vitals.metrics.delivery_survey.dead_letters == 2)
        await eventually_async(lambda: len(receiver.heard["full"]) == 3)

        async def says_why():
            return "no room" in (await fleet.reaches("full", dead_letters=2, backlog=2)).last_failure.cause

        await eventually_async(says_why)
        await fleet.deliveries.drop(delivery_pb2.DeadLetterChoice(name="full", seqs=[1]))
        await fleet.reaches("full", dead_letters=2, backlog=0, delivered=1, lost=0)


async def test_what_retention_takes_from_a_full_queue_is_counted(fleet, receiver):
    receiver.answers["aged"] = 503
    await fleet.store.accord.change(lambda old: replace(old, retention=Retention(output_seconds=0)))
    await fleet.submit(hook("aged", f"{receiver.url}/aged"), 1, 2, 3, 4, 5)
    async with fleet.executor():
        await fleet.reaches("aged", backlog=3, lost=2)
        receiver.answers["aged"] = 200
        await fleet.reaches("aged", backlog=0, delivered=3)
        await fleet.submit(hook("aged", f"{receiver.url}/aged"), *range(6, 9))
        await fleet.reaches("aged", delivered=6, lost=2)
    assert receiver.values("aged", 6) == [1, 2, 3, 6, 7, 8]
    assert fleet.vitals.metrics.deliveries["lost"] == 2


def test_a_stage_holds_retention_back_until_the_next_has_its_backlog():
    pipeline, program = Pipeline(2), hook("p", "https://h.test")
    pipeline.feed.submit(copy.deepcopy(program))
    pipeline.feed.tick("p", 1)
    assert not is_moving(pipeline.finish().stage(0))
    program["nodes"]["x"]["stage"], program["nodes"]["out"]["stage"] = "reading", "sending"
    pipeline.feed.submit(program)
    assert is_moving(pipeline.finish(but=[1]).stage(0))
    assert not any(is_moving(pipeline.finish().stage(lane)) for lane in (0, 1))


async def test_only_a_fleet_with_sinks_needs_its_owners_to_trim(fleet, receiver):
    around = SimpleNamespace(store=fleet.store, me=ME, roster=Roster(ME.id))
    plain = hook("plain", "")
    plain["nodes"]["out"] = {"type": "output", "x": "$x"}
    await fleet.submit(plain)
    assert (await clear_through(around, 7), await fleet.store.deliveries.size()) == (7, 0)
    await fleet.submit(hook("unowned", receiver.url))
    assert await clear_through(around, 7) == 0
