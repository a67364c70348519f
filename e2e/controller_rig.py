"""A real `baton controller` between a real cluster and a local fleet, with the chart's own permissions."""

import json
import secrets
import socket
import subprocess
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import urlopen

import yaml
from kubernetes import client, config
from prometheus_client.parser import text_string_to_metric_families

from baton.cli.local.children import Child
from baton.cli.local.ports import HOST, claimable
from tests.support import ROOT, eventually

CHART = ROOT / "charts/baton"


def kubectl(*arguments, input=None, check=True):
    done = subprocess.run(["kubectl", *arguments], input=input, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 or not check, done.stderr
    return done


def install_crd():
    kubectl("apply", "--server-side", "--force-conflicts", "-f", CHART / "crds")
    # `kubectl wait` fails if it looks before there is any condition.
    established = '-ojsonpath={.status.conditions[?(@.type=="Established")].status}'
    wait_for(lambda: kubectl("get", "crd", "programs.baton.dev", established, check=False).stdout == "True")


def wait_for(predicate):
    """`eventually`, but easy on the API server."""

    def slowly():
        return predicate() or time.sleep(0.1)

    return eventually(slowly, timeout=90)


class Relay:
    """Carries TCP to the API server, until it is told to fail."""

    def __init__(self, url):
        self.target = urlsplit(url)
        self.refusing = False
        self._listener = socket.create_server((HOST, 0))
        self.url = f"https://{HOST}:{self._listener.getsockname()[1]}"
        self._sockets, self._mute = [], set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.refusing = True
        while self._sockets:
            with self._sockets.pop() as connection, suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.refusing = False

    def silence(self):
        """The present connections stay open, and never carry another byte."""
        self._mute.update(self._sockets)

    def close(self):
        self._sockets.append(self._listener)
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                if self.refusing:
                    near.close()
                    continue
                far = socket.create_connection((self.target.hostname, self.target.port or 443))
                self._sockets += near, far
                for way in (near, far), (far, near):
                    way[1].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                if source not in self._mute:
                    target.sendall(data)
            if source not in self._mute:
                target.shutdown(socket.SHUT_WR)


class Namespace:
    """One of its own, holding the chart's service account and roles. Its methods act as the administrator."""

    def __init__(self):
        self.name = f"baton-controller-{secrets.token_hex(3)}"
        self.where = "baton.dev", "v1alpha1", self.name, "programs"
        self.api = client.CustomObjectsApi(config.new_client_from_config())
        self.core = client.CoreV1Api(self.api.api_client)
        self.rbac = self._render("rbac")
        (container,) = yaml.safe_load(self._render("deployment"))["spec"]["template"]["spec"]["containers"]
        variables = {each["name"]: each.get("value") for each in container["env"]}
        self.settings = {name: variables[name] for name in ("BATON_NAMESPACE", "BATON_EXECUTOR_SELECTOR")}

    def _render(self, template):
        command = ["helm", "template", "baton", CHART, "-n", self.name]
        return subprocess.check_output([*command, "-s", f"templates/controller/{template}.yaml"], text=True)

    def __enter__(self):
        install_crd()
        kubectl("create", "namespace", self.name)
        kubectl("apply", "-f-", input=self.rbac)
        return self

    def __exit__(self, *_):
        self.clear()
        kubectl("delete", "--ignore-not-found", "--wait=false", "-f-", input=self.rbac)
        kubectl("delete", "--ignore-not-found", "--wait=false", "namespace", self.name)

    def kubectl(self, *arguments, **options):
        return kubectl("-n", self.name, *arguments, **options)

    def kubeconfig(self, relay):
        """The service account's, through `relay`."""
        admin = json.loads(kubectl("config", "view", "--minify", "--flatten", "-ojson").stdout)
        cluster = {"tls-server-name": relay.target.hostname, **admin["clusters"][0]["cluster"]}
        token = self.kubectl("create", "token", "baton-controller").stdout.strip()
        return {
            "clusters": [{"name": "it", "cluster": cluster | {"server": relay.url}}],
            "users": [{"name": "it", "user": {"token": token}}],
            "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
            "current-context": "it",
        }

    def create(self, name, source, **spec):
        head = {"apiVersion": "baton.dev/v1alpha1", "kind": "Program", "metadata": {"name": name}}
        self.api.create_namespaced_custom_object(*self.where, head | {"spec": {"source": source, **spec}})

    def edit(self, name, **spec):
        self.patch(name, {"spec": spec})

    def patch(self, name, changes):
        merge = "application/merge-patch+json"
        self.api.patch_namespaced_custom_object(*self.where, name, changes, _content_type=merge)

    def delete(self, name):
        self.api.delete_namespaced_custom_object(*self.where, name)
        wait_for(lambda: name not in self.programs())

    def programs(self):
        found = self.api.list_namespaced_custom_object(*self.where)["items"]
        return {each["metadata"]["name"]: each for each in found}

    def clear(self):
        """With no help from a controller."""
        self.api.delete_collection_namespaced_custom_object(*self.where)
        for name in self.programs():
            with suppress(client.ApiException):
                self.patch(name, {"metadata": {"finalizers": None}})

    def expect(self, name, type, reason):
        """Wait until a condition has that reason, for the present spec."""

        def condition():
            resource = self.api.get_namespaced_custom_object(*self.where, name)
            wanted = type, reason, resource["metadata"]["generation"]
            for each in resource["status"].get("conditions", ()):
                if (each["type"], each["reason"], each["observedGeneration"]) == wanted:
                    return each
            return None

        return wait_for(condition)

    def events(self, name, reason):
        selector = f"involvedObject.name={name},reason={reason}"
        return self.core.list_namespaced_event(self.name, field_selector=selector).items


class Controller(Child):
    def __init__(self, namespace, fleet, timeout):
        name = f"controller-{secrets.token_hex(3)}"
        self.relay = Relay(namespace.api.api_client.configuration.host)
        kubeconfig = fleet.directory / f"{name}.kubeconfig"
        kubeconfig.write_text(json.dumps(namespace.kubeconfig(self.relay)))
        settings = {
            "KUBECONFIG": str(kubeconfig),
            "BATON_NATS": fleet.nats_url,
            "BATON_SERVER": fleet.gateway,
            "BATON_TOKEN": fleet.token,
            "BATON_API_TIMEOUT": timeout,
            "BATON_LOG_FORMAT": "json",
        }
        super().__init__(name, fleet.logs, claimable(0), namespace.settings | settings)

    def _arguments(self):
        return ["controller", "--http", f"{HOST}:{self.port}"]

    def wait_for_readiness(self, ready):
        """`check_start` would stop one that is unready over a minute after its start."""
        wait_for(lambda: self._is_ready() == ready)

    def _is_ready(self):
        with suppress(OSError):
            return bool(self._read("readyz"))
        return False

    def _read(self, path):
        with urlopen(f"http://{HOST}:{self.port}/{path}", timeout=30) as response:
            return response.read().decode()

    def count(self, name, **labels):
        return sum(
            sample.value
            for family in text_string_to_metric_families(self._read("metrics"))
            for sample in family.samples
            if sample.name == f"baton_controller_{name}" and labels.items() <= sample.labels.items()
        )

    def log(self):
        return [json.loads(line)["message"] for line in self.log_path.read_text().splitlines()]
