"""A wrong value is refused, by name, before anything is installed."""

import functools

import pytest

from tests.chart.helm import RefusedError, render
from tests.support import needs_program

pytestmark = needs_program("helm")

WRONG = {
    "image.tag": 1.10,
    "image.repository": "baton:v2",
    "image.pullPolicy": "Sometimes",
    "logFormat": "xml",
    "egressAllow": ["mqtt://broker:1883"],
    "existingSecrets.credentials": "a, key: b",
    "executor.replicas": -1,
    "executor.drainSeconds": "20s",
    "executor.maxSurge": "0%",
    "executor.resources.requests.memory": "1 GB",
    "executor.autoscaling.targetCpu": "2000m",
    "gateway.preStopSeconds": 0,
    "gateway.extraNames": ["https://example.com"],
    "gateway.ingest.enabled": "yes",
    "networkPolicy.executorEgress.rules": [{}],
    "gateway.service.type": "Ingress",
    "controller.enabled": "no",
    "nats.extraNames": ["192.0.2.300"],
    "nats.image.tag": "",
    "nats.storage.size": "32Gi\ndebug: true",
    "externalNats.url": "nats://user:password@example.com",
    "networkPolicy.natsFrom": [{}],
    "monitoring.podMonitor.interval": "often",
}


def refusal(settings, release="baton"):
    values = {}
    for path, value in settings.items():
        *parents, last = path.split(".")
        functools.reduce(lambda level, key: level.setdefault(key, {}), parents, values)[last] = value
    with pytest.raises(RefusedError) as refused:
        render(release, **values)
    return str(refused.value)


def test_each_wrong_value_is_named():
    message = refusal(WRONG).replace("/", ".")
    assert [path for path in WRONG if path not in message] == []


def test_a_misspelt_key_is_refused_at_every_level():
    levels = {".".join(path.split(".")[:depth]) for path in WRONG for depth in range(path.count(".") + 1)}
    levels.remove("executor.resources.requests")  # a cluster may have resources of its own
    typos = {level: f"typo{number}x" for number, level in enumerate(sorted(levels))}
    message = refusal({f"{level}.{typo}".lstrip("."): 1 for level, typo in typos.items()})
    assert [level for level, typo in typos.items() if typo not in message] == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"nats.enabled": False}, "externalNats.url must name your NATS"),
        ({"externalNats.url": "nats://mine"}, "set nats.enabled=false"),
        (
            {
                "nats.enabled": False,
                "externalNats": {"url": "nats://mine", "passwordSecret": "a", "credsSecret": "b"},
            },
            "not both",
        ),
        ({"executor.autoscaling.minReplicas": 9}, "minReplicas is above maxReplicas"),
    ],
)
def test_values_that_contradict_each_other(settings, cause):
    assert cause in refusal(settings)


@pytest.mark.parametrize("release", ["1st", "baton.prod"])
def test_a_release_name_that_no_service_can_have(release):
    assert "must start with a letter and hold no dot" in refusal({}, release)
