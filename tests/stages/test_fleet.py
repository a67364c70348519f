"""Pipelines on real executors."""

import asyncio
import signal
from itertools import count

import pytest
from click.testing import CliRunner

from baton.cli.local.fleet import LocalFleet
from baton.cli.main import baton
from baton.protocol import catalogue, subjects
from baton.protocol.links import WINDOW
from baton.sdk.client import Client
from baton.sdk.errors import BatonError
from baton.store import Store
from baton.v1 import baton_pb2 as pb
from loadtest.members import member_id
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User, counted, counting
from tests.retention.test_backup import put_back, stored, take
from tests.stages.cuts import staged
from tests.support import eventually


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with fleet_without_tracebacks(tmp_path_factory.mktemp("fleet"), executors=2, release="r") as started:
        yield started


@pytest.fixture
def user(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield User(client)
        for program in client.list():
            client.remove(program.name)


def executors(user, name):
    """Of each stage, once they are apart."""

    def apart():
        found = [each.executor for each in user.client.get(name).stages]
        return all(found) and len(set(found)) > 1 and found

    return eventually(apart)


def child(fleet, executor):
    return next(each for each in fleet.executors if member_id(each) == executor)


def test_it_is_one_program_to_its_user(fleet, user):
    user.submit(staged("one", "one"))
    user.send("one", 1, 2)
    assert user.values("one", 2) == counted(2)
    first, second = executors(user, "one")
    (listed,) = user.client.list()
    assert (listed.state, listed.cycle, listed.emitted) == (pb.STATE_RUNNING, 2, 2)
    assert [(each.name, each.backlog) for each in listed.stages] == [("main", 0), ("sum", 0)]
    shown = CliRunner().invoke(
        baton, ["status", "one"], env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}
    )
    assert f"main: {first}, lane" in shown.output
    assert f"sum: {second}, lane {listed.stages[1].lane}, backlog of 0 cycles" in shown.output

    user.client.pause("one")
    user.send("one", 3)
    assert user.client.get("one").state == pb.STATE_PAUSED
    assert user.values("one") == counted(2)
    user.client.resume("one", silently=True)
    user.send("one", 4)
    assert user.values("one", 3) == [*counted(2), counted(4)[3]]

    user.client.remove("one")
    user.submit(counting("one", "one"))
    user.send("one", 1)
    assert user.values("one", 1) == counted(1)
    user.client.remove("one")
    eventually(lambda: not any(each.programs for each in user.client.fleet_status().executors))


def test_cuts_are_added_while_it_runs_and_a_loss_of_state_is_refused(user):
    user.submit(counting("grown", "grown"))
    with user.ticking(["grown"]) as rounds:
        for stages in ({"out": "emit"}, {"x": "main", "total": "sum", "out": "emit"}):
            before = len(rounds)
            eventually(lambda: len(rounds) > before + 20)  # noqa: B023
            user.submit(staged("grown", "grown", **stages))
        back = staged("grown", "grown", x="main", total="main", out="emit")
        back["nodes"]["unused"] = {"type": "hold", "x": "$x", "stage": "sum"}
        with pytest.raises(
            BatonError, match=r"test.yaml:1:\d+: the delay node 'before' would lose its state"
        ):
            user.submit(back)
        with pytest.raises(BatonError, match="an edit cannot make them fewer"):
            user.submit(counting("grown", "grown"))
    outputs = user.outputs("grown", len(rounds))
    assert [(each["seq"], each["cycle"], each["value"]) for each in outputs] == [
        (tick, tick, [tick, total]) for tick, total in counted(len(rounds))
    ]
    program = user.client.get("grown")
    assert (program.revision, program.running_revision, len(program.stages)) == (3, 3, 3)


async def test_an_edit_that_a_gateway_sent_to_one_stage_alone_is_finished_by_another(fleet, user):
    definition = staged("half", "half")
    user.submit(definition)
    user.send("half", 1)
    definition["nodes"]["out"]["x"] = ["$total"]
    store = await Store.open(fleet.nats_url, "test")
    listing, version = await store.catalogue.get("default", "half")
    edited = catalogue.resubmitted(listing, "", definition, listing.stages)
    await store.catalogue.put(edited, version)
    await store.feed.send_command(*edited.commands({})[0])
    await store.close()
    eventually(lambda: user.client.get("half").running_revision == 2)
    user.send("half", 2)
    assert user.values("half", 2) == [[1, 1], [3]]


def test_no_cycle_is_lost_or_doubled_by_a_kill_of_either_stage_or_a_hand_over(fleet, user):
    user.submit(staged("moved", "moved"))
    with user.ticking(["moved"]) as rounds:
        for stage, sent in ((0, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGTERM)):
            victim = child(fleet, executors(user, "moved")[stage])
            before = len(rounds)
            eventually(lambda: user.client.get("moved").emitted > before)  # noqa: B023
            victim.process.send_signal(sent)
            victim.process.wait()
            fleet.stop_executor(victim)
            fleet.add_executor("r")
    assert user.values("moved", len(rounds)) == counted(len(rounds))
    assert executors(user, "moved")


def test_a_stage_waits_for_a_slow_next_one_and_holds_up_no_other_program(user):
    slow, ticks = staged("slow", "slow"), 400
    slow["nodes"] |= {
        "wide": {"type": "mul", "a": [each + 0.5 for each in range(5_000)], "b": "$x"},  # 45 kB a cycle
        "few": {"type": "constant", "value": [-1.0 - each for each in range(60)]},
        "found": {"type": "expr", "expr": "any(few in wide)", "stage": "sum"},
        "never": {"type": "output", "x": "$x", "when": "$found"},
    }
    user.submit(slow, counting("quick", "slow"))
    assert len({each.lane for each in user.client.list()}) == 1
    executors(user, "slow")
    user.send("slow", *range(1, ticks + 1))

    def while_it_waits():
        quick, slow = user.client.list()
        return slow.stages[0].held_back and quick.emitted == ticks and slow

    waiting = eventually(while_it_waits)
    assert waiting.state == pb.STATE_CATCHING_UP
    assert waiting.cycle < ticks
    assert waiting.stages[1].backlog <= WINDOW * 512 // 45_000 + 1
    eventually(lambda: user.client.get("slow").emitted == ticks, timeout=120)
    assert user.values("slow") == counted(ticks)


def test_it_goes_on_after_a_kill_of_nats_and_from_a_backup_taken_under_way(fleet, user, tmp_path):
    user.submit(staged("kept", "kept", x="take", total="sum", out="emit"))
    user.send("kept", *range(1, 201))
    fleet.nats.kill()
    fleet.nats.start()
    assert user.values("kept", 200) == counted(200)

    sent = count(201)
    parts = asyncio.run(take(fleet.nats_url, lambda _: user.send("kept", next(sent))))
    with LocalFleet(tmp_path, 0).nats as server:
        asyncio.run(put_back(server.url, parts))
        ticks = len(asyncio.run(stored(server.url, subjects.FEED_STREAM, subjects.feed("default", "kept"))))
    with (
        LocalFleet(tmp_path, 1, sync_always=False, release="r") as back,
        Client(back.gateway, back.token) as client,
    ):
        User(client).send("kept", ticks + 1)
        assert User(client).values("kept", ticks + 1) == counted(ticks + 1)
    assert ticks > 200
