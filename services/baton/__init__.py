"""Dataflow programs that keep running, tick for tick, through every release."""

import importlib

TYPE_CHECKING = False  # even `typing` takes longer to import than all of this
if TYPE_CHECKING:
    from baton.cli.connecting import connect as connect
    from baton.cli.connecting import connect_async as connect_async
    from baton.nodes.custom.decorators import node as node
    from baton.nodes.custom.decorators import producer as producer
    from baton.sdk.async_client import AsyncClient as AsyncClient
    from baton.sdk.client import Client as Client
    from baton.sdk.data_file import DataFile as DataFile
    from baton.sdk.graphs.builder import Patch as Patch
    from baton.sdk.graphs.builder import patch as patch
    from baton.sdk.graphs.calls import Calls as Calls
    from baton.sdk.graphs.calls import fn as fn
    from baton.sdk.graphs.graph import Graph as Graph
    from baton.sdk.graphs.origins import GraphError as GraphError
    from baton.sdk.graphs.wires import Wire as Wire
    from baton.sdk.outputs import Output as Output
else:
    # Each is imported as it is first used, so that an executor loads neither polars nor grpc.
    _HOMES = {
        "AsyncClient": "sdk.async_client",
        "Calls": "sdk.graphs.calls",
        "Client": "sdk.client",
        "DataFile": "sdk.data_file",
        "Graph": "sdk.graphs.graph",
        "GraphError": "sdk.graphs.origins",
        "Output": "sdk.outputs",
        "Patch": "sdk.graphs.builder",
        "Wire": "sdk.graphs.wires",
        "connect": "cli.connecting",
        "connect_async": "cli.connecting",
        "fn": "sdk.graphs.calls",
        "node": "nodes.custom.decorators",
        "patch": "sdk.graphs.builder",
        "producer": "nodes.custom.decorators",
    }
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
