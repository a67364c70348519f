"""Submits, pauses, resumes and removes programs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Final, NamedTuple, TypeVar

import grpc
import msgspec

from baton.compiler import Compiled, compile_program
from baton.compiler.files import Report, compile_files
from baton.gateway import weights
from baton.gateway.guards import Save, saves_of
from baton.gateway.listings import Changed, Found, Listings, Wish, listing_in
from baton.gateway.open_alerts import REPLAYS_AT_ONCE, staying_open
from baton.gateway.refusals import RefusedError, StaleError, faulty, invalid, not_found
from baton.gateway.saving import Saving, faults_of_recut
from baton.gateway.subscriptions import Subscriptions
from baton.gateway.tasks import for_each, off_loop
from baton.gateway.warm_ups import WarmUps
from baton.graph.faults import Fault, ProgramError, printable
from baton.protocol import catalogue, formats
from baton.protocol.accord import Accord
from baton.protocol.catalogue import Action, Listing, Origin
from baton.protocol.sinks import sinks_of
from baton.runtime.fates import fates
from baton.runtime.unheard import after_edit
from baton.store import Store
from baton.v1 import baton_pb2 as pb

_T = TypeVar("_T")
_MOST_WARNINGS: Final = 1_000
_OUTCOMES: Final = {
    "pause": pb.OUTCOME_PAUSED,
    "resume": pb.OUTCOME_RESUMED,
    "resume_silently": pb.OUTCOME_RESUMED,
    "remove": pb.OUTCOME_REMOVED,
}


class Checked(NamedTuple):
    report: Report
    saves: list[Save]
    found: Found
    known: list[Listing | None]  # for each of the report's programs
    made: dict[str, Changed]  # by an earlier try


class Changes:
    """`since` is given if the change has been tried before; see `repeats`."""

    def __init__(self, store: Store, listings: Listings) -> None:
        self._store, self._listings = store, listings
        self.under_way: set[asyncio.Task[Any]] = set()
        self.vet: Callable[[Report], Awaitable[None]] | None = None  # may refuse
        self.subscriptions: Subscriptions | None = None

    async def checked(
        self, request: pb.SubmitRequest, since: int | None = None, origin: Origin | None = None
    ) -> Checked:
        """Refuses what `submit` would, and changes nothing."""
        if not request.files:
            raise invalid("there is no file to submit")
        report = await off_loop(partial(_checked, request.files, await self._store.accord.read()))
        if report.faults:
            raise faulty(report.faults)
        position = await self._store.catalogue.last_position()
        saves = await off_loop(partial(saves_of, request, report, origin, position))
        found = await self._listings.look_up([each.name for each in saves])
        made = await self._made_before(saves, found, since)
        objections = (each.objection(listing_in(found, each.name)) for each in saves if each.name not in made)
        if stale := list(filter(None, objections)):
            raise StaleError(stale)
        if self.vet:
            await self.vet(report)
        known = [listing_in(found, each.name) for each in saves]
        if any(each and each.stages for each in known) and (
            refused := await off_loop(lambda: _placed(report, map(faults_of_recut, known, report.programs)))
        ):
            raise faulty(refused)
        return Checked(report, saves, found, known, made)

    async def submit(
        self, request: pb.SubmitRequest, since: int | None = None, origin: Origin | None = None
    ) -> pb.SubmitResponse:
        """A rollback gives the `origin` of its one program."""
        report, saves, found, known, made = await self.checked(request, since, origin)
        if any(map(sinks_of, report.programs)):
            await self._store.deliveries.note_use()
        subscribed = self.subscriptions and await self.subscriptions.expect(report.programs)
        olds = await off_loop(partial(_replaced, saves, known))
        left_open = await self._left_open(report.programs, known, olds)
        warm_ups = WarmUps(self._store, self._listings.team)
        jobs = await warm_ups.plan(report.programs, known, request.warm_up, olds)
        saving = Saving(self._store, self._listings, found, jobs)
        made |= await self._to_the_end(saving.store([each for each in saves if each.name not in made]))
        changes = [made[each.name] for each in saves]
        if since is not None:
            changes = [_credited(each, found, since) for each in changes]
        warnings = left_open + (await subscribed(changes) if subscribed else []) + report.warnings
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"and {more:,} more; `baton check` lists every warning"]
        told = await off_loop(lambda: list(map(partial(_with_resets, found, olds), changes, report.programs)))
        for change in told:
            if change.name in jobs and (warm_up := jobs[change.name].told):
                change.warm_up.CopyFrom(warm_up)
        return pb.SubmitResponse(changes=told, warnings=warnings)

    async def _left_open(
        self, programs: Sequence[Compiled], known: list[Listing | None], olds: dict[str, Compiled]
    ) -> list[str]:
        async def warnings(listing: Listing, new: Compiled) -> list[str]:
            found = await staying_open(self._store, listing, after_edit(olds[listing.name], new))
            return [f"{listing.name}: warning: {each}" for each in found]

        edits = [(was, new) for was, new in zip(known, programs, strict=True) if was and was.name in olds]
        found = await for_each(edits, lambda each: warnings(*each), REPLAYS_AT_ONCE)
        return [line for lines in found for line in lines]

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

    async def _made_before(self, saves: list[Save], found: Found, since: int | None) -> dict[str, Changed]:
        """What an earlier try has made, though another edit has followed; a second would undo that one."""
        made = {}
        for save in saves:
            listing, version = found.get(save.name) or (None, 0)
            if since is None or not listing or version <= since or save.defines(listing.definition):
                continue
            if own := save.among(await self._listings.revisions(listing), range(since, version)):
                made[save.name] = Changed(None, as_of(listing, own.number))
        return made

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
            (changed,) = await self._listings.change([Wish(name, decide)])
            if changed.after.removed:
                await weights.reweigh(self._store, [changed], Counter())
            return changed

        if since is not None and (newer := await self._listings.find(name, since)):
            if newer.action == action:
                return described(Changed(None, newer))
            # The first try may have been made, and a second would undo what came after it.
            raise RefusedError(
                grpc.StatusCode.ABORTED, f"'{name}' has been changed meanwhile, and is left so"
            )
        await self._listings.require(name)
        return described(await self._to_the_end(change()))


def as_of(listing: Listing, revision: int) -> Listing:
    return msgspec.structs.replace(listing, action="submit", revision=revision)


def _credited(changed: Changed, found: Found, since: int) -> Changed:
    """What a submit finds in place may be the work of its earlier try."""
    before, after = changed
    is_new = after.name not in found or found[after.name].version > since
    is_own = after is before and is_new and after.origin.began_at >= since
    return Changed(None, as_of(after, after.revision)) if is_own else changed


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


def _replaced(saves: list[Save], known: list[Listing | None]) -> dict[str, Compiled]:
    """The revisions that edits replace, as far as this release can compile them."""
    olds = {}
    for save, listing in zip(saves, known, strict=True):
        if listing and not listing.removed and not save.defines(listing.definition):
            with suppress(ProgramError):
                olds[save.name] = compile_program(listing.definition)
    return olds


def _with_resets(found: Found, olds: dict[str, Compiled], changed: Changed, compiled: Compiled) -> pb.Change:
    change = described(changed)
    if changed.before and change.outcome == pb.OUTCOME_EDITED:
        with suppress(ProgramError):
            old = olds.get(change.name) if changed.before is listing_in(found, change.name) else None
            each = fates(old or compile_program(changed.before.definition), compiled)
            change.reset.extend(id for id, fate in each.items() if fate.outcome == "reset")
    return change


def described(changed: Changed) -> pb.Change:
    before, after = changed
    if after is before:
        outcome = pb.OUTCOME_UNCHANGED
    elif after.action == "submit":
        outcome = pb.OUTCOME_CREATED if after.revision == 1 else pb.OUTCOME_EDITED
    else:
        outcome = _OUTCOMES[after.action]
    return pb.Change(name=after.name, uid=after.uid, revision=after.revision, outcome=outcome)
