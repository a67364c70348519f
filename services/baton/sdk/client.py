"""A synchronous client of a gateway. Results are the messages of `baton.v1.baton_pb2`."""

from __future__ import annotations

import builtins
import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar, cast

import grpc

from baton.graph.drafts import marked_as_copy
from baton.sdk import errors
from baton.sdk.channel import TOKEN, open_channel
from baton.sdk.comparisons import ComparisonCalls
from baton.sdk.deliveries import DeliveryCalls
from baton.sdk.edits import EditCalls
from baton.sdk.explaining import ExplainCalls
from baton.sdk.gaps import Gaps
from baton.sdk.history import HistoryCalls
from baton.sdk.pushing import batches
from baton.sdk.retries import Retries
from baton.sdk.revisions import SUBMIT_SECONDS, Based, RevisionCalls, base_of, warm_up_mode
from baton.sdk.watches import Line, Watch
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub

if TYPE_CHECKING:
    from baton.sdk.graphs.graph import Graph

    Programs = Graph | Iterable[Graph | tuple[str, bytes]]

_T = TypeVar("_T")
_R = TypeVar("_R")
_CALL_SECONDS: Final = 60.0
_PATIENCE_SECONDS: Final = 5.0  # for another gateway to take the place of one that has gone
_FIRST_PATIENCE_SECONDS: Final = 0.5  # until one has answered, a wrong address is the likelier cause
_QUIET_RETRIES: Final = 5  # a watch that resumes within so many is not said to have broken
_SINCE: Final = "baton-since"
_NEVER_SENT: Final = "failed to connect to all addresses"
_PREAMBLE: Final = re.compile(r".*last error: \w+: \S+: (Failed to connect to remote host: )?")
_ERRORS: Final = {
    grpc.StatusCode.INVALID_ARGUMENT: errors.InvalidInputError,
    grpc.StatusCode.NOT_FOUND: errors.NotFoundError,
    grpc.StatusCode.FAILED_PRECONDITION: errors.RefusedError,
    grpc.StatusCode.UNAUTHENTICATED: errors.TokenError,
    grpc.StatusCode.UNAVAILABLE: errors.UnavailableError,
    grpc.StatusCode.ABORTED: errors.UnavailableError,
}
_BROKEN: Final = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)


