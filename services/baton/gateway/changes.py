"""Submits, pauses, resumes and removes programs."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Final, NamedTuple, TypeVar

import grpc
import msgspec

from baton.compiler import Compiled, compile_program
from baton.compiler.files import Report, compile_files
from baton.compiler.stages import stage_names
from baton.gateway import weights
from baton.gateway.guards import Save, saves_of
from baton.gateway.listings import MOST_AT_ONCE, Changed, Found, Listings, Wish
from baton.gateway.refusals import RefusedError, faulty, invalid, not_found, stale
from baton.gateway.subscriptions import Subscriptions
from baton.gateway.tasks import for_each, off_loop
from baton.graph.faults import Fault, ProgramError, printable
from baton.protocol import catalogue, formats
from baton.protocol.accord import Accord
from baton.protocol.archives import Revision
from baton.protocol.catalogue import Action, Listing, Origin, Stages
from baton.protocol.directory import weights_of
from baton.protocol.sinks import sinks_of
from baton.runtime.fates import fates
from baton.runtime.recuts import recut_faults
from baton.store import Store
from baton.v1 import baton_pb2 as pb

_T = TypeVar("_T")
_MOST_WARNINGS: Final = 1_000
_BATCH_BYTES: Final = 2**20  # of definitions
_BATCHES_AT_ONCE: Final = 2  # one is prepared while NATS stores the other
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
        saves = await off_loop(partial(saves_of, request, report, origin))
        found = await self._listings.look_up([each.name for each in saves])
        made = await self._made_before(saves, found, since)
        if self.vet:
            await self.vet(report)
        known = [_listing(found, each.name) for each in saves]
        if any(each and each.stages for each in known) and (
            refused := await off_loop(lambda: _placed(report, map(_recut_faults, known, report.programs)))
        ):
            raise faulty(refused)
        return Checked(report, saves, found, known, made)

    async def submit(
        self, request: pb.SubmitRequest, since: int | None = None, origin: Origin | None = None
    ) -> pb.SubmitResponse:
        """A rollback gives the `origin` of its one program."""
        report, saves, found, _, made = await self.checked(request, since, origin)
        if any(map(sinks_of, report.programs)):
            await self._store.deliveries.note_use()
        subscribed = self.subscriptions and await self.subscriptions.expect(report.programs)
        made |= await self._to_the_end(self.store([each for each in saves if each.name not in made], found))
        changes = [made[each.name] for each in saves]
        if since is not None:
            changes = [_credited(each, found, since) for each in changes]
        warnings = (await subscribed(changes) if subscribed else []) + report.warnings
        if (more := len(warnings) - _MOST_WARNINGS) > 0:
            warnings[_MOST_WARNINGS:] = [f"and {more:,} more; `baton check` lists every warning"]
        told = await off_loop(lambda: list(map(_with_resets, changes, report.programs)))
        return pb.SubmitResponse(changes=told, warnings=warnings)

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
        """Refuses what is stale, unless an earlier try has made it and another edit has followed."""
        made, objections = {}, []
        for save in saves:
            if objection := save.objection(listing := _listing(found, save.name)):
                past = await self._listings.revisions(listing) if listing and since is not None else []
                if listing and (own := save.among(past)):
                    made[save.name] = Changed(None, as_of(listing, own))
                else:
                    objections.append(objection)
        if objections:
            raise stale(objections)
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

    async def store(self, saves: list[Save], found: Found) -> dict[str, Changed]:
        """Takes programs that have been checked against `found`."""
        gains, now = Counter[int](), await self._store.catalogue.now()
        lanes = {each.name: was.lanes if (was := _listing(found, each.name)) else [] for each in saves}
        loads = await off_loop(lambda: {each.name: weights_of(each.compiled) for each in saves})
        if growing := [each.compiled for each in saves if len(lanes[each.name]) < len(loads[each.name])]:
            admitted = await weights.admit(self._store, growing, lanes, loads)
            for name, its in admitted.items():  # counted on admission, even if a rival then comes first
                gains.subtract(dict(list(zip(its, loads[name], strict=True))[len(lanes[name]) :]))
            lanes |= admitted

        def decide(save: Save, uid: str, listing: Listing | None) -> Listing:
            if objection := save.objection(listing):
                raise stale([objection])
            name, compiled, checked_against = save.name, save.compiled, _listing(found, save.name)
            definition, stages = compiled.program.definition, _stages(compiled, listing, lanes[name])
            more = {"origin": msgspec.structs.replace(save.origin, time=now), "weights": loads[name]}
            if listing is None:
                return catalogue.created(
                    self._listings.team, name, lanes[name][0], uid, definition, stages, **more
                )
            is_checked = checked_against is not None and checked_against.number == listing.number
            if not is_checked and (faults := _recut_faults(listing, compiled)):
                raise faulty([str(each) for each in faults])
            after = catalogue.resubmitted(listing, uid, definition, stages, **more)
            if after is listing and not (save.guard and save.guard.objection(name, listing)):
                return catalogue.reworded(listing, save.origin.text)
            return after

        async def change(batch: list[Save]) -> list[Changed]:
            wishes = [
                Wish(each.name, partial(decide, each, secrets.token_hex(8)), each.compiled) for each in batch
            ]
            return await self._listings.change(wishes, found)

        # Those that can be refused as stale come first and together, so that a refusal changes nothing.
        changes = await change([each for each in saves if each.guard])
        for more in await for_each(
            _batches(each for each in saves if not each.guard), change, _BATCHES_AT_ONCE
        ):
            changes += more
        await weights.reweigh(self._store, changes, gains)
        return {each.after.name: each for each in changes}


def as_of(listing: Listing, revision: Revision) -> Listing:
    return msgspec.structs.replace(listing, action="submit", revision=revision.number)


def _listing(found: Found, name: str) -> Listing | None:
    return found[name].value if name in found else None


def _batches(saves: Iterable[Save]) -> Iterator[list[Save]]:
    batch, size = list[Save](), 0
    for save in saves:
        batch.append(save)
        size += len(msgspec.msgpack.encode(save.compiled.program.definition))
        if len(batch) == MOST_AT_ONCE or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _credited(changed: Changed, found: Found, since: int) -> Changed:
    """What a submit finds in place may be the work of its earlier try."""
    before, after = changed
    is_new = after.name not in found or found[after.name].version > since
    return Changed(None, after) if after is before and after.action == "submit" and is_new else changed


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


def _with_resets(changed: Changed, compiled: Compiled) -> pb.Change:
    change = described(changed)
    if changed.before and change.outcome == pb.OUTCOME_EDITED:
        with suppress(ProgramError):
            each = fates(compile_program(changed.before.definition), compiled)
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
