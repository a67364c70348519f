"""Submitting and watching graphs, from blocking code and from asyncio."""

import asyncio
import re
import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

import baton
from baton import AsyncClient, Client, Graph
from baton.cli.local.fleet import LocalFleet
from baton.sdk.errors import InvalidInputError, NotFoundError, RemovedError
from baton.v1 import baton_pb2 as pb
from tests.support import ROOT, eventually_async


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with LocalFleet(tmp_path_factory.mktemp("fleet"), executors=1, sync_always=False) as started:
        yield started


@pytest.fixture(autouse=True)
def access(fleet, monkeypatch):
    monkeypatch.setenv("BATON_SERVER", fleet.gateway)
    monkeypatch.setenv("BATON_TOKEN", fleet.token)


def summing(name, factor=1):
    g = Graph(name)
    g.output(g.rolling(g.feed(name), n=3, partial=True).sum * factor)
    return g


async def test_the_blocking_client_works_where_a_loop_runs_and_an_edit_keeps_state():
    with baton.connect() as client:
        assert client.submit(summing("edited")).changes[0].outcome == pb.OUTCOME_CREATED
        assert client.submit([summing("edited")]).changes[0].outcome == pb.OUTCOME_UNCHANGED
        outputs = client.watch("edited").decoded()
        client.push("edited", np.array([1.0, 2.0]))
        client.submit(summing("edited", 10))
        client.push("edited", [{"value": 4}])
        assert [(each.seq, each.value) for each in (next(outputs) for _ in range(3))] == [
            (1, 1),
            (2, 3),
            (3, 70),
        ]


def test_a_frame_or_pairs_are_pushed_as_they_are_run():
    times, values = pd.date_range("2024-03-01", periods=3, freq="h", tz="Europe/Berlin"), [1.0, None, 4.0]
    forms = [
        pd.Series(values, times),
        pd.DataFrame({"date": times, "Value": values, "note": "a"})[::-1],
        pl.DataFrame({"at": times.to_pydatetime().tolist(), "load": values}),
        list(zip(times, values, strict=True)),
        (times, values),
    ]
    with baton.connect() as client:
        for number, data in enumerate(forms):
            g = Graph(name := f"form{number}", clock="data")
            g.output(g.feed(name).time)
            client.submit(g)
            outputs = client.watch(name).decoded()
            assert client.push(name, data) == 3
            assert [next(outputs).value for _ in range(2)] == ["2024-02-29T23:00:00Z", "2024-03-01T01:00:00Z"]
        with pytest.raises(InvalidInputError, match="row 1: 'x' is not a number"):
            client.push("form0", pd.Series([1, "x"]))
        with pytest.raises(InvalidInputError, match=r"message 1000: .*the first 1,000 were stored"):
            client.push("unread", [*range(1000), object()])


def test_a_watch_is_closed_from_another_thread():
    with baton.connect() as client:
        client.submit(summing("quiet"))
        watch = client.watch("quiet")
        threading.Timer(0.01, watch.close).start()
        assert list(watch) == []


def test_a_fault_that_only_the_gateway_finds_points_at_the_python(scratch_library):
    @baton.node
    def only_here(x: float) -> float:
        return x

    g = Graph("local")
    g.output(g.only_here(g.feed("x")))
    with baton.connect() as client, pytest.raises(InvalidInputError, match=f"^{__file__}:") as caught:
        client.submit(g)
    assert "there is no node type 'only_here'" in str(caught.value)
    assert "\n    g.output(g.only_here(" in str(caught.value)


async def test_the_async_client_gives_what_a_run_gives_across_a_new_gateway(fleet):
    g, values = summing("async"), [float(k) for k in range(2000)]
    async with baton.connect_async() as client:
        await client.submit(g)
        outputs = (await client.watch("async")).decoded()
        with pytest.raises(TimeoutError):  # which must lose nothing
            await asyncio.wait_for(anext(outputs), 0.01)
        await client.push("async", values[:1000])
        got = [(await anext(outputs)).value for _ in range(500)]
        await asyncio.to_thread(fleet.restart_gateway)
        await client.push("async", values[1000:])
        got += [(await anext(outputs)).value for _ in range(1500)]
        assert got == g.run(values).values()
        assert len([each async for each in await client.watch("async", after=1990, follow=False)]) == 10
        await client.remove("async")
        with pytest.raises(RemovedError):
            await anext(outputs)
        with pytest.raises(NotFoundError):
            await client.get("async")


async def test_idle_watches_delay_no_call_and_end_with_their_tasks():
    async def follow():
        async for _ in await client.watch("idle"):
            pass

    def waiting():
        return sum("(run)" in thread.name for thread in threading.enumerate())

    async with baton.connect_async() as client:
        await client.submit(summing("idle"))
        before, tasks = waiting(), [asyncio.create_task(follow()) for _ in range(40)]
        await eventually_async(lambda: waiting() >= 40)
        assert (await client.get("idle")).name == "idle"
        while tasks:
            tasks[-1].cancel()
            await asyncio.wait([tasks.pop()])
        await eventually_async(lambda: waiting() <= before)


def test_the_two_clients_have_the_same_methods():
    def public(client):
        return {name for name in dir(client) if not name.startswith("_")}

    assert public(AsyncClient) == public(Client)


@pytest.mark.parametrize("page", ["python.md", "custom.md"])
def test_the_examples_of_the_manual_run(page, scratch_library):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    names = {"__name__": __name__}
    exec(compile("".join(blocks), page, "exec"), names)
    assert sum("assert" in block for block in blocks) == len(blocks)
    if page == "python.md":
        assert asyncio.run(names["first_signal"]()) == 11
