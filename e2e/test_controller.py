"""The controller against the cluster that KUBECONFIG names. It touches no real node, and needs no image."""

import json
import secrets
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from baton.cli.demo.slip import SLIP
from baton.cli.local.children import HeldBack
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.variants import make_variant
from baton.sdk.client import Client
from baton.v1 import baton_pb2 as pb
from e2e.controller_rig import Controller, Namespace, install_crd, kubectl, wait_for

pytestmark = pytest.mark.timeout(300)

HEAD = "apiVersion: baton.dev/v1alpha1\nkind: Program\nmetadata: {name: %s}\nspec:\n"


def source(name, n=3):
    return f"""\
name: {name}
nodes:
  x: {{type: feed, subject: {name}}}
  mean: {{type: ema, x: $x, n: {n}}}
  out: {{type: output, x: $mean}}
"""


@pytest.fixture(scope="module")
def namespace():
    with Namespace() as namespace:
        yield namespace


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with LocalFleet(tmp_path_factory.mktemp("fleet"), 1, sync_always=False, release="v1") as fleet:
        yield fleet


@pytest.fixture(scope="module")
def gateway(fleet):
    with Client(fleet.gateway, fleet.token) as client:
        yield client


@contextmanager
def running(namespace, fleet, timeout="30s"):
    controller = Controller(namespace, fleet, timeout)
    controller.start()
    try:
        yield controller
    finally:
        status = controller.stop()
        controller.relay.close()
        print(*controller.log()[-40:], sep="\n")
    assert status == 0
    assert fleet.token not in controller.log_path.read_text()


@pytest.fixture(scope="class")
def controller(namespace, fleet):
    with running(namespace, fleet, timeout="2s") as controller:
        yield controller
    namespace.clear()


def names(gateway):
    return {each.name for each in gateway.list()}


def identity(gateway, name):
    program = gateway.get(name)
    return program.uid, program.revision


def see_rounds(controller, namespace, name):
    """Return once a whole round has begun and ended."""
    enough = controller.count("rounds_total") + 2

    def nudged():
        namespace.patch(name, {"metadata": {"annotations": {"nudge": secrets.token_hex(4)}}})
        return controller.count("rounds_total") >= enough

    wait_for(nudged)


