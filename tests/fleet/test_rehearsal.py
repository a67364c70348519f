"""A release with a really altered node, on real processes."""

import asyncio
from contextlib import suppress
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

import pytest

from baton.cli.local.children import HeldBack
from baton.cli.local.variants import Replace, make_variant
from baton.protocol import codec
from baton.protocol.records import Record
from baton.store import Store
from tests.fleet.user import counted, counting
from tests.support import baton, eventually

SILENT = {
    "x": {"type": "feed", "subject": "rare"},
    "average": {"type": "ema", "x": "$x", "n": 3, "partial": True},
    "high": {"type": "expr", "expr": "average > 100"},
    "out": {"type": "output", "x": "$average", "when": "$high"},
}
DIFFERENCE = "program silent, node average, port value, cycle 2: stored 3.0, computed 2.5"


@pytest.fixture(scope="module")
def altered(tmp_path_factory):
    return make_variant(
        tmp_path_factory.mktemp("code"), Replace("nodes/ema.py", "2.0 / (n + 1)", "1 / (n + 1)")
    )


def verdict(executor):
    """What `/readyz` says once the rehearsal is over."""

    def answer():
        with suppress(URLError, ConnectionError):
            try:
                return build_opener(ProxyHandler({})).open(f"http://{executor.http}/readyz").read().decode()
            except HTTPError as refusal:
                return "differently" in (text := refusal.read().decode()) and text

    return eventually(answer, timeout=120)


def writers(fleet):
    async def read():
        store = await Store.open(fleet.nats_url, "test")
        async with store.journal.outputs("baton.journal.*", 0) as reader:
            entries = await reader.read_to_end()
        await store.close()
        return {codec.decode(entry.data, Record).release.name for entry in entries}

    return asyncio.run(read())


def test_an_altered_release_owns_nothing_until_it_is_accepted(fleet, user, altered):
    user.submit(counting("busy", "x"), {"name": "silent", "nodes": SILENT})
    user.send("rare", 2, 4)
    env = {"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}
    with user.ticking(["x"]) as rounds:
        (old,), new = list(fleet.executors), fleet.launch_executor("altered", altered)
        assert DIFFERENCE in verdict(new)
        status = baton("rollout", "status", env=env).stdout
        assert all(each in status for each in ("silent", "average", "3.0", "2.5"))

        # Not even when no one else is left to run the lanes.
        old.process.kill()
        fleet.stop_executor(old)
        eventually(lambda: user.lanes_by_release() == {"altered": 0})
        again = fleet.launch_executor("altered", altered)
        assert DIFFERENCE in verdict(again)
        assert writers(fleet) == {"old"}

        assert baton("rollout", "accept", env=env).returncode == 0
        eventually(lambda: verdict(new) == verdict(again) == "ok\n")
        user.send("rare", 1000)
        assert user.values("silent", 1) == [252.25]
        fleet.rollout("rolled back")
    assert user.values("busy", len(rounds)) == counted(len(rounds))


def test_a_program_that_ticked_long_ago_is_checked_under_the_same_release_name(fleet, user, altered):
    user.submit({"name": "silent", "nodes": SILENT})
    user.send("rare", 2, 4)
    for name in ("one", "two", "old"):
        user.send("other", *range(40_000))
        fleet.rollout(name)
    assert DIFFERENCE in verdict(fleet.launch_executor("old", altered))


def test_a_release_that_cannot_read_the_journal_stays_unready(fleet, user, tmp_path):
    user.submit(counting("p", "x"))
    user.send("x", 1)
    assert user.values("p", 1) == counted(1)
    unmigrated = Replace(
        "protocol/records.py", "    number: int  # counts the lane's", "    more: int\n    number: int  #"
    )
    with pytest.raises(HeldBack, match="cannot rehearse: a Record cannot be read"):
        fleet.add_executor("new", make_variant(tmp_path / "code", unmigrated))
    assert writers(fleet) == {"old"}
