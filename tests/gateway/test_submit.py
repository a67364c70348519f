import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from baton.compiler.files import compile_files
from baton.gateway.changes import Changes
from baton.gateway.listings import Listings
from baton.protocol import catalogue, subjects
from baton.protocol.directory import weight_of
from baton.sdk.errors import InvalidInputError, NotFoundError
from baton.store.errors import ConflictError, StoreError
from baton.v1 import baton_pb2 as pb
from tests.gateway.fleet import echo, numbers, program, values
from tests.support import eventually_async

TEAM = subjects.DEFAULT_TEAM


def outcome(client, file):
    (change,) = client.submit([file]).changes
    return change.outcome, change.revision


def submission(*files, **more):
    return pb.SubmitRequest(files=[pb.File(name=name, content=content) for name, content in files], **more)


def compiled(file):
    return compile_files([file]).programs[0]


async def commands(store):
    """Those that a lane obeys, in order: it ignores a number that it has passed."""
    async with store.feed.reader(0) as reader:
        entries = await reader.read_to_end()
    found = [each.command() for each in entries if each.subject.startswith(subjects.COMMANDS)]
    return list({(each.name, each.number): each for each in found}.values())


async def total_weight(store):
    return sum(lane.weight for lane in (await store.catalogue.directory()).value.lanes.values())


async def leave_unsent(store, file):
    """What a gateway leaves if it dies just after writing an edit's listing."""
    edit = compiled(file).program
    listing, version = await store.catalogue.get(TEAM, edit.name)
    await store.catalogue.put(catalogue.resubmitted(listing, "unused", edit.definition), version)


async def test_a_name_through_its_life(client, store):
    assert outcome(client, echo()) == (pb.OUTCOME_CREATED, 1)
    first = client.get("echo")
    assert outcome(client, echo()) == (pb.OUTCOME_UNCHANGED, 1)
    assert outcome(client, echo(factor=1.0)) == (pb.OUTCOME_EDITED, 2)
    assert [client.pause("echo").outcome for _ in range(2)] == [pb.OUTCOME_PAUSED, pb.OUTCOME_UNCHANGED]
    client.resume("echo", silently=True)
    client.resume("echo")
    client.remove("echo")
    assert client.list() == []
    with pytest.raises(NotFoundError):
        client.remove("echo")

    assert outcome(client, echo(subject="elsewhere")) == (pb.OUTCOME_CREATED, 1)
    second = client.get("echo")
    assert (second.lane, second.uid == first.uid) == (first.lane, False)
    actions = ["submit", "submit", "pause", "resume_silently", "resume", "remove", "submit"]
    assert [(each.number, each.action) for each in await commands(store)] == list(enumerate(actions, 1))


async def test_weights_follow_edits_and_removals(client, store):
    heavy = program("echo", {"x": {"type": "feed", "subject": "x", "window": 500}})
    for file in (echo(), heavy, heavy):
        client.submit([file])
        assert await total_weight(store) == weight_of(compiled(file))
    client.remove("echo")
    assert await total_weight(store) == 0
    client.submit([echo()])
    assert await total_weight(store) == weight_of(compiled(echo()))


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (("bad.yaml", b"name: bad\nnodes:\n  x: {type: fead}\n"), r"bad\.yaml:3:13: .*did you mean 'feed'"),
        (("bad.yaml", b"\xff"), r"bad\.yaml:1:1: this is not UTF-8"),
        (echo("good"), "the name 'good' is also used"),
        (program("bad", {"x": {"type": "feed", "subject": "x", "field": 10**30}}), r":1:\d+: .*64 bits"),
        (
            program("bad", {"x": {"type": "feed", "subject": "x", "of": "json", "initial": [1.5] * 120_000}}),
            ":1:1: .*larger than",
        ),
    ],
    ids=["type", "encoding", "name", "int", "size"],
)
async def test_one_fault_stores_nothing(client, store, bad, fault):
    before = await store.catalogue.last_position()
    with pytest.raises(InvalidInputError, match=fault):
        client.submit([echo("good"), bad])
    assert (await store.catalogue.last_position(), await store.feed.last_position()) == (before, 0)


