"""Regions on real processes."""

from baton.graph.times import format_time
from baton.runtime.instance import Instance
from tests.fleet.conftest import fleet, user  # noqa: F401
from tests.language.support import at, report, tick, values
from tests.support import ROOT


def test_instances_and_their_timers_move_in_a_release(fleet, user):  # noqa: F811
    text = (ROOT / "examples" / "slow-host.yaml").read_text() + "clock: data\n"
    requests = [
        (second, {"host": host, "ms": 200.0 if host == "b" and 200 <= second < 600 else 40.0})
        for second in range(0, 800, 20)
        for host in "abc"
    ]
    alone = Instance(report(text).programs[0])
    for second, body in requests:
        tick(alone, second, **body)
    wanted = values(alone)
    assert [notice["level"] for (notice,) in wanted] == ["warn", "ok"]

    def send(since, until):
        user.send(
            "requests", *(body | {"time": format_time(at(s))} for s, body in requests if since <= s < until)
        )

    user.client.submit([("slow-host.yaml", text.encode())])
    send(0, 340)  # the alert is waiting out its two minutes
    fleet.rollout("new")
    send(340, 800)
    assert user.values("slow-host", 2) == wanted
