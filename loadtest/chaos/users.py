"""Users who submit, pause and resume programs through whichever gateway answers."""

import asyncio
import random
import time
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import NamedTuple, TypeVar

from baton.cli.errors import Failure
from baton.sdk.client import Client
from baton.sdk.errors import UnavailableError
from baton.v1 import baton_pb2 as pb
from loadtest.chaos.programs import FEEDS, Definition, program
from loadtest.reference import as_file

_T = TypeVar("_T")
_PATIENCE_SECONDS = 120
_SUBMIT_SECONDS = 8  # on average between two
_PAUSE_SECONDS = 3
_MOST_PROGRAMS = 200


class Change(NamedTuple):
    """One that a gateway acknowledged."""

    name: str
    action: str
    acknowledged: int  # in microseconds


class Users:
    def __init__(self, clients: Sequence[Client], seed: int) -> None:
        self.programs: list[Definition] = []
        self.changes: list[Change] = []
        self.stopping = asyncio.Event()
        self._clients, self._seed = cycle(clients), seed

    async def submit_first(self) -> None:
        await self._submit([program(number) for number in range(2 * FEEDS)])

    async def run(self) -> None:
        await asyncio.gather(self._keep_submitting(), self._keep_pausing())

    async def _keep_submitting(self) -> None:
        chance = random.Random(f"{self._seed} submits")
        while (
            await self._rest(chance.uniform(0, 2 * _SUBMIT_SECONDS)) and len(self.programs) < _MOST_PROGRAMS
        ):
            await self._submit([program(len(self.programs))])

    async def _keep_pausing(self) -> None:
        chance = random.Random(f"{self._seed} pauses")
        while await self._rest(chance.uniform(0, 1)):
            name = chance.choice(self.programs[FEEDS:])["name"]  # the first show that the fleet is alive
            await self._change(name, "pause")
            await self._rest(chance.uniform(0, _PAUSE_SECONDS))
            await self._change(name, "resume")

    async def _rest(self, seconds: float) -> bool:
        """Whether to go on afterwards."""
        stopped = asyncio.create_task(self.stopping.wait())
        await asyncio.wait([stopped], timeout=seconds)
        return stopped.cancel()

    async def _submit(self, definitions: list[Definition]) -> None:
        await self._call(lambda client: client.submit([as_file(definitions)]))
        self.programs += definitions
        self.changes += [Change(each["name"], "submit", time.time_ns() // 1000) for each in definitions]

    async def _change(self, name: str, action: str) -> None:
        await self._call(lambda client: getattr(client, action)(name))
        self.changes.append(Change(name, action, time.time_ns() // 1000))

    async def finish(self) -> None:
        """See that every lane has an owner and every program runs. Then pause all, to end their timers."""
        await self._until_all(pb.STATE_RUNNING)
        for definition in self.programs:
            await self._change(definition["name"], "pause")
        await self._until_all(pb.STATE_PAUSED)

    async def _until_all(self, state: int) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            states = {each.name: each.state for each in await self._call(Client.list)}
            unowned = list((await self._call(Client.fleet_status)).unowned_lanes)
            others = [each["name"] for each in self.programs if states.get(each["name"]) != state]
            if not (others or unowned):
                return
            if time.monotonic() > deadline:
                raise Failure(
                    f"{_PATIENCE_SECONDS} s after all was healed, the lanes {unowned} have no owner, "
                    f"and the programs {others} are not in {pb.State.Name(state)}."
                )
            await asyncio.sleep(0.2)

    async def _call(self, call: Callable[[Client], _T]) -> _T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return await asyncio.to_thread(call, next(self._clients))
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise Failure(f"No gateway took a call in {_PATIENCE_SECONDS} s: {error}") from None
                await asyncio.sleep(0.1)
