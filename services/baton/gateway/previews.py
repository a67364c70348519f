"""The method of `baton.v1.EditService`."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from functools import partial
from typing import Final

from baton.compiler import Compiled, compile_program
from baton.gateway.open_alerts import REPLAYS_AT_ONCE, staying_open
from baton.gateway.refusals import Context, not_found
from baton.gateway.revisions import chosen
from baton.gateway.service import Service
from baton.gateway.tasks import for_each, off_loop
from baton.graph.alterations import alterations, are_same
from baton.graph.faults import ProgramError
from baton.history.errors import HistoryError
from baton.history.past import Past
from baton.protocol.catalogue import Listing
from baton.runtime import running, unheard
from baton.runtime.edits import Swap
from baton.runtime.fates import Fate, first_fates
from baton.runtime.notices import Notice
from baton.runtime.warming import plan_warm_up
from baton.store import Store
from baton.v1 import baton_pb2, warm_up_pb2
from baton.v1 import edits_pb2 as pb
from baton.v1.edits_pb2_grpc import EditServiceServicer

_MOST_NOTICES: Final = 1_000
_MOST_WARNINGS: Final = 1_000
_RESPONSE_BYTES: Final = 2**20


class EditService(EditServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self._store, self._main = store, main

    async def Diff(self, request: pb.DiffRequest, context: Context) -> AsyncIterator[pb.DiffResponse]:
        previews, warnings = await self._main.repeating(request, context, partial(self._diff, request))
        response, size = pb.DiffResponse(warnings=warnings[:_MOST_WARNINGS]), 0
        for preview in previews:
            if size > _RESPONSE_BYTES:
                yield response
                response, size = pb.DiffResponse(), 0
            response.previews.append(preview)
            size += preview.ByteSize()
        yield response

    async def _diff(self, request: pb.DiffRequest) -> tuple[list[pb.Preview], list[str]]:
        if request.HasField("remove"):
            listing = await self._main.listings.require(request.remove)
            removal = pb.Preview(
                name=listing.name, revision=listing.revision, outcome=baton_pb2.OUTCOME_REMOVED
            )
            await self._add_left_open(removal, listing, None)
            return [removal], []
        checked = await self._main.changes.checked(request.submit)
        programs, mode = checked.report.programs, request.submit.warm_up
        known = [None if listing is None or listing.removed else listing for listing in checked.known]
        if is_past := request.HasField("against"):
            bases = await for_each(zip(programs, known, strict=True), partial(self._past, request.against))
        else:
            bases = [(each.revision, each.definition) if each else (0, None) for each in known]
        found = await off_loop(
            lambda: [_preview(new, *base, mode) for new, base in zip(programs, bases, strict=True)]
        )
        telling = [
            (preview, listing, new)
            for (preview, may_tell), listing, new in zip(found, known, programs, strict=True)
            if may_tell and listing and not is_past
        ]
        await for_each(telling, lambda each: self._add_notices(*each), REPLAYS_AT_ONCE)
        if not is_past:
            edits = zip((preview for preview, _ in found), known, programs, strict=True)
            await for_each(edits, lambda each: self._add_left_open(*each), REPLAYS_AT_ONCE)
        return [preview for preview, _ in found], checked.report.warnings

    async def _past(self, number: int, program: tuple[Compiled, Listing | None]) -> tuple[int, object]:
        new, listing = program
        if listing is None:
            raise not_found(
                f"there is no program '{new.program.name}' yet, and so no revision {number} of it"
            )
        return number, chosen(listing, await self._main.listings.revisions(listing), number).definition

    async def _add_left_open(
        self, preview: pb.Preview, listing: Listing | None, new: Compiled | None
    ) -> None:
        if listing and preview.outcome != baton_pb2.OUTCOME_UNCHANGED:
            with suppress(ProgramError):
                old = await off_loop(partial(compile_program, listing.definition))
                risks = unheard.after_edit(old, new) if new else unheard.after_removal(old)
                preview.left_open.extend((await staying_open(self._store, listing, risks))[:_MOST_WARNINGS])

    async def _add_notices(self, preview: pb.Preview, listing: Listing, new: Compiled) -> None:
        try:
            scene = await (await Past.open(self._store, listing)).scene()
        except HistoryError as error:
            preview.doubts.append(f"its open alerts are not known: {error}")
            return
        preview.doubts.extend(scene.doubts)
        if scene.standing.revision != listing.revision:
            preview.doubts.append(f"it has yet to take revision {listing.revision}")
        await off_loop(lambda: _fill_in(preview, running.notices(scene.instance, new)))


def _preview(new: Compiled, revision: int, definition: object, mode: int) -> tuple[pb.Preview, bool]:
    """Without notices; and whether it may have any."""
    preview = pb.Preview(name=new.program.name, revision=revision, outcome=baton_pb2.OUTCOME_UNCHANGED)
    if definition is None:
        preview.outcome = baton_pb2.OUTCOME_CREATED
        _add_nodes(preview, first_fates(new), None, new, warms=mode == warm_up_pb2.WARM_UP_MODE_ALWAYS)
    if definition is None or are_same(new.program.definition, definition):
        return preview, False
    preview.outcome = baton_pb2.OUTCOME_EDITED
    preview.keys.extend(alterations(definition, new.program.definition).keys)
    try:
        old = compile_program(definition)
    except ProgramError as error:
        preview.doubts.append(f"this gateway cannot read revision {revision}: {error}")
        return preview, False
    swap = Swap(old, new)
    _add_nodes(preview, swap.comparison.all(), old, new, warms=mode != warm_up_pb2.WARM_UP_MODE_NEVER)
    return preview, bool(swap.herald)


def _add_nodes(
    preview: pb.Preview, fates: Iterable[Fate], old: Compiled | None, new: Compiled, *, warms: bool
) -> None:
    plan = plan_warm_up(old, new) if warms else None
    for fate in fates:
        preview.nodes.add(
            id=fate.id,
            type=fate.kind,
            fate=pb.Fate.Value(f"FATE_{fate.outcome.upper()}"),
            why=fate.why,
            has_state=fate.has_state,
            was=None if fate.was == fate.id else fate.was,
            upstream=fate.upstream,
            warms_up=bool(plan and fate.id in plan.warm),
            stays_cold=plan.cold.get(fate.id) if plan else None,
        )


def _fill_in(preview: pb.Preview, notices: Iterable[Notice]) -> None:
    room = _RESPONSE_BYTES
    for count, (output, value, key, alert, is_all_clear) in enumerate(notices):
        if count == _MOST_NOTICES or room < 0:
            preview.has_more_notices = True
            return
        preview.notices.add(alert=alert, key=key, output=output, value_json=value, all_clear=is_all_clear)
        room -= len(value)
