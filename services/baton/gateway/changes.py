"""Submits, pauses, resumes and removes programs, and keeps the directory of lanes in step."""

import asyncio
import logging
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Final, TypeVar

import grpc

from baton.compiler import Compiled, compile_program
from baton.compiler.files import Report, compile_files
from baton.compiler.stages import stage_names
from baton.gateway.listings import ATTEMPTS, Changed, Listings, give_way
from baton.gateway.refusals import RefusedError, faulty, invalid, not_found
from baton.gateway.subscriptions import Subscriptions
from baton.gateway.tasks import for_each, off_loop
from baton.graph.faults import Fault, ProgramError, printable
from baton.protocol import catalogue, formats
from baton.protocol.accord import Accord
from baton.protocol.catalogue import Action, Listing, Stages
from baton.protocol.directory import Directory, weights_in
from baton.runtime.recuts import recut_faults
from baton.store import Store
from baton.store.errors import ConflictError, StoreError
from baton.v1 import baton_pb2 as pb

_T = TypeVar("_T")
_MOST_WARNINGS: Final = 1_000
_OUTCOMES: Final = {
    "pause": pb.OUTCOME_PAUSED,
    "resume": pb.OUTCOME_RESUMED,
    "resume_silently": pb.OUTCOME_RESUMED,
    "remove": pb.OUTCOME_REMOVED,
}
_log: Final = logging.getLogger(__name__)


class Changes:
    """`since` is given if the change has been tried before; see `repeats`."""

    def __init__(self, store: Store, listings: Listings) -> None:
        self._store, self._listings = store, listings
        self.under_way: set[asyncio.Task[Any]] = set()
        self.vet: Callable[[Report], Awaitable[None]] | None = None  # may refuse
        self.subscriptions: Subscriptions | None = None

    async def submit(self, files: Sequence[pb.File], since: int | None = None) -> pb.SubmitResponse:
        if not files:
            raise invalid("there is no file to submit")
        report = await off_loop(partial(_checked, files, await self._store.accord.read()))
        if report.faults:
            raise faulty(report.faults)
        if self.vet:
            await self.vet(report)
        known = await for_each((each.program.name for each in report.programs), self._listings.find)
        if any(each and each.stages for each in known) and (
            refused := await off_loop(lambda: _placed(report, map(_recut_faults, known, report.programs)))
        ):
            raise faulty(refused)
        subscribed = self.subscriptions and await self.subscriptions.expect(report.programs)
        changes = await self._to_the_end(self._store_programs(report.programs, known))
        if since is not None:
            changes = await for_each(changes, partial(self._credited, since))
        warnings = (await subscribed(changes) if subscribed else []) + report.warnings
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"and {more:,} more; `baton check` lists every warning"]
        return pb.SubmitResponse(changes=map(_described, changes), warnings=warnings)

    async def pause(self, name: str, since: int | None = None) -> pb.Change:
        return await self._alter(
            name, "pause", since, lambda listing: listing if listing.paused else catalogue.paused(listing)
        )

    async def resume(self, name: str, since: int | None = None, *, silently: bool) -> pb.Change:
        # Always sent: the catalogue does not know of a pause that an error caused.
        action: Action = "resume_silently" if silently else "resume"
        return await self._alter(name, action, since, partial(catalogue.resumed, silently=silently))

    async def remove(self, name: str, since: int | None = None) -> pb.Change:
        return await self._alter(name, "remove", since, catalogue.removed)

    async def _credited(self, since: int, changed: Changed) -> Changed:
        """What a submit finds in place may be the work of its earlier try."""
        before, after = changed
        if after is before and after.action == "submit" and await self._listings.find(after.name, since):
            return Changed(None, after)
        return changed

    async def _to_the_end(self, work: Coroutine[Any, Any, _T]) -> _T:
        """A change goes on even if its caller goes away."""
        task = asyncio.create_task(work)
        self.under_way.add(task)
        task.add_done_callback(self.under_way.discard)
        return await asyncio.shield(task)

    async def _alter(
        self, name: str, action: Action, since: int | None, alter: Callable[[Listing], Listing]
    ) -> pb.Change:
        def decide(listing: Listing | None) -> Listing:
            if listing is None or listing.removed:
                raise not_found(f"the program '{name}' has just been removed")
            return alter(listing)

        async def change() -> Changed:
            changed = await self._listings.change(name, decide)
            if changed.after.removed:
                await self._reweigh([changed], Counter())
            return changed

        if since is not None and (newer := await self._listings.find(name, since)):
            if newer.action == action:
                return _described(Changed(None, newer))
            # The first try may have been made, and a second would undo what came after it.
            raise RefusedError(
                grpc.StatusCode.ABORTED, f"'{name}' has been changed meanwhile, and is left so"
            )
        await self._listings.require(name)
        return _described(await self._to_the_end(change()))

    async def _store_programs(self, programs: list[Compiled], known: list[Listing | None]) -> list[Changed]:
        listings, gains = self._listings, Counter[int]()
        lanes = {
            each.program.name: was.lanes if was else [] for each, was in zip(programs, known, strict=True)
        }
        if growing := [each for each in programs if len(lanes[each.program.name]) < len(stage_names(each))]:
            admitted = await self._admit(growing, lanes)
            for compiled in growing:  # counted on admission, even if a rival then comes first
                weights = weights_in(admitted[name := compiled.program.name], compiled)
                gains.subtract({lane: weights[lane] for lane in admitted[name][len(lanes[name]) :]})
            lanes |= admitted

        async def store(program: tuple[Compiled, Listing | None]) -> Changed:
            compiled, checked_against = program
            name, definition, uid = compiled.program.name, compiled.program.definition, secrets.token_hex(8)

            def decide(listing: Listing | None) -> Listing:
                stages = _stages(compiled, listing, lanes[name])
                if listing is None:
                    return catalogue.created(listings.team, name, lanes[name][0], uid, definition, stages)
                is_checked = checked_against is not None and checked_against.number == listing.number
                if not is_checked and (faults := _recut_faults(listing, compiled)):
                    raise faulty([str(each) for each in faults])
                return catalogue.resubmitted(listing, uid, definition, stages)

            return await listings.change(name, decide, compiled)

        changes = await for_each(zip(programs, known, strict=True), store)
        for compiled, (before, after) in zip(programs, changes, strict=True):
            if after is not before:
                gains.update(weights_in(after.lanes, compiled))
        await self._reweigh(changes, gains)
        return changes

    async def _admit(self, programs: list[Compiled], lanes: dict[str, list[int]]) -> dict[str, list[int]]:
        def admit(directory: Directory) -> dict[str, list[int]]:
            named = ((each.program.name, each) for each in programs)
            return {name: directory.admit_stages(each, lanes[name], position) for name, each in named}

        position = await self._store.feed.last_position()
        return await self._edit_directory(admit)

    async def _reweigh(self, changes: list[Changed], gains: Counter[int]) -> None:
        """Add `gains` to the lanes, less what the replaced definitions weighed. It steers placement alone."""

        def subtract_replaced() -> None:
            for listing in replaced:
                gains.subtract(stored_weights(listing))

        def apply(directory: Directory) -> None:
            for lane, gain in gains.items():
                directory.reweigh(lane, gain)

        replaced = [old for old, new in changes if old and old is not new and not old.removed]
        await off_loop(subtract_replaced)
        try:
            if any(gains.values()):
                await self._edit_directory(apply)
        except (StoreError, RefusedError) as error:
            _log.warning("the weights of lanes were not brought up to date: %s", error)

    async def _edit_directory(self, edit: Callable[[Directory], _T]) -> _T:
        for attempt in range(ATTEMPTS):
            directory, version = await self._store.catalogue.directory()
            result = edit(directory)
            with suppress(ConflictError):
                await self._store.catalogue.put_directory(directory, version)
                return result
            await give_way(attempt)
        raise AssertionError


