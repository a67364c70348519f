import json
import os
import pty
import subprocess
import sys

import pytest

from baton.cli.local.variants import Replace, make_variant
from tests.gateway.fleet import echo, numbers, program
from tests.support import BATON, baton_environment, eventually

SPREAD = """\
name: spread
trigger: all
on_error: pause
nodes:
  bid:    {type: feed, subject: quotes.bid}
  ask:    {type: feed, subject: quotes.ask}
  ratio:  {type: div, a: $ask, b: $bid}
  out:    {type: output, x: $ratio}
"""


def rows_of(result):
    return {line[:14].strip(): line for line in result.stdout.splitlines()}


def test_a_program_from_submit_to_rm(executor, cli, client, tmp_path):
    (tmp_path / "spread.yaml").write_text(SPREAD)
    assert "no programs" in cli("ls").stdout
    assert cli("submit", "spread.yaml").stdout == "spread: created, revision 1\n"
    (change,) = json.loads(cli("submit", "spread.yaml", "--json").stdout)["changes"]
    assert (change["outcome"], change["revision"]) == ("unchanged", 1)

    client.push("quotes.bid", [b"2", b'"\\u001b[31m"'])
    status = cli("status", "spread").stdout
    assert "a tick of ask (quotes.ask)\n" in status
    assert "1 skipped; the last was" in status
    assert "\x1b" not in status

    client.push("quotes.ask", numbers([3]))
    status = json.loads(cli("status", "spread", "--json").stdout)
    assert (status["state"], status["cycle"], status["seqs"]) == ("running", 1, {"out": 1})
    assert status["time"] == json.loads(cli("watch", "spread", "--no-follow").stdout)["time"]

    assert cli("pause", "spread").stdout == "spread: paused\n"
    assert cli("pause", "spread").stdout == "spread: already paused\n"
    assert cli("ls").stdout.splitlines() == [
        "NAME    STATE   REVISION  CYCLE  OUTPUTS  LAG  TROUBLE",
        "spread  paused         1      1        1  -    1 bad message",
    ]
    assert json.loads(cli("resume", "spread", "--silently", "--json").stdout)["outcome"] == "resumed"
    assert cli("rm", "spread").stdout == "spread: removed\n"
    assert json.loads(cli("ls", "--json").stdout) == []


def test_the_status_of_a_failed_program_says_how_to_go_on(executor, cli, client):
    client.submit([("spread.yaml", SPREAD.encode())])
    client.push("quotes.bid", numbers([0]))
    client.push("quotes.ask", numbers([3]))
    status = cli("status", "spread").stdout
    for part in ("failed", "node 'ratio' failed in cycle 1", "bid: value 0.0", "`baton resume spread`"):
        assert part in status


def test_status_shows_stale_feeds_errors_and_missed_outputs(executor, cli, client):
    nodes = {
        "x": {"type": "feed", "subject": "x", "max_age": "50ms"},
        "inverse": {"type": "div", "a": 1, "b": "$x"},
        "out": {"type": "output", "x": "$inverse", "when": True},
    }
    client.submit([program("troubled", nodes)])
    client.push("x", numbers([0]))
    eventually(lambda: client.get("troubled").details.stale)
    rows = rows_of(cli("status", "troubled"))
    assert rows["errors"].endswith("inverse 1")
    assert {"stale feeds", "last error", "missed outputs"} <= rows.keys()


def test_status_says_that_only_messages_move_a_data_clock(executor, cli, client):
    nodes = {"x": {"type": "feed", "subject": "x"}, "beat": {"type": "timer", "every": "1h"}}
    client.submit([program("report", nodes, clock="data")])
    assert "its first message with a `time`" in cli("status", "report").stdout
    client.push("x", [b'{"time": "2024-01-01"}'])
    assert "2024-01-01T01:00:00Z, once a message has a later time" in cli("status", "report").stdout


def test_status_says_that_there_is_no_executor(cli, client):
    client.submit([echo()])
    assert "waiting for  an executor;" in cli("status", "echo").stdout
    assert [each["state"] for each in json.loads(cli("ls", "--json").stdout)] == ["no_executor"]


