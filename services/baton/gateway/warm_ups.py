"""Warms up the programs of a submit, sends their lanes the result, and tells what came of it."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Final, TypeGuard

import msgspec

from baton.compiler import Compiled, compile_program
from baton.gateway.tasks import off_loop
from baton.graph.faults import ProgramError, listed
from baton.graph.times import SECOND, format_time
from baton.history.errors import HistoryError
from baton.history.lookback import Archive
from baton.history.understudy import ColdError
from baton.history.warm_up import NO_HISTORY, WarmUp, subjects_of
from baton.protocol import codec
from baton.protocol.catalogue import Command, Listing, Share
from baton.protocol.checkpoints import Order
from baton.protocol.entries import Entry
from baton.protocol.warming import SHARE_BYTES, bringing, shares_of
from baton.runtime.warming import WarmUpPlan, plan_warm_up
from baton.store import Store
from baton.store.errors import StoreError
from baton.v1 import warm_up_pb2 as pb

_SUBMIT_SECONDS: Final = 300.0  # for all of its programs
_PROGRAM_SECONDS: Final = 60.0
_MOST_BYTES: Final = 32 * 2**20  # compressed; every executor reads them
_log: Final = logging.getLogger(__name__)


class WarmUps:
    def __init__(self, store: Store, team: str) -> None:
        self._store, self._team = store, team
        self._is_used: dict[str, bool] = {}  # by subject

    async def plan(
        self,
        programs: Sequence[Compiled],
        known: Sequence[Listing | None],
        mode: pb.WarmUpMode.ValueType,
        olds: Mapping[str, Compiled] = {},
    ) -> dict[str, "Job"]:
        """By name, for those with nodes that lack a past. `olds` are any that have been compiled already."""
        if mode == pb.WARM_UP_MODE_NEVER:
            return {}
        pairs = [
            (compiled, listing)
            for compiled, listing in zip(programs, known, strict=True)
            if (listing.definition != compiled.program.definition if _exists(listing) else mode)
        ]
        plans = await off_loop(lambda: [_plan(*each, olds) for each in pairs]) if pairs else []
        jobs, deadline = {}, time.monotonic() + _SUBMIT_SECONDS
        for (compiled, listing), plan in zip(pairs, plans, strict=True):
            if plan.warm or plan.cold:
                is_vain = plan.warm and not await self._has_history(plan, listing)
                left = plan.all_cold(NO_HISTORY) if is_vain else plan
                jobs[compiled.program.name] = Job(self._store, self._team, left, listing, deadline)
        return jobs

    async def _has_history(self, plan: WarmUpPlan, listing: Listing | None) -> bool:
        """A quick way out, as many programs may be edited before their feeds have begun."""
        if plan.runs_on_timers:
            return True
        for subject in set(subjects_of(plan, self._team, listing.uid if _exists(listing) else None).values()):
            if subject not in self._is_used:
                self._is_used[subject] = await self._store.feed.last(subject) is not None
            if self._is_used[subject]:
                return True
        return False


def _exists(listing: Listing | None) -> TypeGuard[Listing]:
    return listing is not None and not listing.removed


def _plan(new: Compiled, listing: Listing | None, olds: Mapping[str, Compiled]) -> WarmUpPlan:
    if not _exists(listing):
        return plan_warm_up(None, new)
    try:
        return plan_warm_up(olds.get(listing.name) or compile_program(listing.definition), new)
    except ProgramError:  # the edit is to mend what this release cannot run
        return WarmUpPlan(new)


class Job:
    """`prepare`, store what `marked` gives, send its command, and `follow`. Nothing here stops a change."""

    def __init__(
        self, store: Store, team: str, plan: WarmUpPlan, known: Listing | None, deadline: float
    ) -> None:
        self.told: pb.WarmUp | None = None
        self._store, self._team, self._plan, self._known, self._deadline = store, team, plan, known, deadline
        self._warm_up: WarmUp | None = None

    @property
    def replays(self) -> bool:
        """Otherwise it only tells why not, and costs nothing."""
        return bool(self._plan.warm)

    async def prepare(self) -> None:
        if self.replays:
            archive = Archive(self._store, self._team, self._known if _exists(self._known) else None)
            self._warm_up = WarmUp(archive, self._plan)
            with self._or_cold():
                await self._warm_up.prepare(min(self._deadline, time.monotonic() + _PROGRAM_SECONDS))

    def marked(self, before: Listing | None, after: Listing) -> Listing:
        if after is before or not self._warm_up or not self._is_prepared_for(before):
            return after
        return msgspec.structs.replace(after, warms=True)

    def _is_prepared_for(self, before: Listing | None) -> bool:
        return (before and before.number) == (self._known and self._known.number)

    async def follow(self, before: Listing | None, after: Listing) -> None:
        if after is before:
            return
        if after.warms and self._warm_up:
            with self._or_cold():
                await self._complete(self._warm_up, after)
            if not self._warm_up:
                with suppress(StoreError):  # then the lane's owner ends the wait
                    await self._store.feed.send_command(after.lane, bringing(Share(), after.command({})))
        elif self._warm_up:
            self._give_up("another change came first")
        self.told, self._warm_up = _told(self._plan, self._warm_up), None

    async def _complete(self, warm_up: WarmUp, listing: Listing) -> None:
        feed = self._store.feed
        entry, command = await self._next_command(listing, warm_up.position)
        seeds = await feed.seeds(command, entry.seq)
        warmed = await warm_up.finish(Order(entry.seq, entry.stamp, command, seeds), entry)
        shares = await off_loop(partial(shares_of, warmed, codec.format_of(entry.data)))
        if len(shares) * SHARE_BYTES > _MOST_BYTES:
            raise ColdError(f"the state to be sent is over {_MOST_BYTES // 2**20} MiB")
        for share in shares:
            position = await feed.send_command(listing.lane, bringing(share, command))
        async for later, other in feed.commands(entry.seq, listing.lane):
            if later.seq >= position:
                break
            is_given_up = other.number == command.number and other.share and not other.share.count
            if other.uid == command.uid and (is_given_up or other.number > command.number):
                raise ColdError(
                    "the program went on without it" if is_given_up else "another change came first"
                )
        await warm_up.take_stock()

    async def _next_command(self, listing: Listing, after: int) -> tuple[Entry, Command]:
        """The first copy, which is the one that counts."""
        async for entry, command in self._store.feed.commands(after, listing.lane):
            if (command.uid, command.number, command.action) == (listing.uid, listing.number, "submit"):
                return entry, command
        raise ColdError("its command has left the feed")

    @contextmanager
    def _or_cold(self) -> Iterator[None]:
        try:
            yield
        except ColdError as error:
            self._give_up(str(error))
        except (HistoryError, StoreError) as error:
            self._give_up(f"its past cannot be read: {error}")
        except Exception as error:  # the new revision's own, most likely, which its lane will then meet
            _log.exception("%s cannot warm up", self._plan.compiled.program.name)
            self._give_up(f"the replay raised {error!r}")

    def _give_up(self, why: str) -> None:
        self._plan, self._warm_up = self._plan.all_cold(why), None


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
