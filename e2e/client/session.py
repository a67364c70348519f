"""Keeps the load going and the history of it, from the first submit to the last output."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from nats.aio.client import Client as Nats

from baton.cli.fleet_standing import Plain, standing_of
from baton.protocol import subjects
from baton.sdk.client import Client
from baton.sdk.errors import UnavailableError
from baton.store.connection import Connection
from baton.store.reader import Reader
from baton.v1 import baton_pb2 as pb
from e2e.client.history import History, Span, output_subject
from e2e.client.publisher import Publisher
from e2e.client.users import Users
from loadtest.reference import HERTZ, Load, as_file

_WARM_UP_SECONDS = 50 / HERTZ + 1  # until the slow windows are full
_STREAMS = (subjects.FEED_STREAM, subjects.OUT_STREAM)
_POLL_SECONDS = 0.25
_LAST_OUTPUTS_SECONDS = 30


class Session:
    """The caller bounds each wait."""

    def __init__(self, load: Load, gateway: Client, reading: Connection, publishing: Nats) -> None:
        self._gateway, self._reading = gateway, reading
        self._publisher = Publisher(publishing, load)
        # One on each feed, and so in as many lanes as can be. Low thresholds make them emit most.
        watched = [each["name"] for each in load.definitions()[: load.feeds]]
        self.history = History(load, ticks=self._publisher.ticks, watched={name: [] for name in watched})
        self.users = Users(gateway, self.history)

    async def start(self, group: asyncio.TaskGroup) -> None:
        # What `helm test` has left in the streams is not the load's.
        self._before = {stream: await self._reading.last_position(stream) for stream in _STREAMS}
        await asyncio.to_thread(self._gateway.submit, [as_file(self.history.load.definitions())])
        await self.catch_up()
        self._following = group.create_task(self._follow())
        for name in self.history.watched:
            group.create_task(asyncio.to_thread(self.users.watch, name))
        self._publishing = group.create_task(self._publisher.run())
        await asyncio.sleep(_WARM_UP_SECONDS)
        await self.catch_up()
        self._visiting = group.create_task(asyncio.to_thread(self.users.visit))

    def begin(self, step: str) -> None:
        """A step lasts until the next, so that no call and no output falls between two."""
        now, spans = time.perf_counter(), self.history.spans
        if spans:
            spans[-1] = spans[-1]._replace(ended=now)
        spans.append(Span(step, now, now))

    async def standing(self) -> Plain:
        """That of `baton rollout status --json`."""
        while True:
            with suppress(UnavailableError):
                return standing_of(await asyncio.to_thread(self._gateway.fleet_status))
            await asyncio.sleep(_POLL_SECONDS)

    async def catch_up(self) -> None:
        """Wait until the watched programs have stored their outputs for every tick so far."""
        await self._publisher.flush()
        await self._until_running(lambda: list(map(self._gateway.get, self.history.watched)))

    async def finish(self) -> None:
        history = self.history
        self._publisher.stopping = True
        self.users.stopping.set()
        await asyncio.wait([self._publishing, self._visiting])
        history.spans[-1] = history.spans[-1]._replace(ended=time.perf_counter())
        await self._until_running(self._gateway.list)
        async with self._reader(subjects.FEED_STREAM) as reader:
            history.feed = await reader.read_to_end()
        async with self._reader(subjects.OUT_STREAM) as reader:
            stored = await reader.read_to_end()
        history.outputs = [entry for entry in stored if entry.subject.startswith(subjects.OUTPUTS)]
        while history.progress[-1][0] < stored[-1].seq:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        self._following.cancel()
        await self._wait_for_watchers()

    async def _wait_for_watchers(self) -> None:
        """What they still lack after that is lost."""
        stored = Counter(entry.subject for entry in self.history.outputs)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LAST_OUTPUTS_SECONDS):
                for name, outputs in self.history.watched.items():
                    while len(outputs) < stored[output_subject(name)]:  # noqa: ASYNC110
                        await asyncio.sleep(_POLL_SECONDS)

    async def _until_running(self, look_up: Callable[[], list[pb.Program]]) -> None:
        """An owner reports on a program only once it has stored the outputs for all ticks before the call."""
        while True:
            with suppress(UnavailableError):
                if all(each.state == pb.STATE_RUNNING for each in await asyncio.to_thread(look_up)):
                    return
            await asyncio.sleep(_POLL_SECONDS)

    def _reader(self, stream: str) -> Reader:
        return Reader(self._reading, stream, self._before[stream])

    async def _follow(self) -> None:
        async with self._reader(subjects.OUT_STREAM) as reader:
            while True:
                entries = await reader.read()
                self.history.progress.append((entries[-1].seq, time.perf_counter()))
