"""Real gateways and executors, as processes, and a few programs to give them."""

import json
import subprocess

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from baton.sdk.client import Client
from tests.support import BATON, baton_environment, eventually, free_port

TOKEN = "a-token-for-tests"
AUTHORISED = (("authorization", f"Bearer {TOKEN}"),)


def echo(name="echo", subject="x", factor=1, **keys):
    """A program file that emits each tick times `factor`."""
    nodes = {
        "x": {"type": "feed", "subject": subject},
        "scaled": {"type": "mul", "a": "$x", "b": factor},
        "out": {"type": "output", "x": "$scaled"},
    }
    return program(name, nodes, **keys)


def program(name, nodes, **keys):
    return f"{name}.json", json.dumps({"name": name, "nodes": nodes} | keys).encode()


def numbers(values):
    return [str(value).encode() for value in values]


def values(outputs):
    return [json.loads(output.json)["value"] for output in outputs]


class Gateway:
    def __init__(self, fleet, port, flags, credentials, **how):
        self.port = port
        self.address = f"127.0.0.1:{port}"
        self.process, self.log = fleet.spawn("gateway", "--listen", self.address, *flags, **how)
        options = [("grpc.enable_http_proxy", 0), ("grpc.initial_reconnect_backoff_ms", 100)]
        options += [("grpc.max_reconnect_backoff_ms", 100), ("grpc.use_local_subchannel_pool", 1)]
        if credentials:
            self.channel = grpc.secure_channel(self.address, credentials, options)
        else:
            self.channel = grpc.insecure_channel(self.address, options)

    def health(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            status = health_pb2_grpc.HealthStub(self.channel).Check(health_pb2.HealthCheckRequest(), 5).status
        except grpc.RpcError:
            return None
        return health_pb2.HealthCheckResponse.ServingStatus.Name(status)


class Fleet:
    def __init__(self, nats_url, directory, cleanup):
        self.nats_url = nats_url
        self.logs = []
        self._directory, self._cleanup = directory, cleanup

    def spawn(self, command, *flags, code=None, nats_url=None, env=None):
        """`code` is the folder of an altered release, and `env` adds to the environment."""
        variant = {"PYTHONPATH": str(code)} if code else {}
        log = self._directory / f"{command}-{len(self.logs)}.log"
        self.logs.append(log)
        with log.open("wb") as file:
            process = subprocess.Popen(
                [*BATON, command, "--nats", nats_url or self.nats_url, *map(str, flags)],
                env=baton_environment(BATON_ADMIN_TOKEN=TOKEN, **variant, **(env or {})),
                stdout=file,
                stderr=file,
            )
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)
        return process, log

    def executor(self, *flags, **how):
        return self.spawn("executor", *flags, **how)[0]

    def gateway(self, *flags, port=None, credentials=None, **how):
        gateway = Gateway(self, port or free_port(), flags, credentials, **how)
        self._cleanup.enter_context(gateway.channel)
        eventually(lambda: gateway.health() == "SERVING")
        return gateway

    def client(self, gateway):
        return self._cleanup.enter_context(Client(gateway.address, TOKEN))
