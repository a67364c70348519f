"""A fleet on three NATS servers."""

import asyncio

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.protocol import subjects
from baton.store.connection import Connection
from baton.store.errors import StoreError
from loadtest.cluster import Cluster
from tests.delivery.conftest import hook, receiver
from tests.fleet.user import counted, counting
from tests.support import eventually

__all__ = ["receiver"]
SUBJECTS = [f"s{number}" for number in range(4)]


def call(fleet, operation):
    """JetStream's answer, or None while it cannot give one."""

    async def ask():
        connection = Connection()
        await connection.open(fleet.nats_url, "test")
        try:
            return await connection.call(operation)
        except StoreError:
            return None
        finally:
            await connection.close()

    return asyncio.run(ask())


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.setenv("BATON_EGRESS_ALLOW", "127.0.0.1")
    fleet = LocalFleet(tmp_path, executors=2, release="old")
    fleet.nats = Cluster(tmp_path, sync_always=False)
    with fleet:
        yield fleet
    for log in fleet.logs.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()


def test_a_release_and_a_change_of_leader_on_three_servers_miss_no_tick(fleet, user, receiver):
    for stream in (
        subjects.FEED_STREAM,
        subjects.OUT_STREAM,
        subjects.CATALOGUE_STREAM,
        subjects.CHECKPOINT_STREAM,
        subjects.WAYPOINT_STREAM,
        subjects.DELIVERY_STREAM,
    ):
        assert eventually(lambda s=stream: call(fleet, f"STREAM.INFO.{s}"))["config"]["num_replicas"] == 3
    user.submit(*(counting(f"on-{subject}", subject) for subject in SUBJECTS))
    user.submit(hook(SUBJECTS[0], f"{receiver.url}/hook"))

    with user.ticking(SUBJECTS) as rounds:
        fleet.rollout("new")
        for stream in (subjects.OUT_STREAM, subjects.DELIVERY_STREAM):
            eventually(lambda s=stream: call(fleet, f"STREAM.LEADER.STEPDOWN.{s}"))
        enough = len(rounds) + 20
        eventually(lambda: len(rounds) > enough)

    for subject in SUBJECTS:
        assert user.values(f"on-{subject}", len(rounds)) == counted(len(rounds))
    assert receiver.values("hook", len(rounds)) == list(range(1, len(rounds) + 1))
    eventually(lambda: user.lanes_by_release().keys() == {"new"})
