"""A real Prometheus, and the queries that Grafana would send it."""

import json
import math
import time
from contextlib import contextmanager, suppress
from string import Template
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from baton.cli.local.tether import spawn
from tests.monitoring.shipped import RULES_FILE
from tests.support import eventually, free_port

STEP_SECONDS = 2


class Prometheus:
    def __init__(self, folder):
        self._folder = folder
        self._address = f"127.0.0.1:{free_port()}"
        self._began = int(time.time())

    @contextmanager
    def running(self):
        self._configure([])
        command = [
            "prometheus",
            f"--config.file={self._folder / 'prometheus.yaml'}",
            f"--storage.tsdb.path={self._folder / 'data'}",
            f"--web.listen-address={self._address}",
            "--web.enable-lifecycle",
        ]
        with (self._folder / "prometheus.log").open("wb") as log, spawn(command, log) as process:
            try:
                eventually(self._is_ready)
                yield self
            finally:
                process.kill()

    def scrape(self, children):
        """As the fleet `ours`, and again as `theirs`: a query that mixes fleets counts twice."""
        targets = [{"targets": [each.http], "labels": {"instance": each.name}} for each in children]
        self._configure([{"job_name": job, "static_configs": targets} for job in ("ours", "theirs")])
        self._request("/-/reload", b"")

    def api(self, path, **parameters):
        return json.loads(self._request(f"/api/v1/{path}?{urlencode(parameters)}"))["data"]

    def value(self, query):
        return sum(float(each["value"][1]) for each in self.api("query", query=query)["result"])

    def expand(self, text, **variables):
        """With the values that Grafana gives to variables, for a range from the start until now."""
        known = {
            "namespace": ".*",
            "fleet": "ours",
            "release": ".*",
            "__interval": f"{STEP_SECONDS}s",
            "__rate_interval": "10s",
            "__range": f"{math.ceil(time.time() - self._began)}s",
        }
        return Template(text).substitute(known | variables)

    def draw(self, target, **variables):
        """Each series of a panel's query, as its legend and its values other than NaN."""
        query = self.expand(target["expr"], **variables)
        if target["instant"]:
            result = self.api("query", query=query)["result"]
        else:
            span = {"start": self._began, "end": time.time(), "step": STEP_SECONDS}
            result = self.api("query_range", query=query, **span)["result"]
        drawn = {}
        for series in result:
            legend = target["legendFormat"].replace("{{", "{").replace("}}", "}")
            legend = legend.format_map({"baton_release": ""} | series["metric"])  # none until it has joined
            assert legend not in drawn
            points = series.get("values") or [series["value"]]
            drawn[legend] = [float(value) for _, value in points if value != "NaN"]
        return drawn

    def _configure(self, jobs):
        every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        settings = {"global": every, "rule_files": [str(RULES_FILE)], "scrape_configs": jobs}
        (self._folder / "prometheus.yaml").write_text(json.dumps(settings))

    def _is_ready(self):
        with suppress(OSError, AssertionError):
            return self._request("/-/ready")

    def _request(self, path, body=None):
        try:
            with build_opener(ProxyHandler({})).open(f"http://{self._address}{path}", body, 30) as response:
                return response.read()
        except HTTPError as error:
            raise AssertionError(error.read().decode()) from None
