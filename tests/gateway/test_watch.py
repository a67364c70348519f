import json
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice

import grpc
import nats
import pytest

from baton.protocol import subjects
from baton.sdk.errors import InvalidInputError, NotFoundError, RemovedError
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub
from tests.gateway.fleet import AUTHORISED, echo, numbers, program, values
from tests.support import eventually, eventually_async

TWO_OUTPUTS = program(
    "two",
    {
        "x": {"type": "feed", "subject": "x"},
        "is_round": {"type": "expr", "expr": "x % 10 == 0"},
        "every": {"type": "output", "x": "$x"},
        "tenth": {"type": "output", "x": "$x", "when": "$is_round"},
    },
)


def push_and_settle(client, name, ticks):
    cycle = eventually(lambda: client.get(name).executor and client.get(name)).cycle
    client.push("x", numbers(ticks))
    eventually(lambda: client.get(name).cycle == cycle + len(ticks))


async def test_from_now_gives_later_outputs_exactly_as_stored(executor, client, store):
    client.submit([echo()])
    push_and_settle(client, "echo", [1, 2])
    outputs = client.watch("echo")
    client.push("x", numbers([3]))
    output = next(outputs)
    stored = await store.outputs.next("baton.out.>", await store.outputs.last_position("baton.out.>") - 1)
    assert output.json.encode() == stored.data
    assert (output.output, output.seq, output.cycle) == ("out", 3, 3)
    assert output.time.ToDatetime().isoformat() + "Z" == json.loads(output.json)["time"]


def test_an_output_inside_a_patch_can_be_named_however_long_its_id(executor, client):
    use, inner = "u" * 127, "o" * 127
    patch = {"inputs": ["x"], "nodes": {inner: {"type": "output", "x": "$x"}}}
    nodes = {"x": {"type": "feed", "subject": "x"}, use: {"type": "tell", "x": "$x"}}
    definition = {"name": "long", "patches": {"tell": patch}, "nodes": nodes}
    client.submit([("long.json", json.dumps(definition).encode())])
    outputs = client.watch("long", output=f"{use}/{inner}")
    client.push("x", numbers([3]))
    assert next(outputs).output == f"{use}/{inner}"


def test_it_resumes_after_any_seq(executor, client):
    client.submit([TWO_OUTPUTS, echo()])
    push_and_settle(client, "two", range(1, 31))

    def stored(name, **where):
        return [(each.output, each.seq) for each in client.watch(name, follow=False, **where)]

    for seq in range(33):
        assert stored("echo", after=seq) == [("out", later) for later in range(seq + 1, 31)]
    assert stored("two", output="tenth", after=1) == [("tenth", 2), ("tenth", 3)]
    assert sorted(stored("two", after={"every": 29, "tenth": 1})) == [
        ("every", 30),
        ("tenth", 2),
        ("tenth", 3),
    ]
    assert stored("two", after={"every": 30}) == [("tenth", 1), ("tenth", 2), ("tenth", 3)]
    with pytest.raises(InvalidInputError, match="its own seq"):
        stored("two", after=1)
    with pytest.raises(InvalidInputError, match="did you mean 'tenth'"):
        stored("two", output="tent")
    with pytest.raises(InvalidInputError, match="not the id of a node"):
        stored("two", output=">")


async def test_resuming_near_the_end_starts_near_the_end(executor, client, gateway, store):
    client.submit([TWO_OUTPUTS])
    push_and_settle(client, "two", range(1, 5_006))
    request = pb.WatchRequest(name="two", after_seqs=pb.Seqs(seqs={"every": 5_004, "tenth": 500}))
    call = BatonServiceStub(gateway.channel).Watch(request, metadata=AUTHORISED)
    begun, first = islice(call, 2)
    call.cancel()
    assert [each.seq for each in first.outputs] == [5_005]
    assert begun.position + 1 == await store.outputs.last_position(subjects.output("default", "two", "every"))


def test_it_ends_with_its_program_and_shows_no_earlier_one(executor, client):
    old_uid = client.submit([echo()]).changes[0].uid
    outputs = client.watch("echo")
    client.push("x", numbers([1, 2, 3]))
    client.remove("echo")
    client.submit([echo(factor=10)])
    client.push("x", numbers([4, 5]))
    assert values(islice(outputs, 3)) == [1, 2, 3]
    with pytest.raises(RemovedError):
        next(outputs)
    assert values(islice(client.watch("echo", after=0), 2)) == [40, 50]
    assert values(client.watch("echo", after=1, follow=False)) == [50]
    with pytest.raises(NotFoundError, match="created again"):
        client.watch("echo", after=1, uid=old_uid)


@pytest.mark.parametrize("end", [signal.SIGTERM, signal.SIGKILL], ids=lambda each: each.name)
def test_it_goes_on_through_a_new_gateway_and_a_hand_over(executor, fleet, gateway, client, end):
    other = fleet.client(fleet.gateway())
    client.submit([TWO_OUTPUTS])
    breaks = []
    outputs = client.watch("two", on_break=breaks.append)
    other.push("x", numbers(range(1, 6)))
    seen = list(islice(outputs, 5))

    gateway.process.send_signal(end)
    gateway.process.wait()
    rest = ThreadPoolExecutor().submit(list, islice(outputs, 1_096))
    eventually(lambda: breaks)
    fleet.executor()
    eventually(lambda: len(other.fleet_status().executors) == 2)
    executor.terminate()
    other.push("x", numbers(range(6, 1_002)))
    fleet.gateway(port=gateway.port)
    seen += rest.result()
    assert values(each for each in seen if each.output == "every") == list(range(1, 1_002))
    assert [each.seq for each in seen if each.output == "tenth"] == list(range(1, 101))
    assert len(breaks) == 1


def test_it_goes_on_through_a_restart_of_nats(executor, gateway, client, nats_server):
    client.submit([echo()])
    outputs = client.watch("echo")
    client.push("x", numbers([1]))
    assert values([next(outputs)]) == [1]
    nats_server.stop()
    eventually(lambda: gateway.health() == "NOT_SERVING")
    nats_server.start()
    eventually(lambda: gateway.health() == "SERVING")
    client.push("x", numbers([2]))
    assert values([next(outputs)]) == [2]


async def test_an_abandoned_watch_leaves_no_consumer(client, gateway, nats_url):
    client.submit([echo()])
    connection = await nats.connect(nats_url)

    async def consumers():
        return (await connection.jetstream().stream_info(subjects.OUT_STREAM)).state.consumer_count

    async def none_left():
        return not await consumers()

    outputs = client.watch("echo")
    assert await eventually_async(consumers) == 1
    client.close()
    assert list(outputs) == []
    await eventually_async(none_left)
    await connection.close()


def test_it_never_goes_on_from_before_its_position_though_the_leader_is_behind(executor, gateway, client):
    client.submit([echo()])
    push_and_settle(client, "echo", [1])
    watch = partial(BatonServiceStub(gateway.channel).Watch, metadata=AUTHORISED)
    now = next(watch(pb.WatchRequest(name="echo")))
    ahead = pb.WatchRequest(name="echo", uid=now.uid, after_position=now.position + 1000)
    with pytest.raises(grpc.RpcError, match="has not reached after_position") as refusal:
        next(watch(ahead))
    assert refusal.value.code() == grpc.StatusCode.UNAVAILABLE
    push_and_settle(client, "echo", range(1000))
    assert next(watch(ahead)).position == ahead.after_position
