"""Renders the chart, and finds things in the result."""

import functools
import json
import subprocess

import yaml

from tests.support import ROOT

CHART = ROOT / "charts" / "baton"
OWN_SECRETS = {"credentials": "my-credentials", "gatewayTls": "my-tls", "natsTls": "my-nats-tls"}


class RefusedError(Exception):
    pass


def render(release="baton", chart=CHART, **values):
    """The objects by kind and name. The Secrets are the operator's unless given, as keys are slow to make."""
    text = _template(release, chart, json.dumps({"existingSecrets": OWN_SECRETS} | values))
    objects = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(named) == len(objects)
    return named


@functools.cache
def _template(release, chart, values):
    command = ["helm", "template", release, chart, "--namespace", "prod", "--values", "-"]
    result = subprocess.run(command, input=values, capture_output=True, text=True)
    if result.returncode:
        raise RefusedError(result.stderr)
    return result.stdout


def pods(objects):
    """Each pod or template of pods, by its component."""
    found = [each for (kind, _), each in objects.items() if kind == "Pod"]
    found += [each["spec"]["template"] for each in objects.values() if "template" in each.get("spec", {})]
    return {pod["metadata"]["labels"]["app.kubernetes.io/component"]: pod for pod in found}


def container(pod):
    (only,) = pod["spec"]["containers"]
    return only


def environment(pod):
    """Each variable's value, or its (Secret, key), or its field of the pod."""
    found = {}
    for variable in container(pod)["env"]:
        assert variable["name"] not in found
        match variable:
            case {"value": value} | {"valueFrom": {"fieldRef": {"fieldPath": value}}}:
                found[variable["name"]] = value
            case {"valueFrom": {"secretKeyRef": secret}}:
                found[variable["name"]] = secret["name"], secret["key"]
    return found


def secret_files(pod):
    """Each mounted (Secret, key) by its path. A Secret that is mounted whole is taken to be a TLS one."""
    volumes, found = {volume["name"]: volume for volume in pod["spec"]["volumes"]}, {}
    for mount in container(pod)["volumeMounts"]:
        match volumes.get(mount["name"]):
            case {"secret": {"secretName": name}}:
                files = {key: (name, key) for key in ("ca.crt", "tls.crt", "tls.key")}
            case {"projected": {"sources": sources}}:
                secrets = [source["secret"] for source in sources]
                files = {item["path"]: (s["name"], item["key"]) for s in secrets for item in s["items"]}
            case _:
                files = {}
        found |= {f"{mount['mountPath']}/{path}": source for path, source in files.items()}
    return found


def selected(selector, objects):
    """The components whose pods have all of these labels."""
    return {
        name for name, pod in pods(objects).items() if selector.items() <= pod["metadata"]["labels"].items()
    }
