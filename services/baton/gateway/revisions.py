"""The methods of `baton.v1.RevisionService`."""

import secrets
from functools import partial
from typing import Final

import msgspec

from baton.gateway.changes import as_of, described
from baton.gateway.listings import Changed
from baton.gateway.refusals import Context, RefusedError, StaleError, invalid, not_found
from baton.gateway.service import Service
from baton.gateway.statuses import timestamp
from baton.gateway.tasks import off_loop
from baton.graph.alterations import alterations, in_words
from baton.graph.drafts import Draft
from baton.graph.yaml_text import yaml_text
from baton.protocol.archives import Revision
from baton.protocol.catalogue import Listing, Origin
from baton.store import Store
from baton.v1 import baton_pb2
from baton.v1 import revisions_pb2 as pb
from baton.v1.revisions_pb2_grpc import RevisionServiceServicer

_MOST_IDS: Final = 200
_ID_LENGTH: Final = 64


class RevisionService(RevisionServiceServicer):
    def __init__(self, store: Store, main: Service) -> None:
        self._main, self._listings = main, main.listings

    async def ListRevisions(
        self, request: pb.ListRevisionsRequest, context: Context
    ) -> pb.ListRevisionsResponse:
        return await self._main.repeating(request, context, partial(self._list, request.name))

    async def GetRevision(self, request: pb.GetRevisionRequest, context: Context) -> pb.GetRevisionResponse:
        return await self._main.repeating(request, context, partial(self._get, request))

    async def Rollback(self, request: pb.RollbackRequest, context: Context) -> pb.RollbackResponse:
        request.request_id = request.request_id or secrets.token_hex(8)  # for this gateway's own repeats
        return await self._main.repeating(request, context, partial(self._roll_back, request))

    async def _list(self, name: str) -> pb.ListRevisionsResponse:
        listing = await self._listings.require(name)
        kept = await self._listings.revisions(listing)
        told = await off_loop(lambda: [_described(each, kept) for each in kept])
        return pb.ListRevisionsResponse(uid=listing.uid, revisions=told)

    async def _get(self, request: pb.GetRevisionRequest) -> pb.GetRevisionResponse:
        def answer() -> pb.GetRevisionResponse:
            draft = Draft(listing.name, listing.revision, listing.uid, secrets.token_hex(4))
            return pb.GetRevisionResponse(
                revision=_described(revision, kept),
                base=_base(listing),
                text=draft.heading + text_of(revision),
                as_written=bool(revision.origin.text),
                definition_json=msgspec.json.encode(revision.definition).decode(),
            )

        listing = await self._listings.require(request.name)
        kept = await self._listings.revisions(listing)
        revision = chosen(
            listing, kept, request.revision if request.HasField("revision") else listing.revision
        )
        return await off_loop(answer)

    async def _roll_back(self, request: pb.RollbackRequest) -> pb.RollbackResponse:
        if len(request.request_id) > _ID_LENGTH:
            raise invalid(f"a request's id has at most {_ID_LENGTH} characters")
        listing, id = await self._program(request.name), f"rollback {request.request_id}"
        kept = await self._listings.revisions(listing)
        if made := next((each for each in kept if each.origin.draft == id), None):
            change = described(Changed(None, as_of(listing, made.number)))
            return pb.RollbackResponse(change=change, restored=made.origin.restored)
        if listing.revision == 1 and not request.HasField("revision"):
            raise not_found(f"'{listing.name}' is at its first revision, so there is none to return to")
        target = chosen(
            listing, kept, request.revision if request.HasField("revision") else listing.revision - 1
        )
        text = await off_loop(partial(text_of, target))
        submit = baton_pb2.SubmitRequest(
            files=[baton_pb2.File(name=f"{listing.name} (revision {target.number})", content=text.encode())],
            bases=[request.base if request.HasField("base") else _base(listing)],
            warm_up=request.warm_up,
        )
        origin = Origin(text=target.origin.text, restored=target.number, draft=id)
        try:
            response = await self._main.changes.submit(submit, origin=origin)
        except StaleError:  # whose advice is for a file
            advice = f"see `baton revisions {listing.name}`"
            raise StaleError(
                [f"'{listing.name}' is not at the revision that this rollback began from; {advice}"]
            ) from None
        return pb.RollbackResponse(
            change=response.changes[0], restored=target.number, warnings=response.warnings
        )

    async def _program(self, name: str) -> Listing:
        try:
            return await self._listings.require(name)
        except RefusedError as error:
            advice = "A rollback is of one program; `baton rollout` replaces the executors' code."
            raise RefusedError(error.code, f"{error}\n{advice}") from None


def chosen(listing: Listing, kept: list[Revision], number: int) -> Revision:
    if found := next((each for each in kept if each.number == number), None):
        return found
    first, last = kept[0].number, listing.revision
    problem = (
        f"revision {number} of '{listing.name}' is no longer kept"
        if 0 < number < last
        else f"'{listing.name}' has no revision {number}"
    )
    raise not_found(f"{problem}; it has {f'{first} to {last}' if first < last else f'only {last}'}")


def text_of(revision: Revision) -> str:
    return revision.origin.text or yaml_text(revision.definition)


def _base(listing: Listing) -> baton_pb2.Base:
    return baton_pb2.Base(name=listing.name, uid=listing.uid, revision=listing.revision)


def _described(revision: Revision, kept: list[Revision]) -> pb.Revision:
    number, origin = revision.number, revision.origin
    told = pb.Revision(number=number, time=timestamp(origin.time or None), restored=origin.restored or None)
    if before := next((each for each in kept if each.number == number - 1), None):
        found = alterations(before.definition, revision.definition)
        told.alterations.CopyFrom(
            pb.Alterations(**{sort: ids[:_MOST_IDS] for sort, ids in found._asdict().items()})
        )
        words = in_words(found, before.definition, revision.definition)
    else:
        words = "created" if number == 1 else "edited; the one before is no longer kept"
    told.summary = f"restored {origin.restored}: {words}" if origin.restored else words
    return told
