"""A synchronous client of a gateway. Results are the messages of `baton.v1.baton_pb2`."""

from __future__ import annotations

import builtins
import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final, Self

import grpc

from baton.sdk import errors
from baton.sdk.channel import TOKEN, open_channel
from baton.sdk.gaps import Gaps
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub

_CALL_SECONDS: Final = 60.0
_SUBMIT_SECONDS: Final = 900.0
_RECONNECT_SECONDS: Final = 0.2
_PUSH_BYTES: Final = 2**20
_PUSH_MESSAGES: Final = 1_000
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


class Client:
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends its watches, from any thread."""
        self._closed.set()
        self._channel.close()

    def submit(self, files: Iterable[tuple[str, bytes]]) -> pb.SubmitResponse:
        """Create or edit the programs in files, each given as its name and content."""
        request = pb.SubmitRequest(files=[pb.File(name=name, content=content) for name, content in files])
        with self._translated():
            return self._stub.Submit(request, _SUBMIT_SECONDS, self._metadata)

    def get(self, name: str) -> pb.Program:
        with self._translated():
            return self._stub.GetProgram(
                pb.GetProgramRequest(name=name), _CALL_SECONDS, self._metadata
            ).program

    def list(self) -> builtins.list[pb.Program]:
        with self._translated():
            responses = self._stub.ListPrograms(pb.ListProgramsRequest(), _CALL_SECONDS, self._metadata)
            return [program for response in responses for program in response.programs]

    def pause(self, name: str) -> pb.Change:
        with self._translated():
            return self._stub.Pause(pb.PauseRequest(name=name), _CALL_SECONDS, self._metadata).change

    def resume(self, name: str, *, silently: bool = False) -> pb.Change:
        with self._translated():
            request = pb.ResumeRequest(name=name, silently=silently)
            return self._stub.Resume(request, _CALL_SECONDS, self._metadata).change

    def remove(self, name: str) -> pb.Change:
        with self._translated():
            return self._stub.Remove(pb.RemoveRequest(name=name), _CALL_SECONDS, self._metadata).change

    def fleet_status(self) -> pb.GetFleetStatusResponse:
        with self._translated():
            return self._stub.GetFleetStatus(pb.GetFleetStatusRequest(), _CALL_SECONDS, self._metadata)

    def accept_release(self, release: str = "") -> pb.AcceptReleaseResponse:
        """Let a held-back release run. Give its name or build if several are held back."""
        with self._translated():
            request = pb.AcceptReleaseRequest(release=release)
            return self._stub.AcceptRelease(request, _CALL_SECONDS, self._metadata)

    def finalize(self) -> pb.FinalizeResponse:
        """Start using the running release's format and node kinds. There is no way back."""
        with self._translated():
            return self._stub.Finalize(pb.FinalizeRequest(), _CALL_SECONDS, self._metadata)

    def retention(self) -> pb.Retention:
        with self._translated():
            return self._stub.GetRetention(pb.GetRetentionRequest(), _CALL_SECONDS, self._metadata).retention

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
        with self._translated():
            return self._stub.SetRetention(request, _CALL_SECONDS, self._metadata).retention

    def readers(self, subject: str) -> builtins.list[pb.Reader]:
        with self._translated():
            request = pb.ListReadersRequest(subject=subject)
            return list(self._stub.ListReaders(request, _CALL_SECONDS, self._metadata).readers)

    def push(
        self, subject: str, messages: Iterable[bytes], progress: Callable[[int], object] | None = None
    ) -> int:
        """Store JSON messages in order, and give their number. `progress` hears each batch's size."""
        stored = 0
        for batch in _batches(messages):
            with self._translated():
                request = pb.PushRequest(subject=subject, messages=batch)
                stored += self._stub.Push(request, _CALL_SECONDS, self._metadata).stored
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
    ) -> Iterator[pb.Output]:
        """The program's outputs from this call on, or those after a `seq`; `after=0` gives them all.

        Without `follow` it ends after those that are stored. Once begun it outlasts any break, of which
        `on_break` hears, and skips and repeats nothing. Raises RemovedError if the program is removed.
        Where retention has removed outputs it raises GapError, or tells `on_gap` and goes on.
        """
        request = pb.WatchRequest(name=name, output=output, uid=uid, stop_at_end=not follow)
        if isinstance(after, Mapping):
            request.after_seqs.CopyFrom(pb.Seqs(seqs=after))
        elif after:
            request.after_seq = after
        elif after == 0:
            request.from_beginning = True
        responses = self._responses(request)
        gaps = Gaps(name, after, on_gap)
        try:
            for gap in next(responses).gaps:  # so that "now" is now, and a bad request fails here
                gaps.report(gap)
        except errors.GapError:
            responses.close()
            raise
        return (gaps.check(output) for output in self._outputs(request, responses, on_break))

    def _responses(self, request: pb.WatchRequest) -> Generator[pb.WatchResponse, None, None]:
        """Keeps `request` pointing just after the last response."""
        call = self._stub.Watch(request, metadata=self._metadata)
        try:
            with self._translated():
                for response in call:
                    request.uid, request.after_position = response.uid, response.position
                    yield response
        finally:
            call.cancel()

    def _outputs(
        self,
        request: pb.WatchRequest,
        responses: Iterator[pb.WatchResponse],
        on_break: Callable[[errors.UnavailableError], object] | None,
    ) -> Iterator[pb.Output]:
        connected = True
        while True:
            try:
                for response in responses:
                    connected = True
                    yield from response.outputs
                    if response.removed:
                        raise errors.RemovedError(f"the program '{request.name}' has been removed")
                return
            except errors.UnavailableError as error:
                if connected and on_break and not self._closed.is_set():
                    on_break(error)
                connected = False
            if self._closed.wait(_RECONNECT_SECONDS):
                return
            responses = self._responses(request)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            raise self._error_for(error) from None

    def _error_for(self, call: Any) -> errors.BatonError:
        code, details, gateway = call.code(), call.details(), f"the gateway at {self.server}"
        if "baton-refusal" not in dict(call.trailing_metadata() or ()):
            if code in _BROKEN:
                return errors.UnreachableError(f"cannot reach {gateway} ({_PREAMBLE.sub('', details)})")
            if code == grpc.StatusCode.RESOURCE_EXHAUSTED:
                return errors.InvalidInputError(
                    f"this is too much for one call ({details}); send it in parts"
                )
            return errors.BatonError(f"{gateway} failed with {code.name}: {details}")
        kind = _ERRORS.get(code, errors.BatonError)
        if kind is errors.TokenError:
            return kind(f"{gateway} refused the token")
        return kind(f"{gateway} says: {details}" if kind is errors.UnavailableError else details)


def _batches(messages: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message)
        if size >= _PUSH_BYTES or len(batch) == _PUSH_MESSAGES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
