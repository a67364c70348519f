"""A changed program over the recorded ticks."""

import asyncio
import itertools
import json
import re
from contextlib import suppress

import pytest

from baton import AsyncClient, Client
from baton.cli.differences import print_comparison
from baton.cli.run import parse_inputs
from baton.compiler import compile_program
from baton.gateway.comparison_service import AT_ONCE
from baton.sdk import errors
from baton.sdk.file_comparison import compare_over_files
from baton.sdk.files.options import ReadOptions
from baton.sdk.plain import plain
from baton.store import Store
from baton.v1 import comparison_pb2 as pb
from tests.fleet.conftest import fleet_without_tracebacks
from tests.fleet.user import User
from tests.support import baton, eventually, eventually_async
from tests.whatif.support import edited, file, limit, listed, same, settled, ticks


def test_it_counts_and_lists_what_would_differ(user, client):
    user.submit(limit("counted"))
    user.send("counted", *ticks(1, 6, 2, 9, 4))
    other = edited(limit("counted", above=7), recent={"type": "rolling", "x": "$x", "n": 3, "partial": True})
    heard = []
    found = client.backtest(file(other), progress=heard.append)
    assert listed(found) == [("mean", None, 1), ("out", 6, None), ("mean", None, 3.5)]
    assert {each["output"]: each["outputs"] for each in plain(found)["outputs"]} == {
        "mean": {"same": 3, "gone": 0, "new": 2, "changed": 0},
        "out": {"same": 1, "gone": 1, "new": 0, "changed": 0},
    }
    assert (found.baseline, found.stretch.ticks, heard[-1].differences) == (pb.BASELINE_STORED, 5, 3)
    assert not found.stretch.HasField("after_cycle")


def test_since_begins_with_the_real_state_and_until_ends_it(user, client):
    user.submit(limit("ranged"))
    user.send("ranged", *ticks(6, 6, 6, 6, 6, 6))
    span = {"since": "2023-11-14T22:13:23Z", "until": "2023-11-14T22:13:24Z"}
    found = client.backtest(file(limit("ranged", above=7)), **span)
    assert [(each.output, each.real.cycle) for each in found.differences] == [("out", 3), ("out", 4)]
    assert (found.stretch.after_cycle, found.stretch.last_cycle, found.outputs[0].outputs.same) == (2, 4, 2)
    late = client.backtest(file(limit("ranged", above=7)), since="2024-01-01")
    assert same(late) == 0
    assert late.notes[0].endswith("its clock is at 2023-11-14T22:13:26Z")
    assert not client.backtest(file(limit("ranged", above=7)), until="2001-01-01").stretch.HasField("since")


def test_the_outputs_of_an_edit_count_on_both_sides(user, client):
    def paging(output, wait):
        level = {"type": "alert", "warn": "$high", "for": wait}
        return edited(limit("paging"), level=level, **{output: {"type": "output", "x": "$level"}})

    def since_the_rise(*program):
        return client.backtest(file(paging(*program)), since="2023-11-14T22:13:25Z")

    user.submit(paging("page", "1s"))
    user.send("paging", *ticks(6), *ticks(6, first=3))
    assert sorted(listed(since_the_rise("call", "1s"))) == [("call", None, "warn"), ("page", None, "ok")]
    user.submit(paging("call", "1s"))
    user.send("paging", *ticks(1, first=9))
    undone = [("call", "ok", None), ("call", "warn", None), ("page", "ok", None), ("page", None, "ok")]
    assert set(listed(since_the_rise("page", "1s"))) == set(undone)
    assert same(since_the_rise("call", "2s")) == 4
    again = client.what_if("paging", program=file(paging("call", "1s")))
    assert same(again.comparison) == 4


def test_a_page_that_comes_just_before_since_is_not_lost(user, client):
    def holding(wait):
        level = {"type": "alert", "warn": "$high", "for": wait}
        return edited(limit("holding"), level=level, page={"type": "output", "x": "$level"})

    user.submit(holding("8s"))
    user.send("holding", *ticks(6), *ticks(6, first=20))
    found = client.backtest(file(holding("2s")), since="2023-11-14T22:13:25Z")
    assert listed(found) == [("page", None, "warn"), ("page", "warn", None)]


def test_new_nodes_warm_up_as_in_an_edit(user, client):
    user.submit(live := limit("warmed"))
    user.send("warmed", *ticks(1, 2, 3, 4, 5, 6))

    def longer(n):
        other = edited(live, recent={"type": "rolling", "x": "$x", "n": n})
        return client.backtest(file(other), since="2023-11-14T22:13:25Z")

    assert listed(longer(5)) == [("mean", 4, 3), ("mean", 5, 4)]
    assert listed(short := longer(6)) == [("mean", 4, None), ("mean", 5, 3.5)]
    assert short.notes == ["not fully warmed up: recent (the feed holds no more history for it)"]


