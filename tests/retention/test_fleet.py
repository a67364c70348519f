"""Retention as a user meets it."""

import asyncio
import json

import pytest

from baton.protocol import subjects
from tests.fleet.user import counted, counting, metrics
from tests.retention.test_backup import stored
from tests.support import baton, eventually


def gauge(executor, name):
    return next(sample.value for sample in metrics(executor) if sample.name == f"baton_{name}")


def test_a_fleet_trims_warns_first_and_loses_nothing(fleet, user):
    def retention(*args):
        return baton("retention", *args, env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token})

    def held(stream, subject):
        return len(asyncio.run(stored(fleet.nats_url, stream, subject)))

    executor = fleet.executors[0]
    user.send("target", 21)
    user.submit(counting("sleeper", "x"))
    user.send("x", 1, 2)
    user.outputs("sleeper", 2)
    user.client.pause("sleeper")
    user.send("x", 3, 4)

    changed = retention("--feed", "3s", "--outputs", "3s", "--outputs-size", "1.5 gib")
    assert changed.stdout.split() == ["AGE", "SIZE", "feed", "3s", "10GiB", "outputs", "3s", "1536MiB"]
    assert json.loads(retention("--json").stdout)["feed_seconds"] == 3
    eventually(lambda: gauge(executor, "programs_near_loss") == 1)
    assert "unread ticks of default.sleeper will soon be trimmed" in executor.log_path.read_text()
    eventually(lambda: not held(subjects.OUT_STREAM, "baton.out.>"))
    eventually(lambda: not held(subjects.FEED_STREAM, subjects.feed("default", "target")))
    assert (gauge(executor, "programs_past_loss"), gauge(executor, "rehearsal_passed")) == (0, 1)

    user.client.set_retention(output_seconds=3600)
    user.client.resume("sleeper")
    eventually(lambda: user.client.get("sleeper").emitted == 4)
    outputs = user.client.watch("sleeper", after=2, follow=False)
    assert [json.loads(each.json)["value"] for each in outputs] == counted(4)[2:]
    feed = {"type": "feed", "subject": "target", "of": "int", "start": "last"}
    x = {"type": "feed", "subject": "y", "of": "int"}
    user.submit(
        {
            "name": "late",
            "trigger": "all",
            "nodes": {"t": feed, "x": x, "out": {"type": "output", "x": ["$t", "$x"]}},
        }
    )
    user.send("y", 1)
    assert user.values("late", 1) == [[21, 1]]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--feed", "7", "a number and a unit"),
        ("--feed", "3500ms", "whole number of seconds"),
        ("--outputs-size", "10", "a number and a unit"),
        ("--feed-size", "-1GiB", "a number and a unit"),
    ],
)
def test_a_bound_that_cannot_be_read_is_refused(option, value, message):
    result = baton("retention", option, value)
    assert result.returncode == 2
    assert option in result.stderr
    assert message in result.stderr
