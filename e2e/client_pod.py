"""Runs `e2e.client` in a pod of the first image, and speaks to it through `kubectl exec`."""

import base64
import io
import json
import os
import select
import signal
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import PIPE, Popen
from typing import Any

from baton.cli.errors import Failure
from e2e.commands import PATIENCE_SECONDS, ROOT, TIMEOUT
from e2e.installation import RELEASE, Installation, Resource
from loadtest.reference import Load

NAME = "e2e-client"


class ClientPod:
    def __init__(self, process: Popen[bytes]) -> None:
        self._process = process

    def ask(self, *request: str, patience: int = PATIENCE_SECONDS) -> Any:
        requests, answers = self._process.stdin, self._process.stdout
        assert requests
        assert answers
        with suppress(BrokenPipeError):
            requests.write(json.dumps(request).encode() + b"\n")
        if not select.select([answers], [], [], patience)[0]:
            raise Failure(f"The client could not {' '.join(request)} in {patience} s.")
        if not (answer := answers.readline()):
            raise Failure("The client has ended.")
        return json.loads(answer)


@contextmanager
def client_pod(site: Installation, load: Load) -> Iterator[ClientPod]:
    site.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}, "binaryData": _code()})
    site.create(_pod(site.get(f"deployment/{RELEASE}-gateway")["spec"]["template"]["spec"]))
    site.kubectl("wait", "--for=condition=Ready", f"pod/{NAME}", TIMEOUT)
    client = ("python3", "-m", "e2e.client", str(load.programs), str(load.feeds))
    command = (*site.kubectl_command, "exec", "--stdin", NAME, "--", *client)
    # A WebSocket breaks for good if a starved kubectl is late with one ping.
    env = os.environ | {"KUBECTL_REMOTE_COMMAND_WEBSOCKETS": "false"}
    with Popen(command, env=env, bufsize=0, stdin=PIPE, stdout=PIPE, process_group=0) as process:
        try:
            yield ClientPod(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # a cluster's script may stand before kubectl


def _code() -> dict[str, str]:
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (*ROOT.glob("e2e/**/*.py"), *ROOT.glob("loadtest/**/*.py")):
            archive.write(path, path.relative_to(ROOT))
    return {"code.zip": base64.b64encode(packed.getvalue()).decode()}


def _pod(gateway: Resource) -> Resource:
    """A gateway's pod has the settings for calling both NATS and the gateways, so this takes them over."""
    (container,) = gateway["containers"]
    password = {"secretKeyRef": {"name": f"{RELEASE}-credentials", "key": "nats-client-password"}}
    client = {
        **{key: container[key] for key in ("image", "imagePullPolicy", "securityContext")},
        "name": "client",
        "command": ["sleep", "infinity"],
        "env": [
            *container["env"],
            {"name": "BATON_NATS_CLIENT_PASSWORD", "valueFrom": password},
            {"name": "PYTHONPATH", "value": "/code/code.zip"},
        ],
        "volumeMounts": [*container["volumeMounts"], {"name": "code", "mountPath": "/code"}],
        "resources": {"requests": {"cpu": "100m", "memory": "1Gi"}},
    }
    spec = gateway | {
        "containers": [client],
        "volumes": [*gateway["volumes"], {"name": "code", "configMap": {"name": NAME}}],
        "topologySpreadConstraints": [],
        "terminationGracePeriodSeconds": 1,
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": NAME}, "spec": spec}