def test_a_program_that_began_warm(user, client):
    user.send("began-warm", *ticks(1, 2, 3))
    client.submit([file(limit("began-warm"))], warm_up=True)
    user.send("began-warm", *ticks(7, first=4))
    assert same(client.backtest(file(limit("began-warm")))) == 2
    assert listed(client.backtest(file(limit("began-warm", above=7)))) == [("out", 7, None)]


def test_across_an_edit_a_silent_resume_and_a_pause(user, client):
    user.submit(limit("eventful"))
    user.send("eventful", *ticks(6, 8))
    user.submit(limit("eventful", above=7))
    client.pause("eventful")
    user.send("eventful", *ticks(9, first=3))
    client.resume("eventful", silently=True)
    user.send("eventful", *ticks(6, 8, first=4))
    client.pause("eventful")
    user.send("eventful", *ticks(9, first=6))
    assert same(client.backtest(file(limit("eventful", above=7)))) == 3
    whole = client.backtest(file(limit("eventful", above=7)), since="2000-01-01")
    assert (listed(whole), whole.stretch.revisions) == ([("out", 6, None)], [1, 2])
    first = client.backtest(file(limit("eventful")))
    assert listed(first) == [("out", None, 6)]
    assert "the program is paused, and the ticks since then are left out" in first.notes


def test_other_subjects_and_a_program_that_the_fleet_lacks(user, client):
    user.send("moved.to", {"time": 1, "value": 7})
    user.submit(limit("moved"))
    user.send("moved.to", *ticks(8))
    user.send("moved", *ticks(6))
    feed = {"type": "feed", "subject": "moved.to"}
    assert listed(client.backtest(file(edited(limit("moved"), x=feed)))) == [("out", 6, 8)]
    seeded = edited(
        limit("moved"),
        far=feed | {"start": "last", "passive": True},
        out={"type": "output", "x": ["$x", "$far"]},
    )
    assert listed(client.backtest(file(seeded))) == [("out", 6, [6, 8])]
    unknown = client.backtest(file(edited(limit("unknown"), x=feed)))
    assert (listed(unknown), unknown.baseline) == ([("out", None, 7), ("out", None, 8)], pb.BASELINE_NONE)
    assert "it gets no tick for x" in client.backtest(file(limit("unfed"))).notes
    keyless = client.backtest(file(limit("moved", each="host")))
    assert "it cannot read 1 of its messages" in keyless.notes[0]
    assert "unknown" not in [each.name for each in client.list()]


def test_a_new_timer_fires_after_the_last_tick_and_no_secret_is_read(user, client):
    user.submit(live := limit("quiet", clock="wall"))
    user.send("quiet", 1)
    hook = {"type": "webhook", "url": "http://127.0.0.1:9/{secret.missing}", "x": "$later"}
    other = edited(live, later={"type": "debounce", "x": "$x", "for": "1ms"}, hook=hook)
    assert eventually(lambda: listed(client.backtest(file(other)))) == [("hook", None, 1)]
    assert client.deliveries("quiet") == []


async def test_cancelling_ends_the_work_and_others_are_served_meanwhile(fleet, user, client):
    user.submit(live := limit("endless"))
    user.send("endless", {"time": 1, "value": 1}, *ticks(1))
    endless = file(edited(live, beat={"type": "timer", "every": "1s"}))  # for 53 years

    def is_served():
        with suppress(errors.RefusedError):
            return client.backtest(file(live))

    async with AsyncClient(fleet.gateway, fleet.token) as other:
        heard = [[] for _ in range(AT_ONCE)]
        running = [asyncio.create_task(other.backtest(endless, progress=each.append)) for each in heard]
        await eventually_async(lambda: all(heard))
        assert client.get("endless").revision == 1
        assert not is_served()
        for each in running:
            each.cancel()
        await eventually_async(is_served)


def test_bad_requests(client):
    with pytest.raises(errors.InvalidInputError, match=r"trial\.json:1:\d+: "):
        client.backtest(file(edited(limit("bad"), out={"type": "output", "x": "$nothing"})))
    two = "two.yaml", b"\n---\n".join(file(limit(name))[1] for name in ("one", "two"))
    with pytest.raises(errors.InvalidInputError, match="it holds one and two; choose one"):
        client.backtest(two)
    assert client.backtest(two, name="two").name == "two"
    with pytest.raises(errors.InvalidInputError, match="would end before it begins"):
        client.backtest(file(limit("bad")), since="1h", until="2h")


