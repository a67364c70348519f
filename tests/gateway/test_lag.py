import random
import signal
from types import SimpleNamespace

import nats
import pytest

from baton.gateway.stamps import stamps_after
from baton.graph.times import HOUR, SECOND
from baton.protocol import subjects
from baton.protocol.entries import Entry
from baton.sdk.errors import GapError
from baton.sdk.gaps import Gaps
from baton.v1 import baton_pb2 as pb
from tests.gateway.fleet import echo, numbers, values
from tests.support import eventually


@pytest.fixture
async def jetstream(nats_url):
    connection = await nats.connect(nats_url)
    yield connection.jetstream()
    await connection.close()


def lags(client):
    return {each.name: (each.unread, each.lost_messages, each.feed_risk) for each in client.list()}


async def test_a_paused_program_is_warned_and_then_shows_its_gap_with_or_without_an_executor(
    executor, client, store, jetstream
):
    client.submit([echo("busy"), echo("idle")])
    client.pause("idle")
    client.push("x", [b"1" + b" " * 9_000] * 100)
    eventually(lambda: lags(client) == {"busy": (0, 0, pb.RISK_SAFE), "idle": (100, 0, pb.RISK_SAFE)})
    assert client.get("idle").lag_seconds > 0 == client.get("busy").lag_seconds

    client.set_retention(feed_bytes=2**20)
    assert lags(client) == {"busy": (0, 0, pb.RISK_SAFE), "idle": (100, 0, pb.RISK_NEAR)}

    await jetstream.purge_stream(subjects.FEED_STREAM, seq=await store.feed.last_position() - 5)
    assert lags(client) == {"busy": (0, 0, pb.RISK_SAFE), "idle": (6, 94, pb.RISK_GONE)}

    executor.terminate()
    executor.wait()
    client.push("x", numbers([1, 2]))
    assert lags(client) == {"busy": (2, 0, pb.RISK_SAFE), "idle": (8, 94, pb.RISK_GONE)}
    assert client.get("idle").state == pb.STATE_NO_EXECUTOR


def test_a_lanes_own_backlog_is_lag_until_it_has_been_worked_off(executor, client):
    client.submit([echo()])
    eventually(lambda: client.get("echo").state == pb.STATE_RUNNING)
    executor.send_signal(signal.SIGSTOP)
    client.push("x", numbers(range(2_000)))
    behind = client.get("echo")
    assert behind.unread >= 2_000
    assert behind.lag_seconds > 0
    executor.send_signal(signal.SIGCONT)
    eventually(lambda: client.get("echo").emitted == 2_000)
    assert lags(client) == {"echo": (0, 0, pb.RISK_SAFE)}


async def test_the_ages_of_many_programs_take_few_look_ups_and_are_never_understated():
    now, chance, asked = 200 * HOUR, random.Random(1), []
    stamps = sorted(now - int(2 ** chance.uniform(0, 39)) for _ in range(10_000))

    async def next_entry(after):
        asked.append(after)
        return Entry(after + 1, stamps[after], "", b"")

    found = await stamps_after(SimpleNamespace(next=next_entry), range(len(stamps)), now)
    assert all(
        0 <= true - found[after] <= max(SECOND, (now - true) / 20) for after, true in enumerate(stamps)
    )
    assert len(asked) < 500


async def test_a_watch_says_which_outputs_have_been_removed(executor, client, store, jetstream):
    client.submit([echo()])
    client.push("x", numbers(range(1, 11)))
    eventually(lambda: client.get("echo").emitted == 10)
    executor.terminate()
    executor.wait()
    subject = subjects.output("default", "echo", "out")

    def stored(after):
        gaps = []
        found = values(client.watch("echo", after=after, follow=False, on_gap=gaps.append))
        return found, [str(each).split(" of ")[0] for each in gaps]

    await jetstream.purge_stream(subjects.OUT_STREAM, subject=subject, keep=3)
    assert stored(0) == ([8, 9, 10], ["the outputs out #1 to #7"])
    assert stored({"out": 5}) == ([8, 9, 10], ["the outputs out #6 to #7"])
    assert stored(7) == ([8, 9, 10], [])
    with pytest.raises(GapError):
        client.watch("echo", after=6)

    await jetstream.purge_stream(subjects.OUT_STREAM, subject=subject)
    assert stored(2) == ([], ["the outputs out #3 to #10"])
    assert stored(10) == ([], [])


def test_a_watch_that_retention_overtakes_notices_the_jump():
    gaps = Gaps("echo", None, None)
    for node, seq in [("a", 5), ("b", 9), ("a", 6)]:
        gaps.check(pb.Output(output=node, seq=seq))
    with pytest.raises(GapError, match="b #10 to #11 of 'echo'"):
        gaps.check(pb.Output(output="b", seq=12))