def test_more_faults_than_a_status_holds_are_counted(client):
    for name in ("a.yaml", "😀" * 5_000):
        with pytest.raises(InvalidInputError, match=r"and [\d,]+ more; `baton check`") as refusal:
            client.submit([(name, b"name: a\nnodes: {x: {type: no}}\n---\n" * 2_000)])
        assert str(refusal.value).startswith(name[:6])


def test_start_last_takes_the_message_before_the_submit(executor, client):
    client.push("limit", numbers([5, 7]))
    nodes = {
        "limit": {"type": "feed", "subject": "limit", "start": "last", "passive": True},
        "x": {"type": "feed", "subject": "x"},
        "sum": {"type": "add", "a": "$x", "b": "$limit"},
        "out": {"type": "output", "x": "$sum"},
    }
    client.submit([program("seeded", nodes)])
    client.push("x", numbers([1]))
    assert values([next(client.watch("seeded", after=0))]) == [8]


async def test_thousands_of_programs_in_one_call(client, store):
    names = [f"p{number:04}" for number in range(2_500)]
    file = b"\n---\n".join(echo(name, subject=f"s{number % 50}")[1] for number, name in enumerate(names))
    assert [each.name for each in client.submit([("many.yaml", file)]).changes] == names
    assert [each.name for each in client.list()] == names
    assert len(await commands(store)) == len(names)


async def test_rival_gateways_give_consecutive_revisions(fleet, client, store):
    clients = [client, fleet.client(fleet.gateway())]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda n: outcome(clients[n % 2], echo(subject=f"s{n}")), range(40)))
    assert sorted(revision for _, revision in results) == list(range(1, 41))
    sent = await commands(store)
    assert [each.revision for each in sent] == list(range(1, 41))
    assert [results[int(each.definition["nodes"]["x"]["subject"][1:])][1] for each in sent] == list(
        range(1, 41)
    )
    assert await total_weight(store) == weight_of(compiled(echo()))


@pytest.mark.parametrize("meeting", ["get", "list", "change", "start-up"])
async def test_whoever_meets_an_unsent_change_finishes_it(fleet, client, store, meeting):
    client.submit([echo()])
    await leave_unsent(store, echo(factor=2))
    meetings = {
        "get": lambda: client.get("echo"),
        "list": client.list,
        "change": lambda: client.pause("echo"),
        "start-up": fleet.gateway,
    }
    meetings[meeting]()

    async def is_sent():
        return (await store.catalogue.get(TEAM, "echo")).value.sent

    assert await (eventually_async(is_sent) if meeting == "start-up" else is_sent())
    assert [(each.action, each.revision) for each in await commands(store)][:2] == [
        ("submit", 1),
        ("submit", 2),
    ]


@pytest.mark.parametrize("error", [ConflictError, StoreError])
async def test_a_write_that_seemed_to_fail_is_read_back(store, monkeypatch, error):
    put = store.catalogue.put_all

    async def put_and_lose_the_ack(replacements):
        await put(replacements)
        raise error("no ack")

    monkeypatch.setattr(store.catalogue, "put_all", put_and_lose_the_ack)
    response = await Changes(store, Listings(store, TEAM)).submit(submission(echo("a"), echo("b")))
    assert [(each.outcome, each.revision) for each in response.changes] == [(pb.OUTCOME_CREATED, 1)] * 2
    assert len(await commands(store)) == 2


async def test_a_cancelled_submit_is_carried_through(store):
    changes = Changes(store, Listings(store, TEAM))
    call = asyncio.create_task(changes.submit(submission(*(echo(f"p{n}") for n in range(1_200)))))
    await eventually_async(lambda: changes.under_way)
    call.cancel()
    await eventually_async(lambda: not changes.under_way)
    assert [each.value.sent for each in await store.catalogue.listings()] == [True] * 1_200
