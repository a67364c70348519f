"""A gateway is killed part way through a change, at a point that a proxy in front of NATS chooses."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from baton.gateway.listings import Listings
from baton.gateway.sweeping import Sweeper
from baton.protocol import catalogue, subjects
from baton.protocol.directory import weight_of
from baton.sdk.errors import UnavailableError
from baton.v1 import baton_pb2 as pb
from tests.gateway.fleet import echo, numbers, values
from tests.gateway.test_submit import TEAM, compiled, leave_unsent, total_weight
from tests.support import eventually, eventually_async
from tests.support.proxy import Proxy

CHANGES = {
    "created": lambda client: client.submit([echo("created", factor=2)]),
    "edited": lambda client: client.submit([echo("edited", factor=2)]),
    "paused": lambda client: client.pause("paused"),
    "removed": lambda client: client.remove("removed"),
}


@pytest.fixture
def die_before(fleet, gateway, nats_url):
    """Makes calls through a second gateway, and kills it once each has got as far as a held-back write."""

    def die(prefix, calls):
        doomed = fleet.gateway(nats_url=proxy.url)
        client = fleet.client(doomed)
        held = proxy.withhold(lambda frame: frame.to_server and frame.subject.startswith(prefix))
        with frozen(gateway.process), ThreadPoolExecutor(len(calls)) as pool:
            results = [pool.submit(call, client) for call in calls]
            eventually(lambda: len({each.payload for each in held.frames}) == len(calls))
            doomed.process.kill()
            doomed.process.wait()
        assert all(isinstance(each.exception(), UnavailableError) for each in results)
        return held

    with Proxy(nats_url) as proxy:
        yield die


@contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


async def sent(store):
    """Every command in the feed, repeats included."""
    async with store.feed.reader(0, f"{subjects.COMMANDS}*") as reader:
        commands = [each.command() for each in await reader.read_to_end()]
    return [(each.name, each.number, each.action) for each in commands]


async def all_finished(store):
    return all(each.value.sent for each in await store.catalogue.listings())


def outputs(client):
    return {each.name: values(client.watch(each.name, after=0, follow=False)) for each in client.list()}


async def test_another_gateway_finishes_each_change_once_and_a_late_command_does_nothing(
    executor, client, store, die_before
):
    client.submit([echo("edited"), echo("paused"), echo("removed")])
    client.push("x", numbers([1]))
    late = die_before(subjects.COMMANDS, CHANGES.values())

    await eventually_async(lambda: all_finished(store))  # with no call from a client
    assert sorted((await sent(store))[3:]) == [
        ("created", 1, "submit"),
        ("edited", 2, "submit"),
        ("paused", 2, "pause"),
        ("removed", 2, "remove"),
    ]
    client.push("x", numbers([10]))
    eventually(lambda: outputs(client) == {"created": [20], "edited": [1, 20], "paused": [1]})
    assert client.get("paused").state == pb.STATE_PAUSED

    client.remove("created")
    client.submit([echo("edited", factor=3), echo("removed", factor=4)])
    client.resume("paused")
    before = len(await sent(store))
    late.deliver()

    async def have_arrived():
        return len(await sent(store)) == before + len(late.frames)

    await eventually_async(have_arrived)
    client.push("x", numbers([100]))
    eventually(lambda: outputs(client) == {"edited": [1, 20, 300], "paused": [1, 10, 100], "removed": [400]})
    assert [each.state for each in client.list()] == [pb.STATE_RUNNING] * 3
    assert len(await store.outputs.subjects(subjects.output(TEAM, "*", "*"))) == 4
    last = await store.outputs.last_position(subjects.output(TEAM, "created", "out"))
    assert b'"seq":1,' in (await store.outputs.next(subjects.output(TEAM, "created", "out"), last - 1)).data


async def test_weight_that_was_admitted_for_no_program_is_taken_back(client, store, die_before):
    client.submit([echo()])
    late = die_before(subjects.listing(TEAM, ""), [CHANGES["created"]])
    weight = weight_of(compiled(echo()))
    assert await total_weight(store) == 2 * weight
    sweeper = Sweeper(store, Listings(store, TEAM))

    async def swept_to(total):
        await sweeper.sweep()
        return await total_weight(store) == total

    await eventually_async(lambda: swept_to(weight))
    assert [each.name for each in client.list()] == ["echo"]

    late.deliver()  # the listing after all
    await eventually_async(lambda: swept_to(2 * weight))
    assert {each[0] for each in await sent(store)} == {"created", "echo"}


async def test_a_change_that_this_release_cannot_compile_holds_up_no_other(client, store):
    client.submit([echo()])
    definition = {"name": "alien", "nodes": {"x": {"type": "of-another-release"}}}
    await store.catalogue.put(catalogue.created(TEAM, "alien", client.get("echo").lane, "0", definition), 0)
    await leave_unsent(store, echo(factor=2))
    assert [each.name for each in client.list()] == ["alien", "echo"]
    assert set(await sent(store)) == {("echo", 1, "submit"), ("echo", 2, "submit")}