def test_bad_input_exits_2(cli, client, tmp_path):
    (tmp_path / "bad.yaml").write_text(SPREAD.replace("$bid}", "$bdi}"))
    assert cli("submit", "bad.yaml", exits=2).stderr == cli("check", "bad.yaml", exits=2).stderr
    assert "absent.yaml" in cli("submit", "absent.yaml", exits=2).stderr
    client.submit([echo()])
    for command in ("status", "watch", "pause", "resume", "rm"):
        assert cli(command, "ecko", exits=2).stderr == "there is no program 'ecko'; did you mean 'echo'?\n"
    assert "not valid text" in cli("status", os.fsdecode(b"\xff"), exits=2).stderr
    assert "--after" in cli("watch", "echo", "--after", "-1", exits=2).stderr


def test_watch_prints_json_lines_as_they_come_and_ends_on_removal(executor, client, access):
    client.submit([echo()])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BATON, "watch", "echo"], env=baton_environment(**access), **pipes) as watch:
        try:
            assert watch.stderr.readline().startswith("Watching echo")
            for value in (1, 2):
                client.push("x", numbers([value]))
                assert json.loads(watch.stdout.readline())["value"] == value
            client.remove("echo")
            assert watch.wait(30) == 0
            assert "has been removed" in watch.stderr.read()
        finally:
            watch.kill()


def test_watch_on_a_terminal_is_for_people(executor, client, access):
    client.submit([echo()])
    client.push("x", numbers([1, 2, 3]))
    screen, terminal = pty.openpty()
    command = [*BATON, "watch", "echo", "--after", "out=1", "--count", "1"]
    subprocess.run(command, env=baton_environment(**access), stdout=terminal, check=True, timeout=60)
    assert os.read(screen, 1000).split()[1:] == [b"out", b"#2", b"2.0"]
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("module", ["changes", "status", "watch"])
def test_client_commands_load_nothing_of_the_engine(module):
    script = f"import sys, baton.cli.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"polars", "nats", "rich", "baton.compiler", "baton.store"} & set(loaded.stdout.split())


def test_status_and_ls_show_lag_and_warn_before_ticks_are_lost(cli, client):
    client.submit([echo()])
    client.push("x", [b"1" + b" " * 90_000] * 10)
    assert "11 messages of the fleet's feed; the oldest is " in cli("status", "echo").stdout
    client.set_retention(feed_bytes=2**20)
    assert "will soon leave the feed; start an executor" in cli("status", "echo").stdout
    row = cli("ls").stdout.splitlines()[1]
    assert " 11 (" in row
    assert row.endswith("unread messages about to be lost")


def test_the_status_of_a_halted_program_gives_the_reason_and_both_ways_out(fleet, cli, client, tmp_path):
    throwing = Replace("nodes/ema.py", "    seen = ints[0]\n", "    seen = ints[0] // 0\n")
    fleet.executor(code=make_variant(tmp_path / "code", throwing))
    fleet.logs.pop()  # it will rightly hold a traceback
    nodes = {"x": {"type": "feed", "subject": "x"}, "average": {"type": "ema", "x": "$x", "n": 3}}
    client.submit([program("smooth", nodes | {"out": {"type": "output", "x": "$average"}})])
    client.push("x", numbers([1]))
    eventually(lambda: client.get("smooth").details.failure)
    status = cli("status", "smooth").stdout
    for part in ("failed", "ZeroDivisionError", "edit it", "`baton resume smooth`; or `baton rm smooth`"):
        assert part in status
    assert "on_error" not in status


async def test_watch_warns_of_outputs_that_retention_has_removed(executor, cli, client, store):
    client.submit([echo()])
    client.push("x", numbers([1, 2, 3]))
    eventually(lambda: len(list(client.watch("echo", after=0, follow=False))) == 3)
    await store.outputs.span.trim(await store.outputs.last_position("baton.out.>") - 1)
    result = cli("watch", "echo", "--no-follow")
    assert json.loads(result.stdout)["seq"] == 3
    assert result.stderr.startswith("warning: the outputs out #1 to #2 of 'echo' are past")
