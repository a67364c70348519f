"""The programs in the manual, and the example, do what is said of them."""

import re

import pytest

from baton.runtime.instance import Instance
from tests.language.support import at, drain, report, tick, values
from tests.support import ROOT

BLOCKS = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / "regions.md").read_text(), re.DOTALL)
PROGRAMS = {text.split()[1]: text for text in BLOCKS}
PROGRAMS["slow-host"] = (ROOT / "examples" / "slow-host.yaml").read_text()


def started(name):
    found = report(PROGRAMS[name])
    assert (found.faults, found.warnings) == ([], [])
    instance = Instance(found.programs[0])
    instance.start(at(0))
    return instance


@pytest.mark.parametrize(
    ("name", "ticks", "wanted"),
    [
        ("phases", [{"l1": 2.0, "l2": 20.0, "l3": 2.0}], [{"phases": [1], "levels": ["warn"]}]),
        ("shares", [{"solar": 1.0, "grid": 3.0}, {"solar": 3.0, "grid": 1.0}], [[0.25, 0.75], [0.5, 0.5]]),
        ("payoff", [{"balance": 10_000.0}, {"balance": 0.0}], [22, 0]),
        ("growth", [{"daily": 0.5}, {"daily": -0.5}], [1.5, 0.75]),
        (
            "efficiency",
            [{"made": 1.0, "used": 0.0}],
            [{"level": "warn", "cause": "division by zero", "errors": 1}],
        ),
    ],
)
def test_the_manual(name, ticks, wanted):
    instance = started(name)
    for each in ticks:
        tick(instance, 1, **each)
    instance.advance(at(600))
    assert values(instance) == wanted


def test_slow_host():
    instance = started("slow-host")
    tick(instance, 0, ms=9999.0)
    tick(instance, 0, host="no-time")
    assert instance.table()["hosts/ms"] == {}
    tick(instance, 0, ms=9999.0)
    assert [error.node for error in instance.errors] == ["hosts"]
    instance.errors.clear()
    for second in range(0, 1800, 10):
        for host in ("web-1", "web-2", "web-3", *(["old"] if second < 200 else [])):
            tick(instance, second, host=host, ms=200.0 if host == "web-2" and 300 <= second < 900 else 40.0)
    notices = [(second, *notice.values()) for second, _, told in drain(instance) for notice in told]
    assert notices == [
        (460, "web-2", "warn", "web-2 takes 200 ms, and most hosts 40 ms"),
        (950, "web-2", "ok", "web-2 takes 40 ms, and most hosts 40 ms"),
    ]
    assert (instance.errors, instance.table()["notices/key"]["value"].keys()) == (
        [],
        {"web-1", "web-2", "web-3"},
    )