class Client(DeliveryCalls, EditCalls, RevisionCalls, ExplainCalls, ComparisonCalls, HistoryCalls):
    """`with Client("127.0.0.1:7400", token) as client`. Methods raise those of `baton.sdk.errors`.

    It uses TLS for any host but this one, unless `insecure`; `ca` names the certificates to trust.
    """

    def __init__(self, server: str, token: str, *, ca: Path | None = None, insecure: bool = False) -> None:
        if not TOKEN.fullmatch(token := token.strip()):
            raise errors.InvalidInputError("a token is printable ASCII, and not empty")
        self.server = server
        self._channel, self.uses_tls = open_channel(server, ca, insecure)
        self._stub = BatonServiceStub(self._channel)
        self._metadata = (("authorization", f"Bearer {token}"),)
        self._closed = threading.Event()
        self._patience = _FIRST_PATIENCE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends its watches, from any thread."""
        self._closed.set()
        self._channel.close()

    def submit(
        self,
        programs: Programs,
        *,
        bases: Iterable[Based] = (),
        force: bool = False,
        warm_up: bool | None = None,
    ) -> pb.SubmitResponse:
        """Create or edit programs. Each is a graph, or the name and content of a file.

        Without `force`, raises StaleError if someone else has changed one since its text was fetched, or
        since its entry in `bases`: what `get` gave, or the last submit. Edits warm up from history;
        with `warm_up` new programs do too, and with False nothing does.
        """
        send = partial(self._call, self._stub.Submit, seconds=SUBMIT_SECONDS)
        return self._submitting(send, programs, bases, force, warm_up)

    def _submitting(
        self,
        send: Callable[[pb.SubmitRequest], _T],
        programs: Programs,
        bases: Iterable[Based],
        force: bool,
        warm_up: bool | None,
    ) -> _T:
        given = list(programs) if isinstance(programs, Iterable) else [programs]
        if any(isinstance(each, str) for each in given):
            raise errors.InvalidInputError("submit takes graphs, or files as pairs of a name and bytes")
        files = [each if isinstance(each, Sequence) else each.as_file() for each in given]
        request = pb.SubmitRequest(
            files=[pb.File(name=name, content=marked_as_copy(name, content)) for name, content in files],
            bases=map(base_of, bases),
            force=force,
            warm_up=warm_up_mode(warm_up),
        )
        try:
            return send(request)
        except errors.InvalidInputError as error:
            message = str(error)
            for each in given:
                message = message if isinstance(each, Sequence) else each.relocated(message)
            raise errors.InvalidInputError(message) from None

    def get(self, name: str) -> pb.Program:
        return self._call(self._stub.GetProgram, pb.GetProgramRequest(name=name)).program

    def list(self) -> builtins.list[pb.Program]:
        responses = self._gather(self._stub.ListPrograms, pb.ListProgramsRequest(), seconds=_CALL_SECONDS)
        return [each for response in responses for each in response.programs]

    def pause(self, name: str) -> pb.Change:
        return self._call(self._stub.Pause, pb.PauseRequest(name=name)).change

    def resume(self, name: str, *, silently: bool = False) -> pb.Change:
        return self._call(self._stub.Resume, pb.ResumeRequest(name=name, silently=silently)).change

    def remove(self, name: str) -> pb.Change:
        return self._call(self._stub.Remove, pb.RemoveRequest(name=name)).change

    def fleet_status(self) -> pb.GetFleetStatusResponse:
        return self._call(self._stub.GetFleetStatus, pb.GetFleetStatusRequest())

    def accept_release(self, release: str = "") -> pb.AcceptReleaseResponse:
        """Let a held-back release run. Give its name or build if several are held back."""
        return self._call(self._stub.AcceptRelease, pb.AcceptReleaseRequest(release=release), once=True)

    def finalize(self) -> pb.FinalizeResponse:
        """Start using the running release's format and node kinds. There is no way back."""
        return self._call(self._stub.Finalize, pb.FinalizeRequest(), once=True)

    def retention(self) -> pb.Retention:
        return self._call(self._stub.GetRetention, pb.GetRetentionRequest()).retention

    def set_retention(
        self,
        *,
        feed_seconds: int | None = None,
        feed_bytes: int | None = None,
        output_seconds: int | None = None,
        output_bytes: int | None = None,
    ) -> pb.Retention:
        """Change the bounds that are given, and give them all."""
        try:
            request = pb.SetRetentionRequest(
                feed_seconds=feed_seconds,
                feed_bytes=feed_bytes,
                output_seconds=output_seconds,
                output_bytes=output_bytes,
            )
        except ValueError as error:
            raise errors.InvalidInputError(f"a bound is negative or far too large ({error})") from None
        return self._call(self._stub.SetRetention, request).retention

    def readers(self, subject: str) -> builtins.list[pb.Reader]:
        return list(self._call(self._stub.ListReaders, pb.ListReadersRequest(subject=subject)).readers)

    def push(
        self,
        subject: str,
        messages: Iterable[object],
        progress: Callable[[int], object] | None = None,
        *,
        key_field: str = "",
    ) -> int:
        """Store messages in order, and give their number. `progress` hears each batch's size.

        A message is a value, or JSON as bytes; a frame or (time, value) pairs give one for each row.
        With `key_field`, `subject` has one wildcard, which that field of each message fills.
        """
        stored = 0
        for batch in batches(messages, lambda: self.readers(subject)):
            request = pb.PushRequest(subject=subject, messages=batch, key_field=key_field)
            stored += self._call(self._stub.Push, request, once=True).stored
            if progress:
                progress(len(batch))
        return stored

    def watch(
        self,
        name: str,
        *,
        output: str = "",
        after: int | Mapping[str, int] | None = None,
        uid: str = "",
        follow: bool = True,
        on_break: Callable[[errors.UnavailableError], object] | None = None,
        on_gap: Callable[[errors.GapError], object] | None = None,
    ) -> Watch:
        """The program's outputs from this call on, or those after a `seq`; `after=0` gives them all.

        Without `follow` it ends after those that are stored. Once begun it outlasts any break, and skips
        and repeats nothing; `on_break` hears of a long one. Raises RemovedError if the program is removed.
        Where retention has removed outputs it raises GapError, or tells `on_gap` and goes on.
        """
        request = pb.WatchRequest(name=name, output=output, uid=uid, stop_at_end=not follow)
        if isinstance(after, Mapping):
            request.after_seqs.CopyFrom(pb.Seqs(seqs=after))
        elif after:
            request.after_seq = after
        elif after == 0:
            request.from_beginning = True

        line = Line()

        def begin(*_: object) -> tuple[pb.WatchResponse, Generator[pb.WatchResponse, None, None]]:
            responses = self._responses(request, line)
            return next(responses), responses

        first, responses = self._call(begin, request)  # so that "now" is now, and a bad request fails here
        gaps = Gaps(name, after, on_gap)
        try:
            for gap in first.gaps:
                gaps.report(gap)
        except errors.GapError:
            responses.close()
            raise
        return Watch(self._outputs(request, line, responses, on_break), line, gaps)

    def _call(
        self,
        method: Callable[[_R, float, Any], _T],
        request: _R,
        *,
        seconds: float = _CALL_SECONDS,
        once: bool = False,
    ) -> _T:
        """Tries again if the gateway goes away; with `once`, only if the request cannot have arrived."""
        retries, since = Retries(self._closed, self._patience), builtins.list[Any]()
        while True:
            try:
                answer = method(request, seconds, (*self._metadata, *since))
            except grpc.RpcError as error:
                failure = self._error_for(error)
                may_repeat = (error.details() or "").startswith(_NEVER_SENT) or not (
                    once or error.code() == grpc.StatusCode.DEADLINE_EXCEEDED
                )
                if not (isinstance(failure, errors.UnreachableError) and may_repeat and retries.wait()):
                    raise failure from None
                since += [
                    each for each in cast(grpc.Call, error).initial_metadata() or () if each[0] == _SINCE
                ]
            else:
                self._patience = _PATIENCE_SECONDS
                return answer

    def _responses(self, request: pb.WatchRequest, line: Line) -> Generator[pb.WatchResponse, None, None]:
        """Keeps `request` pointing just after the last response."""
        call = self._stub.Watch(request, metadata=self._metadata)
        line.carry(call)
        try:
            for response in call:
                request.uid, request.after_position = response.uid, response.position
                yield response
        finally:
            call.cancel()

    def _outputs(
        self,
        request: pb.WatchRequest,
        line: Line,
        responses: Iterator[pb.WatchResponse],
        on_break: Callable[[errors.UnavailableError], object] | None,
    ) -> Iterator[Sequence[pb.Output]]:
        retries = Retries(self._closed)
        while True:
            try:
                for response in responses:
                    retries.made = 0
                    yield response.outputs
                    if response.removed:
                        raise errors.RemovedError(f"the program '{request.name}' has been removed")
                return
            except grpc.RpcError as error:
                if not isinstance(failure := self._error_for(error), errors.UnavailableError):
                    raise failure from None
            if retries.made == _QUIET_RETRIES and on_break:
                on_break(failure)
            if line.is_cut or not retries.wait():
                return
            responses = self._responses(request, line)

    def _error_for(self, call: Any) -> errors.BatonError:
        code, details, gateway = call.code(), call.details(), f"the gateway at {self.server}"
        if (refusal := dict(call.trailing_metadata() or ()).get("baton-refusal")) is None:
            if code in _BROKEN:
                return errors.UnreachableError(f"cannot reach {gateway} ({_PREAMBLE.sub('', details)})")
            if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
                return errors.InvalidInputError(
                    f"this is too much for one call ({details}); send it in parts"
                )
            return errors.BatonError(f"{gateway} failed with {code.name}: {details}")
        kind = errors.StaleError if refusal == "STALE" else _ERRORS.get(code, errors.BatonError)
        if kind is errors.TokenError:
            return kind(f"{gateway} refused the token")
        return kind(f"{gateway} says: {details}" if kind is errors.UnavailableError else details)
