"""What a gateway counts."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Final

import grpc
from prometheus_client import Counter, Gauge, Histogram

from baton.gateway.refusals import Context

WATCHES: Final = Gauge("baton_gateway_watches", "Watches that are open.")
INGESTS: Final = Counter("baton_gateway_ingest_requests", "HTTP requests that were answered.", ["status"])

_METHODS: Final = set[str]()
_CALLS: Final = Counter("baton_gateway_calls", "Calls that have ended.", ["method", "code"])
_SECONDS: Final = Histogram(
    "baton_gateway_call_seconds",
    "How long calls took, but for watches.",
    ["method"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60),
)

# A rate misses the first call of a series that starts with it.
for _status in (200, 503):
    INGESTS.labels(_status)


def expect_calls(methods: Iterable[str]) -> None:
    for method in methods:
        _METHODS.add(method)
        for code in (grpc.StatusCode.OK, grpc.StatusCode.UNAVAILABLE):
            _CALLS.labels(method, code.name)


def count_call(method: str, code: grpc.StatusCode) -> None:
    """A caller can name any method, and must not add a series with each."""
    _CALLS.labels(method if method in _METHODS else "other", code.name).inc()


@contextmanager
def measured(method: str, context: Context) -> Iterator[None]:
    began, code = time.perf_counter(), grpc.StatusCode.UNKNOWN
    try:
        yield
        code = grpc.StatusCode.OK
    except asyncio.CancelledError:
        code = grpc.StatusCode.CANCELLED
        raise
    finally:
        count_call(method, context.code() or code)
        if method != "Watch":
            _SECONDS.labels(method).observe(time.perf_counter() - began)
