"""The gRPC services that a gateway serves beside `BatonService` and `DeliveryService`."""

import importlib
from collections.abc import Callable
from typing import Final

import grpc
from google.protobuf.descriptor_pool import Default

from baton.gateway.comparison_service import ComparisonService
from baton.gateway.explain_service import ExplainService
from baton.gateway.history_service import HistoryService
from baton.gateway.metrics import expect_calls
from baton.gateway.previews import EditService
from baton.gateway.revisions import RevisionService
from baton.gateway.service import Service
from baton.store import Store

SERVICES: Final[list[Callable[[Store, Service], object]]] = [
    EditService,
    RevisionService,
    ExplainService,
    HistoryService,
    ComparisonService,
]


def serve(servicer: object, server: grpc.aio.Server) -> str:
    """Adds a subclass of a generated servicer to the server, and gives its service's full name."""
    generated = next(each for each in type(servicer).__mro__ if each.__module__.endswith("_pb2_grpc"))
    add = getattr(importlib.import_module(generated.__module__), f"add_{generated.__name__}_to_server")
    add(servicer, server)
    name = f"baton.v1.{generated.__name__.removesuffix('Servicer')}"
    expect_calls(Default().FindServiceByName(name).methods_by_name)
    return name
