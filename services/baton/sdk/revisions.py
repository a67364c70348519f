"""The part of `Client` that deals with a program's revisions."""

import secrets
from typing import Final

from baton.sdk import errors
from baton.sdk.groups import AsyncGroup, Group, twin
from baton.v1 import baton_pb2, warm_up_pb2
from baton.v1 import revisions_pb2 as pb
from baton.v1.revisions_pb2_grpc import RevisionServiceStub

Based = baton_pb2.Base | baton_pb2.Program | baton_pb2.Change  # each has a name, a uid and a revision
SUBMIT_SECONDS: Final = 900.0


class RevisionCalls(Group):
    @property
    def _revisions(self) -> RevisionServiceStub:
        return RevisionServiceStub(self._channel)

    def revisions(self, name: str) -> list[pb.Revision]:
        """Those that are kept, oldest first."""
        return list(self._call(self._revisions.ListRevisions, pb.ListRevisionsRequest(name=name)).revisions)

    def fetch(self, name: str, revision: int | None = None) -> pb.GetRevisionResponse:
        """A revision, by default the latest. Its `text` is a file to edit, which `submit` guards."""
        request = pb.GetRevisionRequest(name=name, revision=revision_number(revision))
        return self._call(self._revisions.GetRevision, request)

    def rollback(
        self,
        name: str,
        revision: int | None = None,
        *,
        base: Based | None = None,
        warm_up: bool | None = None,
    ) -> pb.RollbackResponse:
        """Submit an earlier revision again, by default the one before the latest; see `submit`."""
        request = pb.RollbackRequest(
            name=name,
            revision=revision_number(revision),
            base=base and base_of(base),
            warm_up=warm_up_mode(warm_up),
            request_id=secrets.token_hex(8),
        )
        return self._call(self._revisions.Rollback, request, seconds=SUBMIT_SECONDS)


class AsyncRevisionCalls(AsyncGroup):
    revisions = twin(RevisionCalls.revisions)
    fetch = twin(RevisionCalls.fetch)
    rollback = twin(RevisionCalls.rollback)


def base_of(based: Based) -> baton_pb2.Base:
    if not isinstance(based, Based):
        raise errors.InvalidInputError("a base is what `get` gives, a submit's change, or a fetch's `base`")
    return baton_pb2.Base(name=based.name, uid=based.uid, revision=based.revision)


def warm_up_mode(warm_up: bool | None) -> warm_up_pb2.WarmUpMode.ValueType:
    if warm_up is None:
        return warm_up_pb2.WARM_UP_MODE_UNSPECIFIED
    return warm_up_pb2.WARM_UP_MODE_ALWAYS if warm_up else warm_up_pb2.WARM_UP_MODE_NEVER


def revision_number(revision: int | None) -> int | None:
    if revision is not None and not (isinstance(revision, int) and 0 < revision < 2**64):
        raise errors.InvalidInputError(f"there is no revision {revision!r:.30}: they count from 1")
    return revision
