"""The Helm release, in a namespace of its own."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import click

from baton.cli.errors import Failure
from e2e.clusters import Cluster
from e2e.commands import ROOT, TIMEOUT, run, say

RELEASE = "baton"
_LOG_LINES = 60

Resource = dict[str, Any]


class Pod(NamedTuple):
    name: str
    uid: str
    component: str
    tag: str
    ready: bool
    restarts: int


class Installation:
    def __init__(self, cluster: Cluster, values: Sequence[Path]) -> None:
        self.namespace = f"baton-e2e-{secrets.token_hex(3)}"
        self.kubectl_command = (*cluster.entry, "kubectl", f"--namespace={self.namespace}")
        self._cluster, self._values = cluster, (cluster.values, *values)

    def kubectl(self, *arguments: str | Path, given: str = "") -> str:
        return run(*self.kubectl_command, *arguments, given=given)

    def helm(self, *arguments: str | Path) -> str:
        return run(*self._cluster.entry, "helm", f"--namespace={self.namespace}", *arguments)

    def get(self, *what: str) -> Any:
        return json.loads(self.kubectl("get", *what, "--output=json"))

    def create(self, resource: Resource) -> None:
        self.kubectl("create", "--filename=-", given=json.dumps(resource))

    def deploy(self, tag: str, executors: int = 2) -> None:
        """Install or upgrade, and wait for nothing."""
        self.helm(
            *("upgrade", "--install", RELEASE, ROOT / "charts/baton"),
            *(f"--values={path.absolute()}" for path in self._values),
            f"--set-string=image.repository={self._cluster.repository},image.tag={tag}",
            f"--set=executor.replicas={executors}",
        )

    def pods(self, *components: str) -> list[Pod]:
        """Also those that are stopping."""
        selector = f"--selector=app.kubernetes.io/component in ({','.join(components)})"
        return sorted(map(_pod, self.get("pods", selector)["items"]))

    def wait_for_rollouts(self) -> None:
        self.kubectl("rollout", "status", "deployments,statefulsets", TIMEOUT)

    def wait_until_gone(self, pods: Iterable[Pod]) -> None:
        if names := [f"pod/{pod.name}" for pod in pods]:
            self.kubectl("wait", "--for=delete", *names, TIMEOUT)

    @contextmanager
    def in_namespace(self) -> Iterator[None]:
        self.kubectl("create", "namespace", self.namespace)
        try:
            yield
        finally:
            say(f"removing the namespace {self.namespace}")
            self._remove()

    def _remove(self) -> None:
        with suppress(Failure):  # as before the install, when there is no such resource
            self.kubectl("delete", "programs", "--all", TIMEOUT)  # first, as only the controller lets them go
        try:  # some of the release lies outside the namespace
            self.helm("uninstall", RELEASE, "--ignore-not-found")
        finally:
            self.kubectl("delete", "namespace", self.namespace, TIMEOUT)

    def show_evidence(self) -> None:
        """As much as can still be had."""

        def show(*command: str) -> str:
            click.echo(f"\n$ kubectl {' '.join(command)}", err=True)
            try:
                answer = self.kubectl(*command, "--request-timeout=20s")
            except Failure as failure:
                failure.show()
                return ""
            click.echo(answer, err=True, nl=False)
            return answer

        table = show("get", "pods", "--output=wide")
        show("get", "events", "--sort-by=.metadata.creationTimestamp")
        for name, _, _, restarts, *_ in map(str.split, table.splitlines()[1:]):
            show("logs", name, f"--tail={_LOG_LINES}")
            if restarts != "0":
                show("logs", name, f"--tail={_LOG_LINES}", "--previous")


def _pod(pod: Resource) -> Pod:
    about, containers = pod["metadata"], pod["status"].get("containerStatuses", [])
    return Pod(
        name=about["name"],
        uid=about["uid"],
        component=about["labels"]["app.kubernetes.io/component"],
        tag=pod["spec"]["containers"][0]["image"].rpartition(":")[2],
        ready=any(each["ready"] for each in containers) and "deletionTimestamp" not in about,
        restarts=sum(each["restartCount"] for each in containers),
    )
