"""One executor: it keeps the lanes that its steward wants, and on stopping hands them over."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Final

import msgspec

from baton.delivery.egress import Egress
from baton.delivery.secrets import Secrets
from baton.executor.answers import report_on
from baton.executor.clock import Clock
from baton.executor.committer import Committer
from baton.executor.cursors import Cursors
from baton.executor.delivering import Delivering
from baton.executor.keeper import Keeper
from baton.executor.lookout import look_for_the_dead
from baton.executor.marking import leave_waypoints
from baton.executor.pacing import Pace
from baton.executor.probes import Vitals
from baton.executor.recruiting import keep_recruiting
from baton.executor.rehearsing import rehearse
from baton.executor.relay import Relay
from baton.executor.retention import keep_bounded
from baton.executor.services import Service, Services
from baton.executor.signals import Signal
from baton.executor.sources import Sources
from baton.executor.surroundings import Surroundings
from baton.executor.waits import end_overdue_waits
from baton.protocol import codec, formats
from baton.protocol.differences import Findings
from baton.protocol.directory import Directory
from baton.protocol.holding import Identity
from baton.protocol.lane import Lane
from baton.protocol.members import HEARTBEAT_SECONDS, Member
from baton.protocol.steward import Steward
from baton.store import Store
from baton.store.connection import persistently

DRAIN_SECONDS: Final = 20.0  # then it stops waiting for heirs, and leaves its lanes to be claimed
_RELEASE_SECONDS: Final = 5.0  # then it leaves without a last checkpoint, which costs only a longer replay
_READING_SECONDS: Final = 1.0
_SERVICES: Final[tuple[Callable[[Surroundings], Service], ...]] = (Delivering, Relay, Sources)

_log: Final = logging.getLogger(__name__)


class Executor:
    def __init__(
        self,
        me: Identity,
        store: Store,
        vitals: Vitals,
        drain_seconds: float = DRAIN_SECONDS,
        egress: Egress | None = None,
    ) -> None:
        self._me, self._store, self._vitals, self._drain_seconds = me, store, vitals, drain_seconds
        self._egress = egress or Egress()
        self._steward = Steward(me, time.time_ns() // 1000)
        self._keepers: dict[int, Keeper] = {}
        self._keeping: dict[int, asyncio.Task[None]] = {}
        self._changed = Signal()
        self._urgent = asyncio.Lock()  # for lanes that no one runs while they load and catch up
        self._news = False  # something has happened that the steward has not seen
        self._unreadable: str | None = None
        self._lane_states: list[object] = []
        self._announced: tuple[Member | None, float] = None, 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        store = self._store
        position = await persistently(store.feed.last_position)
        self._heed_accord()
        await store.fleet.hear_cordons(lambda cordons: self._steward.heed(cordons, time.monotonic()))
        await store.fleet.hear_members(self._hear)
        async with asyncio.TaskGroup() as self._tasks:
            cursors = Cursors(store.feed, position, self._tasks, self._changed, self._progressed)
            self._around = Surroundings(
                *(self._me, store, cursors, self._vitals.metrics, self._tasks, self._changed),
                progressed=self._progressed,
                lanes=self._keepers.__len__,
                torn={},
                holdings=lambda: self._steward.holdings,
                roster=self._steward.roster,
                egress=self._egress,
                secrets=Secrets(store),
                saving=asyncio.Lock(),
            )
            self._services = Services(_SERVICES, self._around)
            await store.fleet.answer(self._me.id, partial(report_on, self._keepers, self._around))
            committer = Committer(self._keepers, self._around)
            work: list[Coroutine[Any, Any, None]] = [
                self._steer(),
                self._follow_directory(),
                self._read_meters(),
                store.accord.follow(self._heed_accord),
                self._rehearse(position),
                look_for_the_dead(self._steward.roster, store.fleet, self._tell_steward),
                keep_bounded(self._around, self._steward),
                leave_waypoints(self._keepers, self._around),
                committer.run_steady(),
                committer.run_moves(),
                Clock(self._keepers, self._around).run(),
                end_overdue_waits(self._keepers, self._around.store.feed),
                keep_recruiting(self._running_lanes),
                *(service.run() for service in self._services.all),
            ]
            running = [self._tasks.create_task(each) for each in work]
            _log.info("executor %s of release %s has joined", self._me.id, self._me.release.name)
            await stopping.wait()
            leave_at = time.monotonic() + self._drain_seconds
            await self._drain()
            for lane in list(self._keepers):
                self._drop(lane)
            await self._services.close(max(leave_at - time.monotonic(), 0))
            for task in running:
                task.cancel()
            cursors.stop()
            await store.fleet.announce(msgspec.structs.replace(self._steward.heartbeat(), left=True))

    async def _drain(self) -> None:
        _log.info("draining; lanes held: %d", len(self._keepers))
        self._steward.draining = True
        self._tell_steward()
        await self._changed.until(lambda: not self._keepers or self._is_cut_off(), self._drain_seconds)
        self._steward.impatient = True
        self._tell_steward()
        await self._changed.until(lambda: not self._keepers, _RELEASE_SECONDS)
        if self._keepers:
            _log.warning("leaving %d lanes to be claimed from their last checkpoints", len(self._keepers))

    def _running_lanes(self) -> list[Lane]:
        runners = (keeper.runner for keeper in self._keepers.values())
        return [each.holding.lane for each in runners if each and not each.is_held]

    def _is_cut_off(self) -> bool:
        return self._steward.roster.deaf_for(time.monotonic()) > _RELEASE_SECONDS

    def _hear(self, member: Member) -> None:
        roster = self._steward.roster
        peers, introduced = roster.peers(), self._steward.introduced
        roster.hear(member, time.monotonic())
        if roster.peers().keys() - peers.keys():  # a newcomer is answered at once
            self._announced = None, 0.0
        if roster.peers() != peers or self._steward.introduced != introduced:
            self._tell_steward()

    def _heed_accord(self) -> None:
        self._steward.misfit = formats.misfit(self._store.accord.current) or self._unreadable
        self._tell_steward()

    async def _rehearse(self, joined_at: int) -> None:
        def note(findings: Findings) -> None:
            self._steward.rehearsal = findings
            self._tell_steward()

        await self._changed.until(lambda: self._steward.introduced and not self._steward.misfit)
        try:
            await rehearse(self._around, self._steward.roster, joined_at, note)
        except Exception as error:
            self._unreadable = f"the fleet has stored what this release cannot rehearse: {error!s:.500}"
            _log.error("%s", self._unreadable, exc_info=not isinstance(error, codec.FormatError))
            self._heed_accord()

    async def _follow_directory(self) -> None:
        async with self._store.catalogue.directory_changes(0) as changes:
            while True:
                try:
                    self._steward.directory = codec.decode((await changes.read())[-1].data, Directory)
                except codec.FormatError as error:
                    _log.error("new lanes cannot be seen: %s", error)
                self._tell_steward()

    async def _read_meters(self) -> None:
        while True:
            await asyncio.sleep(_READING_SECONDS)
            for lane, keeper in self._keepers.items():
                if reading := keeper.meter.read(time.monotonic(), steady=keeper.steady):
                    self._steward.loads.add(lane, *reading)

    def _tell_steward(self) -> None:
        self._news = True
        self._changed.notify()

    def _progressed(self) -> None:
        states: list[object] = []
        for keeper in self._keepers.values():
            if runner := keeper.runner:
                runner.feed_stragglers()
                holding = runner.holding
                states.append((holding.role, holding.checkpoint_wanted, holding.spoiled, keeper.caught_up))
        if states != self._lane_states:
            self._lane_states, self._news = states, True
        self._changed.notify()
        self._around.cursors.advanced.notify()

    async def _steer(self) -> None:
        while True:
            self._news = False
            self._take_stock()
            wanted = self._steward.decide(time.monotonic())
            for lane in self._keepers.keys() - wanted:
                self._drop(lane)
            for lane in wanted - self._keepers.keys():
                self._keep(lane, urgent=self._steward.is_unowned(lane))
            self._take_stock()
            self._services.review(self._steward.holdings)
            self._around.cursors.forget_ended()
            await self._announce()
            self._progressed()
            next_beat = self._announced[1] + (0.9 if self._steward.introduced else 0.5) * HEARTBEAT_SECONDS
            await self._changed.until(lambda: self._news, max(next_beat - time.monotonic(), 0))

    def _take_stock(self) -> None:
        steward, keepers = self._steward, self._keepers
        for lane, keeper in list(keepers.items()):
            if keeper.trouble:
                steward.troubles[lane] = keeper.trouble
            elif keeper.holding:
                steward.troubles.pop(lane, None)
            if keeper.finished:
                self._drop(lane)
            elif keeper.holding and keeper.holding.spoiled:
                urgent = keeper.holding.owned
                self._drop(lane)
                self._keep(lane, urgent=urgent)
        steward.holdings = {lane: each.holding for lane, each in keepers.items() if each.holding}
        steward.loading = keepers.keys() - steward.holdings.keys()
        steward.caught_up = {lane for lane, keeper in keepers.items() if keeper.caught_up}

    def _keep(self, lane: int, *, urgent: bool) -> None:
        opened_at = self._steward.directory.lanes[lane].opened_at
        pace = Pace(urgent=self._urgent) if urgent else Pace(gentle=True)
        self._keepers[lane] = Keeper(lane, opened_at, self._around, pace)
        self._keeping[lane] = self._tasks.create_task(self._keepers[lane].run())

    def _drop(self, lane: int) -> None:
        self._keepers.pop(lane).end()
        self._keeping.pop(lane).cancel()

    async def _announce(self) -> None:
        member, now = self._steward.heartbeat(), time.monotonic()
        vitals, (last, at) = self._vitals, self._announced
        if vitals.standing and (lanes := member.lanes.keys()) != (before := vitals.standing.lanes.keys()):
            _log.info("lanes taken: %s; given up: %s", sorted(lanes - before), sorted(before - lanes))
        vitals.standing, vitals.unready_because = member, self._unreadiness()
        if member != last or now - at >= 0.75 * HEARTBEAT_SECONDS or not self._steward.introduced:
            self._announced = member, now
            await self._store.fleet.announce(member)

    def _unreadiness(self) -> str | None:
        steward = self._steward
        if steward.draining:
            return "draining"
        if not self._store.connected:
            return "not connected to NATS"
        return steward.misfit or steward.rehearsal.obstacle
