"""What makes an upgrade safe, and what every pod is denied."""

import shutil
import tomllib

import pytest
import yaml

from baton.cli.main import baton
from baton.executor.executor import DRAIN_SECONDS
from tests.chart.helm import CHART, container, environment, pods, render, secret_files, selected
from tests.support import ROOT, needs_program

pytestmark = needs_program("helm")

NATS = ("StatefulSet", "baton-nats")


def test_the_chart_is_for_this_version_of_baton():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert container(pods(render())["executor"])["image"] == f"localhost/baton:{version}"


def test_the_tag_names_the_release_and_stays_text():
    executor = pods(render(image={"repository": "example.com:5000/baton", "tag": "1.10"}))["executor"]
    assert container(executor)["image"] == "example.com:5000/baton:1.10"
    assert environment(executor)["BATON_RELEASE"] == "1.10"


@pytest.mark.parametrize("role", ["executor", "gateway"])
def test_no_old_pod_stops_until_a_new_one_is_ready(role):
    deployment = render()["Deployment", f"baton-{role}"]["spec"]
    assert deployment["replicas"] == 2
    assert deployment["strategy"]["rollingUpdate"] == {"maxUnavailable": 0, "maxSurge": 1}
    probes = container(deployment["template"])
    assert probes["readinessProbe"]["httpGet"]["path"] == "/readyz"
    # One that is held back must stay up to say why.
    assert {probes[name]["httpGet"]["path"] for name in ("startupProbe", "livenessProbe")} == {"/healthz"}


@pytest.mark.parametrize("role", ["executor", "gateway", "controller"])
def test_a_role_takes_every_argument_and_variable_that_it_is_given(role):
    pod = pods(render())[role]
    options = [*baton.get_command(None, role).params, *baton.get_command(None, "ls").params]
    flags = {argument for argument in container(pod)["args"] if argument.startswith("--")}
    assert flags <= {flag for option in options for flag in option.opts}
    source = "".join(path.read_text() for path in (ROOT / "services/baton").rglob("*.py"))
    declared = {option.envvar for option in options}
    assert [name for name in environment(pod) if name not in declared and f'"{name}"' not in source] == []


@pytest.mark.parametrize(("values", "drain"), [({}, DRAIN_SECONDS), ({"drainSeconds": 300}, 300)])
def test_the_grace_period_follows_the_drain(values, drain):
    executor = pods(render(executor=values))["executor"]
    assert environment(executor)["BATON_DRAIN"] == f"{drain:g}s"
    assert executor["spec"]["terminationGracePeriodSeconds"] == drain + 10


def test_a_gateway_serves_on_while_it_leaves_the_service():
    gateway = pods(render(gateway={"preStopSeconds": 45}))["gateway"]
    assert container(gateway)["lifecycle"]["preStop"] == {"sleep": {"seconds": 45}}
    assert gateway["spec"]["terminationGracePeriodSeconds"] == 75


def test_an_upgrade_of_baton_and_its_chart_leaves_nats_running(tmp_path):
    newer = shutil.copytree(CHART, tmp_path / "baton")
    about = yaml.safe_load((newer / "Chart.yaml").read_text()) | {"version": "9.0.0", "appVersion": "9"}
    (newer / "Chart.yaml").write_text(yaml.safe_dump(about))
    before, after = render(), render(chart=newer, executor={"replicas": 4})
    assert after[NATS]["spec"] == before[NATS]["spec"]
    assert pods(after)["executor"] != pods(before)["executor"]


@pytest.mark.parametrize("values", [{"storage": {"size": "64Gi"}}, {"extraNames": ["nats.example.com"]}])
def test_nats_restarts_for_what_it_reads_only_at_its_start(values):
    assert pods(render(nats=values))["nats"] != pods(render())["nats"]


