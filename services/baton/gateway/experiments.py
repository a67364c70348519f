"""One trial beside what really happened: where it leaves the real past, and how its outputs then differ."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import aclosing
from functools import partial
from typing import Final, TypeVar

from baton.compiler import Compiled
from baton.gateway.executors import Executors
from baton.gateway.pipelines import ask_stages
from baton.gateway.statuses import timestamp
from baton.gateway.tasks import off_loop
from baton.graph.faults import listed
from baton.graph.times import NEVER
from baton.history.errors import HistoryError
from baton.history.outputs import Batches, Stored, replayed
from baton.history.past import Past
from baton.history.replay import Observer, Start
from baton.history.slices import in_slice
from baton.history.tally import Tally
from baton.history.trials import Bounded, End, Interlude, Trial
from baton.history.warm_trials import warm_trial
from baton.protocol import subjects
from baton.protocol.catalogue import Command
from baton.protocol.checkpoints import Order
from baton.protocol.reports import ProgramReport
from baton.runtime.instance import UNSTARTED
from baton.runtime.pairing import Pairing
from baton.store import Store
from baton.v1 import comparison_pb2 as pb

Send = Callable[[pb.ComparisonProgress, pb.Comparison], Awaitable[object]]
_B = TypeVar("_B", bound=Bounded)
_PATIENCE_SECONDS: Final = 5.0
_RETRY_SECONDS: Final = 0.05


class Experiment:
    """`begin` it, perhaps `replace` its program, and `run` it."""

    trial: Trial

    def __init__(self, store: Store, executors: Executors, past: Past, end: End) -> None:
        self.notes: list[str] = []
        self.real: Bounded | None = None  # at the end, if the fleet has the program
        self._since: int | None = None
        self._store, self._executors, self._past, self._end = store, executors, past, end

    async def begin(self, after: int) -> None:
        """Bring the trial to the real state after that cycle, or to the oldest retained if that is later."""
        # A state that was saved after that cycle may hold an edit, which the trial is not to inherit.
        start = await self._past.start_within(lambda each: each.cycle < after)
        self._start, self.trial = start, await self._replay(Trial, start, after)
        if (instance := self.trial.instance) and instance.cycle > after:
            after = instance.cycle
        self.trial.bound(max(after, start.cycle) if start.later else after, self._end)
        await self._past.play(self.trial, self._end.position)
        _require_whole(self.trial)
        self.first_revision = self.trial.hosted.standing.revision if self.trial.hosted else 1
        await self._find_real_end()

    async def begin_afresh(self, start: Start, since: int | None) -> None:
        """For a program that the fleet does not have. Its outputs before `since` are left out."""
        self.trial, self._since = await self._replay(Trial, start, -1), since

    async def _replay(self, kind: type[_B], start: Start, after: int) -> _B:
        replay = await self._past.replay(start, Observer(), kind)
        assert isinstance(replay, kind)
        replay.bound(after, self._end)
        return replay

    async def _find_real_end(self) -> None:
        end = self._end
        start = await self._past.start_within(
            lambda each: each.clock <= end.time and each.place < end.position
        )
        self.real = real = await self._replay(Bounded, start, NEVER)
        await self._past.play(real, end.position)
        _require_whole(real)
        if real.is_running and real.instance and not real.has_ended:
            # A timer that is due, but has yet to fire in the fleet, must not fire in the trial.
            self._end = end._replace(timers_before=min(end.timers_before, real.instance.next_due()))
            self.trial.end = self._end

    async def replace(self, compiled: Compiled, created_at: tuple[int, int] | None = None) -> None:
        """As by an edit, or by a submit at that position and stamp if the program is yet to be created."""
        trial, listing = self.trial, self._past.listing
        if creation := trial.creation:
            created_at = creation.seq, creation.stamp
        position, stamp = created_at or (trial.place + 1, trial.instance.clock if trial.instance else 0)
        revision = trial.hosted.standing.revision + 1 if trial.hosted else 1
        seeded = (feed.subject for feed in compiled.feeds if feed.starts_from_last)
        command = Command(
            *(listing.team, listing.name, listing.uid, 0, "submit", revision, compiled.program.definition),
            last_seen={subjects.feed(listing.team, each): 0 for each in seeded},
        )
        order, warmed = Order(position, stamp, command, await self._store.feed.seeds(command, position)), None
        if trial.hosted or (creation and (real := creation.command()) and real.warms):
            warmed, notes = await warm_trial(self._store, self._past, trial.hosted, compiled, order)
            self.notes += notes
        await in_slice(partial(trial.replace, order, warmed))

    async def run(self, send: Send, limit: int | None) -> pb.Comparison:
        """Sends the parts that list differences, and gives the last."""
        trial, real, since = self.trial, self.real, self._since
        await off_loop(trial.go_on)
        if (hosted := trial.hosted) is None:
            raise HistoryError(f"'{self._past.listing.name}' had not been submitted by then")
        before, unread = hosted.instance, hosted.standing.bad_messages
        cycle, failures, first = before.cycle, dict(before.failures), trial.place
        programs = [each.compiled for each in (before, real.instance if real else None) if each]
        pairing, tally = Pairing(), Tally(programs, limit, since)
        baseline, real_batches = await self._baseline()
        async with aclosing(real_batches), aclosing(replayed(self._past, trial)) as trial_batches:
            while side := pairing.behind:
                side.add(await anext(real_batches if side is pairing.real else trial_batches, None))
                part = await off_loop(lambda: tally.add(pairing.pairs()))
                share = min(1.0, (trial.place - first) / max(1, self._end.position - first))
                await send(
                    pb.ComparisonProgress(share=share, ticks=trial.ticks, differences=tally.differences), part
                )
        found, instance = tally.end(), hosted.instance
        found.name, found.baseline = self._past.listing.name, baseline
        began = trial.began
        found.stretch.MergeFrom(self._stretch(began if began is None or since is None else max(began, since)))
        found.stretch.cycles = instance.cycle - cycle
        counts = {node: count - failures.get(node, 0) for node, count in instance.failures.items()}
        found.errors.update({node: count for node, count in counts.items() if count > 0})
        if trial.failure and trial.failure != (real and real.failure):
            found.stopped = trial.failure
        if unread := hosted.standing.bad_messages - unread:
            last = hosted.standing.last_bad_message
            self.notes.append(f"it cannot read {unread:,} of its messages; the last is {last}")
        found.notes.extend([*self.notes, *self._notes(found), *trial.doubts])
        return found

    async def _baseline(self) -> tuple[pb.Baseline.ValueType, Batches]:
        if not (self.real and (hosted := self.real.hosted)):
            return pb.BASELINE_NONE, _joined()
        listing, after, last = self._past.listing, self.trial.after, hosted.instance.cycle
        reports = await self._once_stored(last)
        # The all-clears of a later edit may bear the last cycle's number, so a replay gives its outputs.
        is_cut = hosted.standing.revision < listing.revision and last > after
        stored = Stored(self._store, listing, after, last - is_cut)
        # A trial under another program has its own edit's outputs, so those of a real one there count too.
        is_edited = self.trial.is_replaced and after >= 0 and hosted.standing.revision > self.first_revision
        first = [await self._interlude()] if is_edited else []
        if not (reports and all([await stored.are_kept(each.seqs) for each in reports])):
            return pb.BASELINE_REBUILT, _joined(*first, await self._rebuilt(self._start, after))
        rest = [await self._rebuilt(await self._past.start_before(last), last - 1)] if is_cut else []
        return pb.BASELINE_STORED, _joined(*first, stored.batches(), *rest)

    async def _once_stored(self, cycle: int) -> list[ProgramReport]:
        """The reports of its stages, once the outputs up to that cycle are stored; none if that is slow."""
        listing, deadline = self._past.listing, time.monotonic() + _PATIENCE_SECONDS
        while len(answers := await ask_stages(self._store, self._executors, listing)) == len(listing.lanes):
            current = (each for one in answers.values() if one.is_current for each in one.programs or ())
            reports = [each for each in current if each.uid == listing.uid and each.cycle >= cycle]
            if len(reports) == len(answers):
                return reports
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(_RETRY_SECONDS)
        return []

    async def _rebuilt(self, start: Start, after: int) -> Batches:
        return replayed(self._past, await self._replay(Bounded, start, after))

    async def _interlude(self) -> Batches:
        interlude = await self._replay(Interlude, self._start, self.trial.after)
        interlude.revision = self.first_revision
        return replayed(self._past, interlude)

    def _stretch(self, since: int | None) -> pb.Stretch:
        trial, real = self.trial, self.real and self.real.hosted
        clock = trial.instance.clock if trial.instance else UNSTARTED
        return pb.Stretch(
            since=timestamp(since),
            until=None if since is None else timestamp(max(since, min(clock, self._end.time))),
            after_cycle=trial.after if trial.after >= 0 else None,
            ticks=trial.ticks,
            revisions=range(self.first_revision, real.standing.revision + 1) if real else (),
            last_cycle=real.instance.cycle if real and real.instance.cycle >= 0 else None,
        )

    def _notes(self, found: pb.Comparison) -> Iterator[str]:
        trial, real, revisions = self.trial, self.real, found.stretch.revisions
        if found.baseline == pb.BASELINE_NONE:
            yield f"the fleet has no program '{found.name}', so every output is new"
        if found.baseline == pb.BASELINE_REBUILT:
            yield "the real outputs are rebuilt from the feed, as not all of them are sure to be stored"
        if trial.is_replaced and len(revisions) > 1:
            yield f"the real outputs come from revisions {revisions[0]} to {revisions[-1]}, as it was edited"
        if real and real.failure:
            yield f"the real program stops: {real.failure}"
        elif trial.hosted and trial.hosted.standing.pause and not trial.failure:
            yield "the program is paused, and the ticks since then are left out"
        if instance := trial.instance:
            if (
                real
                and real.instance
                and real.instance.compiled.program.clock != instance.compiled.program.clock
            ):
                yield "the two tell time by different clocks, so few of their outputs can be paired"
            if idle := sorted({feed.node for feed in instance.compiled.feeds} - instance.ticked().keys()):
                yield f"it gets no tick for {listed(idle)}"
        for node, count in sorted(found.errors.items()):
            yield f"node '{node}' fails in {count:,} of the trial's cycles"


async def _joined(*parts: Batches) -> Batches:
    for part in parts:
        async with aclosing(part):
            async for batch in part:
                yield batch


def _require_whole(replay: Bounded) -> None:
    if replay.torn:
        raise HistoryError(f"its past cannot be run that far: {replay.torn}")
