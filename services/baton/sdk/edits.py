"""The part of `Client` that previews edits."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from baton.sdk.groups import AsyncGroup, Group, twin
from baton.sdk.revisions import SUBMIT_SECONDS, Based, revision_number
from baton.v1 import baton_pb2
from baton.v1 import edits_pb2 as pb
from baton.v1.edits_pb2_grpc import EditServiceStub

if TYPE_CHECKING:
    from baton.sdk.client import Programs

_T = TypeVar("_T")


class EditCalls(Group):
    def _submitting(
        self,
        send: Callable[[baton_pb2.SubmitRequest], _T],
        programs: "Programs",
        bases: Iterable[Based],
        force: bool,
        warm_up: bool | None,
    ) -> _T:
        raise NotImplementedError

    def diff(
        self,
        programs: "Programs",
        *,
        against: int | None = None,
        bases: Iterable[Based] = (),
        force: bool = False,
        warm_up: bool | None = None,
    ) -> pb.DiffResponse:
        """What `submit` would keep, reset and emit. It changes nothing, and raises what `submit` would.

        With `against`, as if each program were at that past revision.
        """

        def send(submit: baton_pb2.SubmitRequest) -> pb.DiffResponse:
            return self._previewed(pb.DiffRequest(submit=submit, against=revision_number(against)))

        return self._submitting(send, programs, bases, force, warm_up)

    def diff_removal(self, name: str) -> pb.Preview:
        """The alerts that `remove` would leave open. It changes nothing."""
        return self._previewed(pb.DiffRequest(remove=name)).previews[0]

    def _previewed(self, request: pb.DiffRequest) -> pb.DiffResponse:
        whole = pb.DiffResponse()
        for part in self._gather(EditServiceStub(self._channel).Diff, request, seconds=SUBMIT_SECONDS):
            whole.MergeFrom(part)
        return whole


class AsyncEditCalls(AsyncGroup):
    diff = twin(EditCalls.diff)
    diff_removal = twin(EditCalls.diff_removal)