@pytest.mark.usefixtures("controller")
class TestPrograms:
    def test_a_file_is_run_exactly_as_it_is_written(self, namespace, gateway):
        text = source("exact") + "  y: {type: constant, value: {on: no, n: 1.0, id: 9007199254740993}}\n"
        manifest = HEAD % "exact" + "  source: |\n" + textwrap.indent(text, "    ")
        namespace.kubectl("apply", "-f-", input=manifest)
        namespace.kubectl("wait", "--for=condition=Ready", "--timeout=90s", "program/exact")
        assert gateway.submit([("by-hand", text.encode())]).changes[0].outcome == pb.OUTCOME_UNCHANGED
        assert "warning" in namespace.expect("exact", "Accepted", "Submitted")["message"]
        head, row = namespace.kubectl("get", "programs", "exact").stdout.splitlines()
        assert head.split()[:5] == ["NAME", "READY", "REASON", "STATE", "REVISION"]
        assert row.split()[:6] == ["exact", "True", "Running", "Running", "1", "False"]
        namespace.delete("exact")
        assert "exact" not in names(gateway)

    def test_a_program_as_yaml_is_refused_with_the_cause(self, namespace):
        manifest = HEAD % "bare" + textwrap.indent(source("bare"), "  ")
        assert (
            "the key n becomes false" in namespace.kubectl("apply", "-f-", input=manifest, check=False).stderr
        )

    def test_an_invalid_edit_leaves_the_program_running(self, namespace, gateway):
        namespace.create("edited", source("edited"))
        namespace.create("stray", source("edited", 9))
        namespace.create("broken", source("broken").replace("ema", "emma"))
        namespace.expect("edited", "Ready", "Running")
        assert namespace.expect("stray", "Accepted", "Invalid")["message"].startswith("spec.source:1:7: ")
        assert "did you mean 'ema'" in namespace.expect("broken", "Accepted", "Invalid")["message"]
        uid, _ = identity(gateway, "edited")
        namespace.edit("edited", source=source("edited").replace("$x", "$nothing"))
        assert namespace.expect("edited", "Accepted", "Invalid")["message"].startswith("spec.source:4:")
        assert identity(gateway, "edited") == (uid, 1)
        namespace.edit("edited", source=source("edited", 5))
        namespace.expect("edited", "Ready", "Running")
        assert identity(gateway, "edited") == (uid, 2)

    def test_pausing(self, namespace, gateway, controller):
        namespace.create("resting", source("resting"), paused=True)
        assert namespace.expect("resting", "Ready", "Paused")["status"] == "True"
        assert gateway.get("resting").state == pb.STATE_PAUSED
        namespace.edit("resting", paused=None)
        namespace.expect("resting", "Ready", "Running")
        gateway.pause("resting")
        see_rounds(controller, namespace, "resting")
        namespace.expect("resting", "Paused", "ByHand")
        assert gateway.get("resting").state == pb.STATE_PAUSED

    def test_an_edit_mends_a_halted_program(self, namespace, gateway, controller):
        text = source("halting").replace("ema, x: $x, n: 3", "expr, expr: 1 / x") + "on_error: pause\n"
        namespace.create("halting", text)
        namespace.expect("halting", "Ready", "Running")
        gateway.push("halting", [b"0"])
        see_rounds(controller, namespace, "halting")
        assert "zero" in namespace.expect("halting", "Halted", "Failed")["message"]
        namespace.edit("halting", source=text.replace("1 / x", "1 + x"))
        namespace.expect("halting", "Ready", "Running")
        assert json.loads(next(gateway.watch("halting", after=0)).json)["value"] == 1

    def test_a_program_submitted_by_hand_is_left_alone_until_adopted(self, namespace, gateway):
        uid = gateway.submit([("by-hand", source("taken").encode())]).changes[0].uid
        namespace.create("taken", source("taken"))
        namespace.expect("taken", "Accepted", "NameTaken")
        namespace.delete("taken")
        assert identity(gateway, "taken") == (uid, 1)
        namespace.create("taken", source("taken", 4), adopt=True, deletionPolicy="Keep")
        namespace.expect("taken", "Ready", "Running")
        namespace.delete("taken")
        assert identity(gateway, "taken") == (uid, 2)

    def test_drift_is_undone(self, namespace, gateway, controller):
        namespace.create("drifting", source("drifting"))
        namespace.expect("drifting", "Ready", "Running")
        gateway.submit([("by-hand", source("drifting", 7).encode())])
        see_rounds(controller, namespace, "drifting")
        wait_for(lambda: gateway.get("drifting").revision == 3)
        assert json.loads(gateway.get("drifting").details.definition_json)["nodes"]["mean"]["n"] == 3
        gateway.remove("drifting")
        see_rounds(controller, namespace, "drifting")
        wait_for(lambda: "drifting" in names(gateway))
        wait_for(lambda: namespace.events("drifting", "Restored"))


