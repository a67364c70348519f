"""Decides which fault comes when. The seed fixes their kinds, order and lengths, but not the races."""

import asyncio
import logging
import random
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from baton.cli.errors import Failure
from loadtest.chaos.faults import Blow, Kind
from loadtest.chaos.posts import Post
from loadtest.chaos.stage import Stage

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.02
_MOST_MISSES = 20
_GAP_SECONDS = (0.2, 1.0)
_PILED_ON = 0.2  # of the faults do not wait for the fleet to show life after the one before
_SECOND_SERVER = 0.15  # of the faults of a server may come while another server has one

_log = logging.getLogger(__name__)


class Fault(NamedTuple):
    kind: str
    target: str
    at: float  # by `time.time`
    overlapping: bool  # another was not healed yet


def plan(kinds: Sequence[Kind], count: int, chance: random.Random) -> list[Kind]:
    """Each kind once, and then by their weights."""
    once = chance.sample(kinds, len(kinds))
    return (once + chance.choices(kinds, [kind.weight for kind in kinds], k=count))[:count]


class Schedule:
    def __init__(self, stage: Stage, kinds: Sequence[Kind], count: int, seed: int) -> None:
        self.faults: list[Fault] = []
        self._stage, self._chance, self._count = stage, random.Random(seed), count
        self._waiting = deque((kind, self._chance.random()) for kind in plan(kinds, count, self._chance))
        self._active = 0
        self._misses: Counter[Kind] = Counter()  # in a row

    async def run(self) -> None:
        """Return once every fault has struck and is healed."""
        async with asyncio.TaskGroup() as group:
            while True:
                await self._until("A fault did not heal", lambda: self._waiting or not self._active)
                if not self._waiting:
                    return
                kind, seed = self._waiting.popleft()
                chance = random.Random(seed)
                await asyncio.sleep(chance.uniform(*_GAP_SECONDS))
                posts = await self._take_turn(kind, chance)
                self._active += 1
                group.create_task(self._strike(kind, chance, posts))

    async def _take_turn(self, kind: Kind, chance: random.Random) -> list[Post]:
        stage, since = self._stage, time.monotonic()
        among = list(kind.among(stage))
        chance.shuffle(among)
        piled_on, alone = chance.random() < _PILED_ON, chance.random() > _SECOND_SERVER

        def free() -> list[Post]:
            if alone and among[0] in stage.servers and any(server.busy for server in stage.servers):
                return []
            return [post for post in among if not post.busy][: kind.takes]

        if not piled_on:
            await self._until("The fleet stored no output", lambda: stage.last_output_at > since)
        if not among:
            return []
        await self._until("A fault did not heal", lambda: len(free()) == kind.takes)
        for post in (posts := free()):
            post.busy = True
        return posts

    async def _strike(self, kind: Kind, chance: random.Random, posts: list[Post]) -> None:
        landed = False

        def struck(target: str) -> None:
            nonlocal landed
            landed = True
            self.faults.append(Fault(kind.name, target, time.time(), self._active > 1))
            _log.info("%d of %d: %s (%s)", len(self.faults), self._count, kind.name, target)

        await kind.strike(Blow(self._stage, chance, posts, struck))
        _log.debug("%s: %s %s", "healed" if landed else "missed", kind.name, [post.name for post in posts])
        self._misses[kind] = 0 if landed else self._misses[kind] + 1
        if self._misses[kind] > _MOST_MISSES:
            raise Failure(f"The fault '{kind.name}' found no chance to strike in {_MOST_MISSES} tries.")
        if not landed:  # as when there was no leader to step down
            self._waiting.append((kind, chance.random()))
        for post in posts:
            post.busy = False
        self._active -= 1

    async def _until(self, complaint: str, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                raise Failure(f"{complaint} in {_PATIENCE_SECONDS} s.")
            await asyncio.sleep(_POLL_SECONDS)
