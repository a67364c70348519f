"""Heartbeats of executors that do not exist, for standings that would each take an altered release."""

import asyncio
import threading
from contextlib import contextmanager

from baton.protocol import formats
from baton.protocol.accord import Release
from baton.protocol.differences import Difference, Findings
from baton.protocol.members import HEARTBEAT_SECONDS, Member
from baton.store import Store
from tests.support import eventually


def member(id, release="v1", **fields):
    like_this_code = {"newest_format": formats.newest(), "vocabulary": formats.vocabulary_digest()}
    return Member(id, release, 0, **{"build": f"b-{release}"} | like_this_code | fields)


def differing(*against, stored="1.5", computed="2.5"):
    difference = Difference("default", "smooth", "average", "value", 7, stored, computed, 3, 9)
    releases = [Release(name, f"b-{name}") for name in against]
    return Findings(True, 1, 4, 50, 1, 3, [difference], releases)


@contextmanager
def announced(nats_url, client, *members):
    done = threading.Event()

    async def beat():
        store = await Store.open(nats_url, "members")
        while not done.wait(HEARTBEAT_SECONDS / 2):
            for each in members:
                await store.fleet.announce(each)
            await store.feed.last_position()  # which sends them
        for each in members:
            await store.fleet.announce(Member(each.id, each.release, 0, left=True))
        await store.close()

    def heard():
        return {each.id for each in client.fleet_status().executors} & {each.id for each in members}

    thread = threading.Thread(target=lambda: asyncio.run(beat()))
    thread.start()
    try:
        eventually(lambda: len(heard()) == len(members))
        yield
    finally:
        done.set()
        thread.join()
    eventually(lambda: not heard())