class TestOutages:
    def test_an_expired_watch_is_listed_again(self, namespace, gateway, controller):
        for name in "kept", "dropped":
            namespace.create(name, source(name))
        for name in "kept", "dropped":
            namespace.expect(name, "Ready", "Running")
        kept, lists = identity(gateway, "kept"), controller.count("lists_total", resource="programs")
        controller.relay.cut()
        controller.wait_for_readiness(False)
        namespace.create("missed", source("missed"))
        namespace.kubectl("delete", "--wait=false", "program/dropped")
        # A change of the CRD makes the server forget the history of its resources.
        for short in ["rig"], None:
            patch = json.dumps({"spec": {"names": {"shortNames": short}}})
            kubectl("patch", "crd", "programs.baton.dev", "--type=merge", "-p", patch)
        assert identity(gateway, "kept") == kept
        controller.relay.mend()
        namespace.expect("missed", "Ready", "Running")
        wait_for(lambda: "dropped" not in namespace.programs())
        assert "dropped" not in names(gateway)
        assert identity(gateway, "kept") == kept
        assert controller.count("lists_total", resource="programs") > lists
        assert any("listing again" in line and " 410 " in line for line in controller.log())
        assert controller.count("lists_total", resource="pods") == 1  # that watch went on where it was

    def test_a_dead_connection_is_given_up(self, namespace, controller):
        controller.wait_for_readiness(True)
        controller.relay.silence()
        namespace.create("unheard", source("unheard"))
        namespace.expect("unheard", "Ready", "Running")
        assert wait_for(lambda: any("no answer in time" in line for line in controller.log()))

    @pytest.mark.parametrize("code", ["429", "500"])
    def test_refusals_are_waited_out(self, namespace, controller, code):
        several = [f"patient-{code}-{n}" for n in range(8)]  # with no seats, one request at a time may pass
        obstacle = {"429": NO_SEATS, "500": ABSENT_WEBHOOK}[code].replace("NAMESPACE", namespace.name)
        for name in several:
            namespace.create(name, source(name))

        def refused():
            resources = map(namespace.programs().get, several)
            if all(
                each["status"]["observedGeneration"] == each["metadata"]["generation"] for each in resources
            ):
                for name in several:
                    namespace.edit(name, source=f"{source(name)}# {secrets.token_hex(4)}")
            return controller.count("api_requests_total", code=code)

        kubectl("apply", "-f-", input=obstacle)
        try:
            wait_for(refused)
        finally:
            kubectl("delete", "-f-", input=obstacle)
        for name in several:
            namespace.expect(name, "Ready", "Running")


NO_SEATS = """
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: NAMESPACE}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 0, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: NAMESPACE}
spec:
  priorityLevelConfiguration: {name: NAMESPACE}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: baton-controller, namespace: NAMESPACE}}]
      resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: [NAMESPACE]}]
"""
ABSENT_WEBHOOK = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: NAMESPACE}
webhooks:
  - name: absent.baton.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: absent, namespace: NAMESPACE}}
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}
    rules: [{apiGroups: [baton.dev], apiVersions: ["*"], operations: [UPDATE], resources: [programs/status]}]
