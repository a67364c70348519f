"""The two sorts of cluster, which differ in how commands and images reach them."""

import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, Self

import yaml

from baton.cli.errors import BadInput, Failure
from baton.cli.local.nats_binary import ensure_nats_server
from e2e.commands import ROOT, TIMEOUT, run, say


class Cluster(Protocol):
    entry: tuple[str, ...]  # goes before each command that speaks to it
    repository: str  # of Baton's images
    values: Path  # what the chart needs there

    def build(self, image: str, *arguments: str | Path) -> None: ...

    def deliver(self, image: str) -> None: ...


class NamedCluster:
    """The one that KUBECONFIG names. It pulls from a registry."""

    def __init__(self, registry: str, builder: str) -> None:
        self.entry: tuple[str, ...] = ()
        self.repository = f"{registry}/baton"
        self.values = ROOT / "e2e/registry-values.yaml"
        self._builder = shlex.split(builder)

    def build(self, image: str, *arguments: str | Path) -> None:
        run(*self._builder, "build", "--tag", image, *arguments)

    def deliver(self, image: str) -> None:
        run(*self._builder, "push", image)


class LocalCluster:
    """One that a script makes. It has one node, and can neither pull images nor provision volumes."""

    def __init__(self, script: Path) -> None:
        self._script = str(script.absolute())
        self.entry: tuple[str, ...] = (self._script, "exec")
        self.repository = "localhost/baton"
        self.values = ROOT / "e2e/local-values.yaml"

    def build(self, image: str, *arguments: str | Path) -> None:
        run(self._script, "build", image, *arguments)

    def deliver(self, image: str) -> None:
        run(self._script, "load-image", image)

    @contextmanager
    def running(self) -> Iterator[Self]:
        if self._is_up():
            raise BadInput(f"A cluster is running, which this would remove. Run `{self._script} down` first.")
        say("installing and starting the cluster")
        run(self._script, "install")
        try:
            run(self._script, "up")
            run(*self.entry, "kubectl", "apply", "--filename", ROOT / "e2e/volumes.yaml")
            self._provide_nats()
            run(*self.entry, "kubectl", "wait", "--for=condition=Complete", "jobs", "--all", "-A", TIMEOUT)
            yield self
        finally:
            say("removing the cluster")
            run(self._script, "down")

    def _is_up(self) -> bool:
        try:
            run(*self.entry, "true")
        except Failure:
            return False
        return True

    def _provide_nats(self) -> None:
        image = "{repository}:{tag}".format(**yaml.safe_load(self.values.read_text())["nats"]["image"])
        say(f"building {image}")
        with tempfile.TemporaryDirectory() as context:
            shutil.copy(ensure_nats_server(), context)
            self.build(image, "--file", ROOT / "e2e/nats.Containerfile", context)
        self.deliver(image)
