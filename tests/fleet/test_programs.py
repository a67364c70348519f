"""Programs on a real fleet."""

import asyncio
import json
import zlib
from collections import Counter
from itertools import pairwise

import nats
import pytest

from baton.compiler import compile_program
from baton.protocol import subjects
from baton.runtime.instance import Instance
from baton.runtime.outputs import render
from baton.v1 import baton_pb2 as pb
from tests.fleet.user import counted, counting
from tests.language import generator
from tests.support import eventually, eventually_async


def test_random_programs_give_what_the_engine_gives_across_a_release(fleet, user):
    expected, halves = {}, ([], [])
    for seed in range(25):
        name, definition = f"random-{seed}", generator.program(seed, f"random-{seed}")
        messages, instance = generator.messages(definition, seed), Instance(compile_program(definition))
        for index, message in enumerate(messages):
            instance.tick(message.time, generator.ticks(definition, message))
            halves[index > len(messages) // 2].append((f"{name}.{message.subject}", message.body))
        expected[name] = [json.loads(render(name, "", 0, each)) for each in instance.emitted]
        for node in definition["nodes"].values():
            if "subject" in node:
                node["subject"] = f"{name}.{node['subject']}"
        user.submit(definition)
    for half in halves:
        for subject, body in half:
            user.send(subject, body)
        fleet.rollout("next")
    for name, outputs in expected.items():
        assert [each | {"uid": "", "seq": 0} for each in user.outputs(name, len(outputs))] == outputs


def test_a_long_pause_is_caught_up_while_its_lane_goes_on(fleet, user):
    user.submit(counting("resting", "x"), counting("silent", "x"), counting("busy", "x"))
    user.client.pause("resting")
    user.client.pause("silent")
    user.send("x", *range(1, 20_001))
    assert user.values("resting") == []
    user.client.resume("resting")
    user.client.resume("silent", silently=True)
    user.send("x", 20_001)
    fleet.rollout("new")
    assert user.values("busy", 20_001) == user.values("resting", 20_001) == counted(20_001)
    assert user.values("silent", 1) == counted(20_001)[-1:]


def test_one_tick_may_give_more_outputs_than_a_batch_takes(user):
    nodes = {"x": {"type": "feed", "subject": "x"}}
    nodes |= {f"out{number}": {"type": "output", "x": "$x"} for number in range(2500)}
    user.submit({"name": "wide", "nodes": nodes})
    user.send("x", 1, 2)
    assert user.values("wide", 5000) == [1] * 2500 + [2] * 2500


def test_state_larger_than_a_message_moves(fleet, user):
    nodes = {
        "x": {"type": "feed", "subject": "x", "of": "text", "window": 6},
        "count": {"type": "expr", "expr": "len(x.window)"},
        "out": {"type": "output", "x": "$count"},
        "large": {"type": "output", "x": "$x.window"},
    }
    user.submit({"name": "large", "nodes": nodes})
    user.send("x", *["a" * 400_000] * 5)
    fleet.rollout("new")
    user.send("x", "b")
    counts = [value for value in user.values("large", 8) if isinstance(value, int)]
    assert counts == [1, 2, 3, 4, 5, 6]
    assert "larger than 1,000,000 bytes" in user.client.get("large").details.last_error


def test_start_last_sees_the_last_message_before_the_program(fleet, user):
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "level": {"type": "feed", "subject": "level", "passive": True, "start": "last"},
        "out": {"type": "output", "x": ["$x", "$level"]},
    }
    fleet.stop_executors()
    user.send("level", 10, 20)
    user.submit({"name": "p", "nodes": nodes})
    user.send("x", 1)
    user.send("level", 30)
    user.send("x", 2)
    fleet.add_executor("new")
    assert user.values("p", 2) == [[1, 20], [2, 30]]


def test_a_failed_program_waits_across_a_release_for_its_fix(fleet, user):
    def dividing(expr):
        nodes = {"x": {"type": "feed", "subject": "x"}, "y": {"type": "expr", "expr": expr}}
        return {"name": "p", "on_error": "pause", "nodes": nodes | {"out": {"type": "output", "x": "$y"}}}

    user.submit(dividing("1 / x"))
    user.send("x", 1, 0, 2)
    eventually(lambda: user.client.get("p").state == pb.STATE_FAILED)
    fleet.rollout("new")
    assert "division by zero" in user.client.get("p").details.failure
    user.submit(dividing("1 / x if x != 0 else -1"))
    user.client.resume("p")
    assert user.values("p", 3) == [1, -1, 0.5]


