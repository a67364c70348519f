"""Lets no call through without the token, but for health checks."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from typing import Any, Final

import grpc
from grpc_health.v1.health import SERVICE_NAME as HEALTH

from baton.gateway.metrics import count_call
from baton.gateway.refusals import Context, refuse

_OPEN_TO_PROBES: Final = f"/{HEALTH}/"


class Tokens:
    def __init__(self, *tokens: str) -> None:
        self._digests = [_digest(token) for token in tokens]

    def admit(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        given = _digest(token)
        return scheme.lower() == "bearer" and any(hmac.compare_digest(given, each) for each in self._digests)


class TokenCheck(grpc.aio.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._tokens = Tokens(token)

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        if handler_call_details.method.startswith(_OPEN_TO_PROBES) or self._admits(handler_call_details):
            return await continuation(handler_call_details)
        count_call(handler_call_details.method.rpartition("/")[2], grpc.StatusCode.UNAUTHENTICATED)
        # A streaming handler fits a method of any kind, and reads nothing of the request.
        return grpc.stream_stream_rpc_method_handler(_turn_away)

    def _admits(self, call: grpc.HandlerCallDetails) -> bool:
        return self._tokens.admit(str(dict(call.invocation_metadata).get("authorization", "")))


def _digest(token: str) -> bytes:
    """Digests are compared, so that the time taken tells nothing of the token's length either."""
    return hashlib.sha256(token.encode(errors="surrogateescape")).digest()


async def _turn_away(requests: object, context: Context) -> None:
    message = "the token is missing or wrong; send the metadata `authorization: Bearer TOKEN`"
    await refuse(context, grpc.StatusCode.UNAUTHENTICATED, message)
