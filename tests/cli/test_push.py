import json

import pytest

from tests.gateway.fleet import echo, program


def outputs(result):
    return [json.loads(line) | {"uid": None} for line in result.stdout.splitlines()]


def test_a_pushed_file_gives_what_run_gives(executor, cli, tmp_path):
    nodes = {
        "price": {"type": "feed", "subject": "x", "field": "price"},
        "extra": {"type": "feed", "subject": "x", "field": "extra", "of": "json"},
        "at": {"type": "feed", "subject": "x", "field": "stamp", "of": "time"},
        "row": {"type": "feed", "subject": "x", "field": ".", "of": "json"},
        "out": {"type": "output", "x": {"price": "$price", "extra": "$extra", "at": "$at", "row": "$row"}},
    }
    (tmp_path / "p.json").write_bytes(program("rows", nodes, clock="data")[1])
    (tmp_path / "x.csv").write_text(
        'stamp,Price,extra\n2024-01-02,1.50,"{""a"": [1, 2]}"\n2024-01-01,2,[true]\n2024-01-03,3,words\n'
    )
    cli("submit", "p.json")
    pushed = cli("push", "x", "x.csv")
    assert pushed.stdout == "Pushed 3 rows to x.\n"
    assert "clock: wall" not in pushed.stderr
    expected = outputs(cli("run", "p.json", "--input", "x=x.csv"))
    assert len(expected) == 3
    assert outputs(cli("watch", "rows", "--no-follow")) == expected


def test_it_says_who_will_not_see_the_rows_or_their_stamps(cli, client, tmp_path):
    (tmp_path / "x.csv").write_text("time,value\n2024-01-01,1\n")
    assert "no program reads x" in cli("push", "x", "x.csv").stderr
    client.submit([echo(), program("other", {"x": {"type": "feed", "subject": "x", "field": "bid"}})])
    pushed = cli("push", "x", "x.csv", "--json")
    assert "echo and other will not see the file's time stamps" in pushed.stderr
    assert "a feed gets no ticks: x.csv:1: there is no column 'bid'" in pushed.stderr
    assert json.loads(pushed.stdout)["sent"] == 1


def test_it_says_which_rows_a_data_clock_will_refuse(cli, client, tmp_path):
    (tmp_path / "x.csv").write_text("time,value\n2024-01-01,1\n2999-01-01,2\n")
    client.submit([program("early", {"x": {"type": "feed", "subject": "x"}}, clock="data")])
    assert "early will refuse 1 row stamped more than an hour from now" in cli("push", "x", "x.csv").stderr


async def test_a_bad_file_sends_nothing(cli, client, store, tmp_path):
    client.submit([program("count", {"x": {"type": "feed", "subject": "x", "field": "n", "of": "int"}})])
    before = await store.feed.last_position()
    good = "time,n,note\n" + "2024-01-01,1,\n" * 3_000
    for content, fault in [
        (good + "2024-01-02,1.5,\n", "x.csv:3002: in the column 'n', '1.5' is not an int"),
        (good + "2024-01-02,1," + "a" * 1_000_000, "the limit is 1,000,000"),
        ("time,m\n2024-01-01,1\n", "there is no column 'n'"),
    ]:
        (tmp_path / "x.csv").write_text(content)
        assert fault in cli("push", "x", "x.csv", exits=2).stderr
    assert "is no subject" in cli("push", "x.*", "x.csv", exits=2).stderr
    assert await store.feed.last_position() == before


def test_the_sdk_pushes_a_file_as_the_command_does(executor, cli, client, tmp_path):
    client.submit(
        [program("seen", {"x": {"type": "feed", "subject": "x"}, "o": {"type": "output", "x": "$x"}})]
    )
    (tmp_path / "x.jsonl").write_text('{"ts": 1709303400000, "Value": 1.5}\n')
    cli("push", "x", "x.jsonl")
    with pytest.warns(UserWarning, match="milliseconds"):
        assert client.push("x", tmp_path / "x.jsonl") == 1
    assert [output["value"] for output in outputs(cli("watch", "seen", "--no-follow"))] == [1.5, 1.5]