async def test_once_ticks_and_outputs_have_been_trimmed(tmp_path):
    with fleet_without_tracebacks(tmp_path) as fleet, Client(fleet.gateway, fleet.token) as client:
        user, clock, store = User(client), itertools.count(0, 9), await Store.open(fleet.nats_url, "test")
        user.submit(limit("trimmed"))
        lane = (await store.catalogue.get("default", "trimmed")).value.lane

        async def checkpointed():
            user.send("trimmed", *ticks(*range(9), first=next(clock)))
            ends = await store.journal.ends(lane)
            position = ends.naming.record.series[-1].position if ends and ends.naming else 0
            return position > 9 and position

        await store.feed.span.trim(await eventually_async(checkpointed))
        user.send("trimmed", *ticks(6, 7, 8, first=next(clock)))
        settled(client, "trimmed")
        found = client.backtest(file(limit("trimmed")))
        assert same(found) >= 6
        assert (found.stretch.after_cycle > 0, found.baseline) == (True, pb.BASELINE_STORED)
        assert "is no longer retained" in found.notes[0]
        await store.outputs.span.trim(await store.journal.last_position())
        found = client.backtest(file(limit("trimmed", above=6)))
        assert (set(listed(found)), found.baseline) == ({("out", 6, None)}, pb.BASELINE_REBUILT)
        await store.close()


def test_the_command_with_a_fleet(user, cli, tmp_path):
    user.submit(limit("scripted"))
    user.send("scripted", *ticks(6, 7, 8))
    (tmp_path / "same.json").write_text(json.dumps(limit("scripted")))
    (tmp_path / "other.json").write_text(json.dumps(limit("scripted", above=9)))
    assert "needs --against" in cli("backtest", "same.json", "--zone", "Europe/Berlin", exits=2).stderr
    assert "No output differs." in cli("backtest", "same.json", "--exit-code").stdout
    found = json.loads(cli("backtest", "other.json", "--json", "--limit", 1, "--exit-code", exits=3).stdout)
    assert found["differences"] == [
        {
            "match": "gone",
            "output": "out",
            "key": None,
            "time": "2023-11-14T22:13:21Z",
            "real": {"cycle": 1, "value": 6},
            "trial": None,
        }
    ]


def test_the_command_over_files(tmp_path):
    template = limit("local", above="above", params={"above": {"type": "number", "default": 5}})
    (tmp_path / "rule.json").write_text(json.dumps(template))
    (tmp_path / "x.csv").write_text("time,value\n2024-01-01,6\n2024-01-02,7\n2024-01-03,9\n")
    flags = "--against", "rule.json", "--input", "x=x.csv", "--set", "above=8", "--limit", 1
    result = baton("backtest", "rule.json", *flags, cwd=tmp_path)
    lines = [line.split() for line in result.stdout.splitlines()]
    assert ["out", "1", "2", "0", "0"] in lines, result.stderr
    assert lines[-2:] == [
        ["gone", "out", "1", "2024-01-01T00:00:00Z", "6.0", "-"],
        ["and", "1", "more;", "see", "--limit"],
    ]


def test_over_files_only_a_failure_of_the_new_program_stops_it_early(tmp_path):
    (tmp_path / "x.csv").write_text("time,value\n2024-01-01,0\n")
    sound = limit("local", on_error="pause")
    failing = edited(sound, inverse={"type": "expr", "expr": "1 / x"})

    def stopped(*programs):
        inputs = parse_inputs([f"x={tmp_path / 'x.csv'}"])
        return compare_over_files(*map(compile_program, programs), inputs, ReadOptions()).stopped

    assert "division by zero" in stopped(sound, failing)
    assert not stopped(failing, failing)


def test_an_edit_with_no_cycle_since_leaves_nothing_to_compare(user, client, capsys):
    user.submit(limit("fresh"))
    user.send("fresh", *ticks(6, 1))
    user.submit(limit("fresh", above=7))
    found = client.backtest(file(limit("fresh", above=7)))
    assert (same(found), found.stretch.revisions, len(found.notes)) == (0, [2], 1)
    print_comparison(found)
    assert capsys.readouterr().out.endswith("Nothing was compared: there is no tick here.\n")
    before = client.backtest(file(limit("fresh", above=7)), until="2023-11-14T22:13:21Z")
    assert listed(before) == [("out", 6, None)]


def test_long_values_show_where_they_part_and_fields_have_no_order(user, client, capsys):
    def wordy(format, fields):
        words = {"type": "text", "text": f"{'very ' * 30}high: {{x:{format}}}"}
        outputs = {"out": {"type": "output", "x": "$words"}, "mean": {"type": "output", "x": fields}}
        return edited(limit("wordy"), words=words, **outputs)

    user.submit(wordy(".0f", {"a": "$x", "b": 1}))
    user.send("wordy", *ticks(6))
    found = client.backtest(file(wordy(".1f", {"b": 1, "a": "$x"})))
    assert [each.output for each in found.differences] == ["out"]
    print_comparison(found)
    assert re.findall(r'high: (.*?)"', capsys.readouterr().out) == ["6", "6.0"]
