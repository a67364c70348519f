"""The part of `Client` that explains cycles."""

from typing import Any, Final

from baton.sdk.choices import When, cycle_choice
from baton.sdk.errors import InvalidInputError
from baton.sdk.groups import AsyncGroup, Group, twin
from baton.v1 import explain_pb2 as pb
from baton.v1.explain_pb2_grpc import ExplainServiceStub

_SECONDS: Final = 120.0


class ExplainCalls(Group):
    """A cycle is named by its number or by a time. With `each`, `key` counts only that key's cycles."""

    def trace(
        self,
        name: str,
        *,
        cycle: int | None = None,
        at: When | None = None,
        key: str | None = None,
        step: int | str | None = None,
    ) -> pb.TraceResponse:
        """The steps of a cycle, by default the latest: what each node gave, or why it was skipped."""
        request = pb.TraceRequest(choice=cycle_choice(name, cycle=cycle, at=at, key=key, step=step))
        response: pb.TraceResponse = self._call(
            ExplainServiceStub(self._channel).Trace, request, seconds=_SECONDS
        )
        return response

    def why(
        self,
        name: str,
        node: str = "",
        *,
        cycle: int | None = None,
        at: When | None = None,
        key: str | None = None,
        last: bool = False,
        seq: int | None = None,
    ) -> pb.WhyResponse:
        """Why a node fires or does not: now, in a cycle, at its `last` firing, or at that of a `seq`."""
        if sum((cycle is not None or at is not None, bool(last), seq is not None)) > 1:
            raise InvalidInputError("name a cycle, a time, a seq or the last firing; only one of them")
        choice = cycle_choice(name, cycle=cycle, at=at, key=key)
        firing: dict[str, Any] = {"last": True} if last else {"seq": seq}
        try:
            request = pb.WhyRequest(choice=choice, node=node, **firing)
        except (ValueError, TypeError) as error:
            raise InvalidInputError(
                f"a node is named by a text, and a seq is a whole number ({error})"
            ) from None
        response: pb.WhyResponse = self._call(
            ExplainServiceStub(self._channel).Why, request, seconds=_SECONDS
        )
        return response


class AsyncExplainCalls(AsyncGroup):
    trace = twin(ExplainCalls.trace)
    why = twin(ExplainCalls.why)
