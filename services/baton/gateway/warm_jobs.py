"""Warms programs up, sends their lanes the result, and tells what came of it. Nothing here stops a change."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final

import msgspec

from baton.gateway.listings import Changed
from baton.gateway.tasks import for_each, off_loop
from baton.graph.faults import listed
from baton.graph.times import SECOND, format_time
from baton.history.errors import HistoryError
from baton.history.lookback import Archive
from baton.history.understudy import ColdError
from baton.history.warm_up import WarmUp
from baton.protocol import codec
from baton.protocol.catalogue import Command, Listing, Share
from baton.protocol.checkpoints import Order
from baton.protocol.entries import Entry
from baton.protocol.warming import SHARE_BYTES, bringing, shares_of
from baton.runtime.warming import WarmUpPlan
from baton.store import Store
from baton.store.errors import StoreError
from baton.v1 import warm_up_pb2 as pb

WARM_UPS_AT_ONCE: Final = 8  # each of a batch's programs waits until its own is complete
_PROGRAM_SECONDS: Final = 60.0
_MOST_BYTES: Final = 32 * 2**20  # compressed; every executor reads them
# For replaying the latest ticks, which is about how long the program will wait.
_NEAR_SECONDS: Final = 0.2
_FAR_SECONDS: Final = 2.0
_CHASES: Final = 8
_OVERTAKEN: Final = "another change came first"
_log: Final = logging.getLogger(__name__)


class Job:
    """For one program, whose listing was `known`. Make it in the task that serves the call."""

    def __init__(self, archive: Archive, plan: WarmUpPlan, known: Listing | None, deadline: float) -> None:
        self.told: pb.WarmUp | None = None
        self.warm_up: WarmUp | None = None  # from `prepare` on, until it is given up or told
        self._archive, self._plan, self._known, self._deadline = archive, plan, known, deadline
        self._caller = asyncio.current_task()

    @property
    def replays(self) -> bool:
        """Otherwise it only tells why not, and costs nothing."""
        return bool(self._plan.warm)

    async def prepare(self) -> None:
        if self.replays:
            self.warm_up = WarmUp(self._archive, self._plan)
            with self.or_cold():
                await self.warm_up.prepare(min(self._deadline, time.monotonic() + _PROGRAM_SECONDS))

    async def catch_up(self) -> float:
        """Gives the seconds that it took."""
        began = time.monotonic()
        if self.warm_up:
            with self.or_cold():
                await self.warm_up.catch_up()
        return time.monotonic() - began

    def marked(self, before: Listing | None, after: Listing) -> Listing:
        """What to store. A replay may outlast its caller, and must not undo what that one has done since."""
        if (before and before.number) == (self._known and self._known.number):
            return msgspec.structs.replace(after, warms=True) if self.warm_up else after
        return before if before and self._caller and self._caller.done() else after

    async def send(self, store: Store, lane: int, entry: Entry, command: Command) -> int:
        """Gives the position of the last share."""
        assert self.warm_up
        order = Order(entry.seq, entry.stamp, command, await store.feed.seeds(command, entry.seq))
        warmed = await self.warm_up.finish(order, entry)
        shares = await off_loop(partial(shares_of, warmed, codec.format_of(entry.data)))
        if len(shares) * SHARE_BYTES > _MOST_BYTES:
            raise ColdError(f"the state to be sent is over {_MOST_BYTES // 2**20} MiB")
        return [await store.feed.send_command(lane, bringing(each, command)) for each in shares][-1]

    async def tell(self) -> None:
        if self.warm_up:
            await self.warm_up.take_stock()
        self.told, self.warm_up = _told(self._plan, self.warm_up), None

    @contextmanager
    def or_cold(self) -> Iterator[None]:
        try:
            yield
        except ColdError as error:
            self.give_up(str(error))
        except (HistoryError, StoreError) as error:
            self.give_up(f"its past cannot be read: {error}")
        except Exception as error:  # the new revision's own, most likely, which its lane will then meet
            _log.exception("%s cannot warm up", self._plan.compiled.program.name)
            self.give_up(f"the replay raised {error!r}")

    def give_up(self, why: str) -> None:
        self._plan, self.warm_up = self._plan.all_cold(why), None


class Together:
    """The jobs of a batch, by name: `prepare`, store what each has `marked`, send the commands, and `follow`.

    The programs stand still from their commands on, so all that can be done before or after is.
    """

    def __init__(self, store: Store, jobs: Mapping[str, Job]) -> None:
        self._store, self._jobs = store, jobs
        self._commands: dict[int, _Commands] = {}  # by lane
        self._sent: dict[str, int] = {}  # the position of the last share

    async def prepare(self) -> None:
        jobs, took = [job for job in self._jobs.values() if job.replays], float("inf")
        await for_each(jobs, Job.prepare, WARM_UPS_AT_ONCE)
        for _ in range(_CHASES):  # only now, as the feed has gone on while the quick waited for the slow
            began, before = time.monotonic(), took
            lags = await for_each(jobs, Job.catch_up, WARM_UPS_AT_ONCE)
            if not _NEAR_SECONDS < (took := time.monotonic() - began) < before:
                break
        for job, lag in zip(jobs, lags, strict=True):
            if lag > _FAR_SECONDS:
                job.give_up("the replay cannot keep up with the feed")

    async def follow(self, changes: Iterable[Changed]) -> None:
        made = [after for before, after in changes if after is not before and after.name in self._jobs]
        waiting, starts = [], defaultdict[int, list[int]](list)
        for listing in made:
            if (job := self._jobs[listing.name]).warm_up and listing.warms:
                waiting.append(listing)
                starts[listing.lane].append(job.warm_up.position)
            else:
                job.give_up(_OVERTAKEN)
        self._commands = {lane: _Commands(self._store, lane, min(each)) for lane, each in starts.items()}
        await for_each(waiting, self._send, WARM_UPS_AT_ONCE)
        await for_each(made, self._tell, WARM_UPS_AT_ONCE)

    async def _send(self, listing: Listing) -> None:
        job = self._jobs[listing.name]
        with job.or_cold():
            entry, command = await self._commands[listing.lane].first(listing)
            self._sent[listing.name] = await job.send(self._store, listing.lane, entry, command)
        if not job.warm_up:
            with suppress(StoreError):  # then the lane's owner ends the wait
                await self._store.feed.send_command(listing.lane, bringing(Share(), listing.command({})))

    async def _tell(self, listing: Listing) -> None:
        job = self._jobs[listing.name]
        with job.or_cold():
            if listing.name in self._sent:
                await self._commands[listing.lane].require_awaited(listing, self._sent[listing.name])
        await job.tell()


class _Commands:
    """Those of a lane after a position, each read once for all of a batch."""

    def __init__(self, store: Store, lane: int, after: int) -> None:
        self._feed, self._lane, self._position, self._turn = store.feed, lane, after, asyncio.Lock()
        self._submits: dict[tuple[str, int], tuple[Entry, Command]] = {}  # by uid and number
        self._endings: dict[tuple[str, int], tuple[int, str]] = {}  # of their waits: where, and why

    async def first(self, listing: Listing) -> tuple[Entry, Command]:
        """The copy of its command that counts."""
        key = listing.uid, listing.number
        await self._read_until(lambda: key in self._submits)
        if key not in self._submits:
            raise ColdError("its command has left the feed")
        return self._submits[key]

    async def require_awaited(self, listing: Listing, last_share: int) -> None:
        await self._read_until(lambda: self._position >= last_share)
        position, why = self._endings.get((listing.uid, listing.number), (last_share, ""))
        if position < last_share:
            raise ColdError(why)

    async def _read_until(self, is_done: Callable[[], bool]) -> None:
        async with self._turn:
            if is_done():
                return
            async for entry, command in self._feed.commands(self._position, self._lane):
                self._position, key = entry.seq, (command.uid, command.number)
                if command.action == "submit":
                    self._submits.setdefault(key, (entry, command))
                if command.share is None:
                    self._endings.setdefault((command.uid, command.number - 1), (entry.seq, _OVERTAKEN))
                elif not command.share.count:
                    self._endings.setdefault(key, (entry.seq, "the program went on without it"))
                if is_done():
                    return


def _told(plan: WarmUpPlan, warm_up: WarmUp | None) -> pb.WarmUp:
    told, short = pb.WarmUp(), warm_up.short if warm_up else {}
    if warm_up:
        told.messages, since = warm_up.understudy.messages, warm_up.understudy.since
        read = f"{told.messages:,} message{'s' * (told.messages != 1)}"
        if since:
            told.since.FromMicroseconds(since)
            read += f" since {format_time(since - since % SECOND)}"
        told.summary.append(f"warmed up from {read}: {listed(plan.warm)}")
        for id in plan.warm:
            told.nodes.add(
                id=id, warmth=pb.WARMTH_SHORT if id in short else pb.WARMTH_WARM, reason=short.get(id)
            )
    for id, why in plan.cold.items():
        told.nodes.add(id=id, warmth=pb.WARMTH_COLD, reason=why)
    told.summary.extend(_lines("still filling", {id: short[id] for id in plan.warm if id in short}))
    told.summary.extend(_lines("not warmed up", plan.cold))
    return told


def _lines(outcome: str, reasons: Mapping[str, str]) -> Iterator[str]:
    ids = defaultdict(list)
    for id, why in reasons.items():
        ids[why].append(id)
    return (f"{outcome}: {listed(each)} ({why})" for why, each in ids.items())