def stored_weights(listing: Listing) -> dict[int, int]:
    """By lane; none if this release cannot compile it."""
    with suppress(ProgramError):
        return weights_in(listing.lanes, compile_program(listing.definition))
    return {}


def _stages(compiled: Compiled, listing: Listing | None, admitted: list[int]) -> Stages:
    """A stage never changes lane, and one that is new takes that which was admitted for it."""
    names, kept = stage_names(compiled), listing.lanes if listing else []
    return dict(zip(names, [*kept, *admitted[len(kept) :]], strict=False)) if len(names) > 1 else {}


def _recut_faults(listing: Listing | None, compiled: Compiled) -> list[Fault]:
    if listing is None or listing.removed or not listing.stages:
        return []
    return list(recut_faults(compile_program(listing.definition), compiled))


def _checked(files: Sequence[pb.File], accord: Accord) -> Report:
    """With a fault, too, wherever a program uses what the fleet has not agreed on."""
    report = compile_files([(printable(each.name), each.content) for each in files])
    if not report.faults:
        report.faults += _placed(report, [formats.unknown_words(each, accord) for each in report.programs])
    return report


def _placed(report: Report, faults: Iterable[list[Fault]]) -> list[str]:
    """`faults` has those of each of the report's programs."""
    each = zip(report.sources, faults, strict=True)
    return [line for source, found in each if found for line in source.describe_all(found)]


def _described(changed: Changed) -> pb.Change:
    before, after = changed
    if after is before:
        outcome = pb.OUTCOME_UNCHANGED
    elif after.action == "submit":
        outcome = pb.OUTCOME_CREATED if after.revision == 1 else pb.OUTCOME_EDITED
    else:
        outcome = _OUTCOMES[after.action]
    return pb.Change(name=after.name, uid=after.uid, revision=after.revision, outcome=outcome)