"""


@pytest.fixture
def start_executor(namespace, fleet, monkeypatch):
    """Each has a pod of its name, on a node of its own that no kubelet serves."""
    labels = dict(each.split("=") for each in namespace.settings["BATON_EXECUTOR_SELECTOR"].split(","))
    pods = []

    def start(name, release="v1", code=None):
        node = f"{namespace.name}-{name}"
        spec = {
            "nodeName": node,
            "containers": [{"name": "executor", "image": "none"}],
            "tolerations": [{"operator": "Exists"}],
            "terminationGracePeriodSeconds": 0,
        }
        namespace.core.create_node({"metadata": {"name": node}})
        pods.append(name)
        namespace.core.create_namespaced_pod(
            namespace.name, {"metadata": {"name": name, "labels": labels}, "spec": spec}
        )
        monkeypatch.setenv("BATON_HOST", name)
        with suppress(HeldBack):
            fleet.add_executor(release, code)
        return fleet.executors[-1]

    yield start
    namespace.kubectl("delete", "pods", *pods)
    kubectl("delete", "nodes", *(f"{namespace.name}-{name}" for name in pods))


def test_cordons_and_events(namespace, fleet, gateway, start_executor, tmp_path):
    def shares():
        return [len(each.lanes) for each in gateway.fleet_status().executors]

    def counted(pod, reason):
        return [each.count for each in namespace.events(pod, reason)]

    gateway.submit([("by-hand", source(f"moving-{n}").encode()) for n in range(6)])
    gateway.push("moving-0", [b"1", b"5", b"2"])
    lanes = gateway.fleet_status().lanes
    fleet.stop_executors()
    start_executor("one")
    wait_for(lambda: shares() == [lanes])
    with running(namespace, fleet) as first, running(namespace, fleet):  # together, they count nothing twice
        two = start_executor("two")
        kubectl("cordon", f"{namespace.name}-one")
        wait_for(lambda: shares() == [0, lanes])
        wait_for(lambda: first.count("cordoned_executors") == 1)
        wait_for(lambda: counted("two", "HandedOver") == [lanes])
        two.process.kill()
        fleet.stop_executor(two)
        wait_for(lambda: shares() == [lanes])  # a cordoned executor is better than none
        wait_for(lambda: counted("one", "FailedOver") == [lanes])
        assert "two (release v1)" in namespace.events("one", "FailedOver")[0].message
        red = start_executor("red", "v2", make_variant(tmp_path, SLIP))
        (event,) = wait_for(lambda: namespace.events("red", "RehearsalFailed"))
    (found,) = gateway.fleet_status().executors[-1].rehearsal.differences[:1]
    assert event.type == "Warning"
    for part in "v2", found.program, found.node, found.stored, found.computed:
        assert part in event.message
    with running(namespace, fleet) as later:
        wait_for(lambda: later.count("api_requests_total", method="GET") > 6)  # 3 lists and 3 watches
        kubectl("uncordon", f"{namespace.name}-one")
        wait_for(lambda: "executors on cordoned nodes: none" in later.log())
        assert not any(later.count("api_requests_total", method=each) for each in ("POST", "PATCH"))
    assert counted("red", "RehearsalFailed") == [1]
    assert (counted("two", "HandedOver"), counted("one", "FailedOver")) == ([lanes], [lanes])
    fleet.stop_executor(red)


def test_many_resources_cost_nothing_at_rest_or_after_a_restart(namespace, fleet, gateway):
    def untouched_versions():
        resources = namespace.programs()
        return [resources[name]["metadata"]["resourceVersion"] for name in (*many[2:], "many-bad")]

    many = [f"many-{n}" for n in range(120)]  # more than a page
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: namespace.create(name, source(name)), many))
    namespace.create("many-bad", source("many-bad", 0))
    with running(namespace, fleet) as one, running(namespace, fleet):
        wait_for(lambda: one.count("programs", ready="True") == len(many))
        namespace.expect("many-bad", "Accepted", "Invalid")
    # As if the controller had died between a submission and its status.
    namespace.kubectl("patch", "program/many-0", "--subresource=status", "--type=merge", '-p{"status": null}')
    before = untouched_versions()
    with running(namespace, fleet) as restarted:
        namespace.expect("many-0", "Ready", "Running")
        see_rounds(restarted, namespace, "many-1")
        assert untouched_versions() == before
        assert {each.revision for each in gateway.list() if each.name in many} == {1}
        namespace.api.delete_collection_namespaced_custom_object(*namespace.where)
        wait_for(lambda: not names(gateway) & {*many})
        wait_for(lambda: not namespace.programs())


def test_deleting_the_crd_removes_no_program(namespace, fleet, gateway):
    if json.loads(kubectl("get", "programs", "--all-namespaces", "-ojson").stdout)["items"]:
        pytest.skip("the cluster has Programs of its own")
    namespace.create("survivor", source("survivor"))
    with running(namespace, fleet) as controller:
        namespace.expect("survivor", "Ready", "Running")
        before = identity(gateway, "survivor")
        try:
            kubectl("delete", "crd", "programs.baton.dev")
            wait_for(lambda: controller.count("api_requests_total", code="404"))
        finally:
            install_crd()
        namespace.create("survivor", source("survivor"), adopt=True)
        namespace.expect("survivor", "Ready", "Running")
    assert identity(gateway, "survivor") == before
