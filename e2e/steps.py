"""What is done to the fleet under load. Each step raises Failure unless it really happens."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from baton.cli.errors import Failure
from baton.cli.fleet_standing import Plain
from e2e import client_pod
from e2e.commands import TIMEOUT, say, wait_until
from e2e.images import Tags
from e2e.installation import RELEASE, Installation, Pod
from e2e.verdict import ROLLBACK, STEADY, UPGRADE

_ROLES = ("executor", "gateway", "controller")
_STALL_SECONDS = 10  # longer than Kubernetes would take to go on from a ready pod


def _require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


class Steps:
    """Each public method starts and ends with two executors of the first image."""

    def __init__(self, site: Installation, client: client_pod.ClientPod, tags: Tags, steady: float) -> None:
        self._site, self._client, self._tags, self._steady_seconds = site, client, tags, steady

    def steady(self) -> None:
        with self._step(STEADY):
            time.sleep(self._steady_seconds)

    def upgrade(self) -> None:
        site, tags = self._site, self._tags
        with self._step(UPGRADE), self._sparing_nats_and_secrets():
            builds = self._builds()
            site.deploy(tags.second)
            self._settle(tags.second)
            _require(builds.isdisjoint(self._builds()), "The second image is the same build as the first.")
        with self._step(ROLLBACK), self._sparing_nats_and_secrets():
            site.helm("rollback", RELEASE)
            self._settle(tags.first)

    def scale(self) -> None:
        for executors in (4, 2):
            with self._step(f"scale to {executors}"):
                self._site.deploy(self._tags.first, executors)
                self._settle(self._tags.first, executors)

    def delete(self) -> None:
        with self._step("delete an executor"):
            self._site.kubectl("delete", "pod", self._site.pods("executor")[0].name, TIMEOUT)
            self._settle(self._tags.first)

    def nats(self) -> None:
        for pod in self._site.pods("nats"):
            with self._step(f"restart {pod.name}"):
                self._restart(pod)
                self._settle(self._tags.first)

    def stall(self) -> None:
        site, tags = self._site, self._tags
        serving = site.pods("executor")
        with self._step("a different release"):
            site.deploy(tags.different)
            wait_until("the release is held back", lambda: self._executors("held_back"))
            wait_until("an Event tells that the release is held back", self._is_warned_of)
            wait_until("`baton rollout status` shows a held-back release", self._is_shown_as_held_back)
            time.sleep(_STALL_SECONDS)
            ready = [pod for pod in site.pods("executor") if pod.ready]
            _require(ready == serving, f"The ready executors are {ready}, and should still be {serving}.")
            held = wait_until("the release is still held back", lambda: self._executors("held_back"))
            _require(not any(each["lanes"] for each in held), "The release was let through.")
        with self._step("its rollback"):
            site.helm("rollback", RELEASE)
            self._settle(tags.first)
            _require(site.pods("executor") == serving, "The rollback replaced executors that were serving.")

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        say(name)
        self._client.ask("begin", name)
        yield
        self._client.ask("catch up")
        crashed = [pod.name for pod in self._site.pods(*_ROLES, "nats") if pod.restarts]
        _require(not crashed, f"Kubernetes had to restart {', '.join(crashed)}.")

    @contextmanager
    def _sparing_nats_and_secrets(self) -> Iterator[None]:
        def secrets() -> dict[str, object]:
            found = self._site.get("secrets", f"--selector=app.kubernetes.io/instance={RELEASE}")["items"]
            return {each["metadata"]["name"]: each["data"] for each in found}

        servers, before = self._site.pods("nats"), secrets()
        yield
        _require(self._site.pods("nats") == servers, "NATS was restarted.")
        _require(before and secrets() == before, "The Secrets have changed.")

    def _settle(self, tag: str, executors: int = 2) -> None:
        """Wait until only pods of that image are left, and so many executors each have lanes."""
        site = self._site
        site.wait_for_rollouts()
        site.wait_until_gone(pod for pod in site.pods(*_ROLES) if pod.tag != tag)

        def is_settled() -> bool:
            standing = self._client.ask("standing")
            return (
                standing["settled"]
                and standing["releases"] == {tag: executors}
                and all(each["lanes"] for each in standing["executors"])
                and [pod.ready for pod in site.pods("executor")] == [True] * executors
            )

        wait_until(f"{executors} executors of {tag} have lanes, and no other is left", is_settled)

    def _restart(self, server: Pod) -> None:
        self._site.kubectl("delete", "pod", server.name, TIMEOUT)
        for state in ("create", "condition=Ready"):  # given both at once, kubectl 1.34 heeds only the last
            self._site.kubectl("wait", f"--for={state}", f"pod/{server.name}", TIMEOUT)

    def _executors(self, state: str) -> list[Plain]:
        return [each for each in self._client.ask("standing")["executors"] if each["state"] == state]

    def _builds(self) -> set[str]:
        return {each["build"] for each in self._executors("up")}

    def _is_shown_as_held_back(self) -> bool:
        command = ("baton", "rollout", "status")
        with suppress(Failure):  # the gateways are being replaced meanwhile
            return "is held back" in self._site.kubectl("exec", client_pod.NAME, "--", *command)
        return False

    def _is_warned_of(self) -> bool:
        warnings = self._site.get("events", "--field-selector=type=Warning,reason=RehearsalFailed")["items"]
        return any(self._tags.different in each["message"] for each in warnings)


STEPS: dict[str, Callable[[Steps], None]] = {
    each.__name__: each
    for each in (Steps.steady, Steps.upgrade, Steps.scale, Steps.delete, Steps.nats, Steps.stall)
}