def test_every_pod_is_confined():
    found = pods(render())
    assert found.keys() == {"executor", "gateway", "controller", "nats", "test"}
    for name, pod in found.items():
        context = pod["spec"]["securityContext"]
        assert (context["runAsNonRoot"], context["runAsUser"]) == (True, 65532), name
        assert context["seccompProfile"] == {"type": "RuntimeDefault"}, name
        assert container(pod)["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }, name
        assert pod["spec"].get("automountServiceAccountToken", True) == (name == "controller")
        assert pod["spec"]["enableServiceLinks"] is False, name
        assert container(pod)["resources"]["requests"].keys() == {"cpu", "memory"}, name


def test_a_private_key_reaches_only_its_server_and_the_token_no_executor():
    found = pods(render())
    keys = {
        (name, secret)
        for name, pod in found.items()
        for secret, key in secret_files(pod).values()
        if "key" in key
    }
    assert keys == {("gateway", "my-tls"), ("nats", "my-nats-tls")}
    assert ("my-credentials", "admin-token") not in environment(found["executor"]).values()


def test_four_executors_can_be_upgraded_on_two_cores():
    objects = render(executor={"replicas": 4})
    millicores = 0
    for (kind, _), each in objects.items():
        if kind in ("Deployment", "StatefulSet"):
            request = container(each["spec"]["template"])["resources"]["requests"]["cpu"]
            millicores += int(request.removesuffix("m")) * (each["spec"]["replicas"] + (kind == "Deployment"))
    assert millicores <= 2000


@pytest.mark.parametrize("role", ["executor", "gateway", "nats"])
def test_pods_are_evicted_one_at_a_time_and_spread_where_they_can_be(role):
    objects = render()
    budget = objects["PodDisruptionBudget", f"baton-{role}"]["spec"]
    assert (budget["maxUnavailable"], selected(budget["selector"]["matchLabels"], objects)) == (1, {role})
    by_node, by_zone = pods(objects)[role]["spec"]["topologySpreadConstraints"]
    assert by_node["topologyKey"] == "kubernetes.io/hostname"
    assert selected(by_node["labelSelector"]["matchLabels"], objects) == {role}
    assert by_node["whenUnsatisfiable"] == by_zone["whenUnsatisfiable"] == "ScheduleAnyway"


def test_the_autoscaler_alone_sets_the_number_of_executors():
    key = "HorizontalPodAutoscaler", "baton-executor"
    assert key not in render()
    objects = render(executor={"autoscaling": {"enabled": True, "maxReplicas": 5}})
    autoscaler = objects[key]["spec"]
    target = autoscaler["scaleTargetRef"]
    assert "replicas" not in objects[target["kind"], target["name"]]["spec"]
    assert (autoscaler["minReplicas"], autoscaler["maxReplicas"]) == (2, 5)
    assert autoscaler["behavior"]["scaleDown"]["stabilizationWindowSeconds"] == 600


@pytest.mark.parametrize("role", ["executor", "gateway", "nats"])
def test_an_operators_settings_reach_the_pod_as_they_are(role):
    text = 'a: "b"\n---\n{{ .Values }} #'
    placing = {"nodeSelector": {"disk": "true"}, "tolerations": [{"key": "x"}], "priorityClassName": "high"}
    settings = placing | {"podAnnotations": {"note": text}, "extraEnv": [{"name": "NOTE", "value": text}]}
    pod = pods(render(imagePullSecrets=[{"name": "pull"}], **{role: settings}))[role]
    assert (placing | {"imagePullSecrets": [{"name": "pull"}]}).items() <= pod["spec"].items()
    assert pod["metadata"]["annotations"]["note"] == environment(pod)["NOTE"] == text


def test_another_release_shares_no_name_or_pod_and_the_longest_name_fits():
    ours, theirs = render(), render("x" * 53)
    assert not ours.keys() & theirs.keys()
    assert selected(ours["Service", "baton-gateway"]["spec"]["selector"], theirs) == set()
    limits = {"Service": 63, "StatefulSet": 52}
    assert [name for kind, name in theirs if len(name) > limits.get(kind, 253)] == []