@pytest.fixture
async def plain(fleet):
    client = await nats.connect(fleet.nats_url)
    yield client
    await client.close()


async def test_any_nats_client_can_feed_and_read_a_fleet(user, plain):
    subscription = await plain.subscribe("baton.out.default.p.out")
    await asyncio.to_thread(user.submit, counting("p", "room.one"))
    stream = plain.jetstream()
    for payload in (b"1", b"{", b'{"value": "2"}', b"null", b'{"other": 5}', b"2.5", b"3"):
        await stream.publish("baton.feed.default.room.one", payload, headers={"Status": "100"})
    copies = [json.loads((await subscription.next_msg(30)).data) for _ in range(3)]
    assert [each["value"] for each in copies] == counted(3)
    assert list(copies[0]) == ["program", "uid", "output", "seq", "cycle", "time", "value"]
    last = await stream.get_last_msg(subjects.OUT_STREAM, "baton.out.default.p.out")
    assert json.loads(last.data) == copies[-1]
    assert (await asyncio.to_thread(user.client.get, "p")).bad_messages == 2


async def test_a_removed_program_leaves_no_state_in_any_checkpoint(fleet, user, plain):
    nodes = {"x": {"type": "feed", "subject": "x", "of": "text"}, "kept": {"type": "hold", "x": "$x"}}
    await asyncio.to_thread(user.submit, {"name": "p", "nodes": nodes})
    await asyncio.to_thread(user.send, "x", "a secret")
    await asyncio.to_thread(fleet.rollout, "new")
    stream = plain.jetstream()

    async def is_kept():
        state = (await stream.stream_info(subjects.CHECKPOINT_STREAM)).state
        for seq in range(state.first_seq, state.last_seq + 1):
            try:
                chunk = await stream.get_msg(subjects.CHECKPOINT_STREAM, seq)
                if b"a secret" in zlib.decompress(chunk.data):
                    return True
            except nats.js.errors.NotFoundError:
                continue
        return False

    async def is_gone():
        return not await is_kept()

    assert await is_kept()
    await asyncio.to_thread(user.client.remove, "p")
    await eventually_async(is_gone)


async def test_many_programs_in_long_runs_of_timers_share_a_few_readers(user, plain):
    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "t": {"type": "timer", "every": "1s"},
        "out": {"type": "output", "x": "$t", "when": "$x.ticked"},
    }
    programs = [{"name": f"p{k}", "clock": "data", "trigger": "any", "nodes": nodes} for k in range(60)]
    await asyncio.to_thread(user.submit, *programs)
    await asyncio.to_thread(user.send, "x", {"time": 0, "value": 1}, {"time": 2000.5, "value": 1})
    consumers = []

    async def have_caught_up():
        consumers.append((await plain.jetstream().stream_info(subjects.FEED_STREAM)).state.consumer_count)
        return all(each.emitted for each in await asyncio.to_thread(user.client.list))

    await eventually_async(have_caught_up)
    assert max(consumers) < 15
    assert await asyncio.to_thread(user.values, "p59") == [2000]


def test_a_program_that_is_compiled_apart_misses_no_tick(fleet, user):
    def chain(length):
        links = {f"n{k}": {"type": "add", "a": f"$n{k - 1}", "b": 1} for k in range(1, length + 1)}
        ends = {"n0": {"type": "feed", "subject": "x"}, "out": {"type": "output", "x": f"$n{length}"}}
        return {"name": "long", "nodes": links | ends}

    user.submit(counting("beside", "x"))
    with user.ticking(["x"]) as rounds:
        user.submit(chain(1000))
        user.outputs("long", 1)
        user.submit(chain(1001))
        user.outputs("long", len(user.outputs("long")) + 1)
        fleet.rollout("new")
    assert user.values("beside", len(rounds)) == counted(len(rounds))
    values = user.values("long")
    steps = Counter(after - before for before, after in pairwise(values))
    assert (values[-1], steps) == (len(rounds) + 1001, {1: len(values) - 2, 2: 1})


def test_a_lane_that_is_checkpointed_in_slices_misses_no_tick(fleet, user):
    nodes = {"text": {"type": "feed", "subject": "x.text", "of": "text", "window": 40}}
    heavy = [counting(f"p{k}", "x") for k in range(20)]
    user.submit(*(each | {"nodes": each["nodes"] | nodes} for each in heavy))
    user.send("x.text", *["a" * 100_000] * 40)
    with user.ticking(["x"]) as rounds:
        fleet.rollout("new")
    for name in ("p0", "p19"):
        assert user.values(name, len(rounds)) == counted(len(rounds))
