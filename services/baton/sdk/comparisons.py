"""The part of `Client` that tries a change on the recorded past. It has no effect on the live program."""

from __future__ import annotations

import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, Final, ParamSpec, TypeVar

import grpc
import msgspec

from baton.sdk import errors
from baton.sdk.choices import When, cycle_choice, timestamp
from baton.sdk.groups import AsyncGroup, Group, twin
from baton.sdk.watches import Line
from baton.v1 import comparison_pb2 as pb
from baton.v1.baton_pb2 import File
from baton.v1.comparison_pb2_grpc import ComparisonServiceStub

if TYPE_CHECKING:
    from baton.sdk.graphs.graph import Graph

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Response = TypeVar("_Response", pb.BacktestResponse, pb.WhatIfResponse)
_SECONDS: Final = 86_400.0

Progress = Callable[[pb.ComparisonProgress], object]


class ComparisonCalls(Group):
    """A program is a graph, or the name and content of a file. At most `limit` differences are listed.

    `progress` hears how far it has come; an exception there stops it, as does `line.cut()` in any thread.
    """

    def backtest(
        self,
        program: Graph | tuple[str, bytes],
        *,
        name: str = "",
        since: When | None = None,
        until: When | None = None,
        limit: int | None = None,
        progress: Progress | None = None,
        line: Line | None = None,
    ) -> pb.Comparison:
        """How its outputs would differ from the real ones. `name` picks one of a file's programs."""
        first, last = (None if each is None else timestamp(each) for each in (since, until))
        request = _made(
            pb.BacktestRequest, file=_file(program), name=name, since=first, until=last, limit=limit
        )
        method = ComparisonServiceStub(self._channel).Backtest
        return self._compare(method, request, pb.BacktestResponse, program, progress, line).comparison

    def what_if(
        self,
        name: str,
        values: Mapping[str, object] | None = None,
        *,
        program: Graph | tuple[str, bytes] | None = None,
        cycle: int | None = None,
        at: When | None = None,
        key: str | None = None,
        step: int | str | None = None,
        cycles: int | None = None,
        until: When | None = None,
        limit: int | None = None,
        progress: Progress | None = None,
        line: Line | None = None,
    ) -> pb.WhatIfResponse:
        """Run a past cycle again with `values`, by `node` or `node.port`, or under another program.

        It goes on for so many more `cycles`, or `until` a time, or up to now.
        A value of None is absent, and bytes are JSON.
        """
        if cycles is not None and until is not None:
            raise errors.InvalidInputError("end after so many cycles or at a time, not both")
        request = _made(
            pb.WhatIfRequest,
            choice=cycle_choice(name, cycle=cycle, at=at, key=key, step=step),
            assignments=[_assignment(*each) for each in (values or {}).items()],
            file=None if program is None else _file(program),
            cycles=cycles,
            until=None if until is None else timestamp(until),
            limit=limit,
        )
        method = ComparisonServiceStub(self._channel).WhatIf
        return self._compare(method, request, pb.WhatIfResponse, program, progress, line)

    def _compare(
        self,
        method: Callable[..., Any],
        request: object,
        kind: type[_Response],
        program: Graph | tuple[str, bytes] | None,
        progress: Progress | None,
        line: Line | None,
    ) -> _Response:
        def merged(*arguments: Any) -> _Response:
            whole, call = kind(), method(*arguments)
            if line:
                line.carry(call)
            try:
                for response in call:
                    if progress and response.HasField("progress"):
                        progress(response.progress)
                    whole.MergeFrom(response)
            except grpc.RpcError:
                if line and line.is_cut:
                    raise errors.BatonError("the comparison has been cancelled") from None
                raise
            finally:
                call.cancel()
            whole.ClearField("progress")
            return whole

        try:
            return self._call(merged, request, seconds=_SECONDS)
        except errors.InvalidInputError as error:
            if program is None or isinstance(program, Sequence):
                raise
            raise errors.InvalidInputError(program.relocated(str(error))) from None


def _cancellable(
    method: Callable[Concatenate[ComparisonCalls, _P], _T],
) -> Callable[Concatenate[AsyncGroup, _P], Coroutine[Any, Any, _T]]:
    @wraps(method)
    async def call(self: AsyncGroup, /, *given: _P.args, **named: _P.kwargs) -> _T:
        line = named["line"] = named.get("line") or Line()
        assert isinstance(line, Line)
        try:
            return await twin(method)(self, *given, **named)
        finally:
            line.cut()

    return call


class AsyncComparisonCalls(AsyncGroup):
    """Cancelling a task stops the gateway's work too."""

    backtest = _cancellable(ComparisonCalls.backtest)
    what_if = _cancellable(ComparisonCalls.what_if)


def _file(program: Graph | tuple[str, bytes]) -> File:
    if isinstance(program, str) or not (isinstance(program, Sequence) or hasattr(program, "as_file")):
        raise errors.InvalidInputError("a program is a graph, or a file as a pair of a name and bytes")
    name, content = program if isinstance(program, Sequence) else program.as_file()
    return File(name=name, content=content)


def _assignment(target: str, value: object) -> pb.Assignment:
    node, _, port = target.removeprefix("$").partition(".")
    try:
        # Unlike msgspec's, this encoder does not pass NaN off as null, which would be absent.
        encoded = (
            value
            if isinstance(value, bytes)
            else json.dumps(msgspec.to_builtins(value), allow_nan=False).encode()
        )
        return pb.Assignment(node=node, port=port, value_json=encoded.decode())
    except (TypeError, ValueError) as error:
        raise errors.InvalidInputError(
            f"the value for {target!r} is not one that JSON can hold ({error})"
        ) from None


def _made(request: Callable[..., _T], **fields: object) -> _T:
    try:
        return request(**fields)
    except (TypeError, ValueError) as error:
        raise errors.InvalidInputError(
            f"a limit and a number of cycles are whole, from 0 ({error})"
        ) from None
