import pytest
from msgspec.structs import replace

from baton.gateway.rollouts import MOST_ACCEPTED
from baton.protocol import formats
from baton.protocol.accord import Release
from baton.protocol.differences import Findings
from baton.sdk.errors import InvalidInputError, RefusedError
from baton.sdk.plain import plain
from baton.v1 import baton_pb2 as pb
from tests.gateway.fleet import echo, program
from tests.gateway.members import announced, differing, member
from tests.support import eventually


def states(client):
    return {each.id: plain(each)["state"] for each in client.fleet_status().executors}


def test_programs_are_pending_only_if_some_executor_could_run_them(nats_url, client):
    client.submit([echo()])
    lane = client.get("echo").lane
    unable = [
        member("a", draining=True),
        member("b", misfit="too old"),
        member("c", "v2", rehearsal=differing("v1")),
        member("d", troubles={lane: "damaged"}),
    ]
    with announced(nats_url, client, *unable):
        assert states(client) == {"a": "draining", "b": "misfit", "c": "held_back", "d": "up"}
        assert client.get("echo").state == client.list()[0].state == pb.STATE_NO_EXECUTOR
        with announced(nats_url, client, member("e", rehearsal=Findings())):
            assert (states(client)["e"], client.get("echo").state) == ("rehearsing", pb.STATE_PENDING)


async def test_accepting_pairs_a_release_with_those_that_it_differs_from_or_serves_with(
    nats_url, client, store
):
    with pytest.raises(RefusedError, match="no release is held back"):
        client.accept_release()
    held = [member("c", "v3", rehearsal=differing("v1")), member("d", "v4", rehearsal=differing("v2"))]
    with announced(nats_url, client, member("b", "v2"), *held):
        with pytest.raises(InvalidInputError, match=r"several .* v3 \(build b-v3\) and v4 \(build b-v4\)"):
            client.accept_release()
        with pytest.raises(InvalidInputError, match="'v2' is not held back"):
            client.accept_release("v2")
        assert (await store.accord.read()).accepted == []

        accepted = client.accept_release("b-v3")
        assert (accepted.release.name, [each.name for each in accepted.against]) == ("v3", ["v1", "v2"])
        assert states(client) == {"b": "up", "c": "up", "d": "held_back"}
        pairs = [(one.name, other.name) for one, other in (await store.accord.read()).accepted]
        assert pairs == [("v3", "v1"), ("v3", "v2")]

        old = [(Release("old", str(number)), Release("old", "")) for number in range(MOST_ACCEPTED)]
        await store.accord.change(lambda accord: replace(accord, accepted=old))
        client.accept_release("v4")
        assert (await store.accord.read()).accepted == [*old[1:], (("v4", "b-v4"), ("v2", "b-v2"))]


async def test_a_new_kind_is_refused_until_every_executor_has_it_and_the_fleet_is_finalized(
    nats_url, client, store
):
    assert (client.fleet_status().finalize_open, client.finalize().changed) == (False, False)
    words = formats.own_accord().vocabulary
    older = [word for word in words if "ema" not in word]
    await store.accord.change(lambda accord: replace(accord, vocabulary=older))
    smooth = (
        "smooth.yaml",
        b"name: smooth\nnodes:\n  x: {type: feed, subject: x}\n  e: {type: ema, x: $x, n: 3}",
    )
    with pytest.raises(InvalidInputError, match=r"^smooth\.yaml:4:13: the node type 'ema' is new.*finalize"):
        client.submit([echo(), smooth, program("beat", {"t": {"type": "timer", "every": "1h"}})])
    assert client.list() == []

    with pytest.raises(RefusedError, match="no executor is up"):
        client.finalize()
    with announced(nats_url, client, member("good")):
        for fields, cause in [
            ({"vocabulary": "other"}, "has other node kinds"),
            ({"newest_format": formats.newest() + 1}, "knows formats up to"),
            ({"rehearsal": Findings()}, "has not passed its rehearsal"),
            ({"rehearsal": differing("v1")}, "is held back"),
        ]:
            with announced(nats_url, client, member("odd", "v0", **fields)):
                with pytest.raises(RefusedError, match=rf"finalized: release v0 {cause}[^;]*\(on odd\)$"):
                    client.finalize()
                assert cause in client.fleet_status().finalize_obstacles[0]
        assert (await store.accord.read()).vocabulary == older
        assert "the node type 'ema'" in client.finalize().new_words
        assert (client.fleet_status().finalize_open, client.finalize().changed) == (False, False)
    assert client.submit([smooth]).changes[0].outcome == pb.OUTCOME_CREATED


def test_executors_that_are_newer_than_the_gateway_keep_a_finalize_open(nats_url, client):
    with announced(nats_url, client, member("a", newest_format=formats.newest() + 1)):
        assert client.fleet_status().finalize_open
        with pytest.raises(RefusedError, match="this gateway up to"):
            client.finalize()


async def test_a_gateway_that_the_fleet_has_left_behind_refuses_calls(gateway, client, store):
    ahead = await store.accord.change(lambda accord: replace(accord, writes=formats.newest() + 1))
    eventually(lambda: gateway.health() == "NOT_SERVING")
    for call in (client.list, client.finalize, client.retention, lambda: client.submit([echo()])):
        with pytest.raises(RefusedError, match=f"the fleet has format {ahead.writes}"):
            call()
    assert await store.accord.read() == ahead


def test_retention_changes_only_what_is_given_and_only_within_bounds(client):
    before = plain(client.retention())
    assert plain(client.set_retention(feed_seconds=60)) == before | {"feed_seconds": 60}
    for bad in ({"feed_seconds": 0}, {"output_bytes": 2**20 - 1}, {"feed_bytes": 2**63}, {"feed_bytes": -1}):
        with pytest.raises(InvalidInputError):
            client.set_retention(output_seconds=5, **bad)
    assert plain(client.retention()) == before | {"feed_seconds": 60}
