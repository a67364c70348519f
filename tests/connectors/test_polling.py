"""Producers that executors poll, in a real fleet and against a real server."""

import socket
import subprocess
import sys
import time
from itertools import pairwise

import pytest

from baton.sdk.errors import InvalidInputError
from tests.fleet.user import metrics
from tests.support import baton, eventually


def failing_sources(fleet):
    samples = (sample for executor in fleet.executors for sample in metrics(executor))
    return sum(each.value for each in samples if each.name == "baton_failing_sources")


def test_an_executor_loads_no_connector_until_it_needs_one():
    script = "import sys, baton.cli.executor; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if name.startswith(("paho", "baton.executor.sources."))] == []
    assert "baton.executor.sources" in loaded


def test_one_request_ticks_every_node_of_a_url_and_carries_its_secrets(user, site):
    user.set_secret("weather", "a&b c")
    url = site.page("/now", lambda n: (200, f'{{"now": {{"t": {n}.5, "sky": "clear"}}}}'))
    source = {"type": "poll", "url": url + "?key={secret.weather}", "every": "100ms"}
    source["headers"] = {"Authorization": "Bearer {secret.weather}"}
    nodes = {"t": source | {"field": "now.t"}, "sky": source | {"field": "now.sky", "of": "text"}}
    user.submit(
        {"name": "weather", "nodes": nodes | {"out": {"type": "output", "x": {"t": "$t", "sky": "$sky"}}}}
    )
    assert user.values("weather", 3)[:3] == [{"t": n + 0.5, "sky": "clear"} for n in (1, 2, 3)]
    request = site.asked["/now"][0]
    assert (request.path, request.headers["Authorization"]) == ("/now?key=a%26b%20c", "Bearer a&b c")


def test_failures_are_counted_and_shown_and_make_the_value_stale(fleet, user, site):
    answer = [200, "21.5"]
    source = {"type": "poll", "url": site.page("/flaky", lambda _: answer), "every": "100ms", "max_age": "1s"}
    nodes = {"it": source, "news": {"type": "changed", "x": "$it.stale"}}
    user.submit(
        {"name": "flaky", "nodes": nodes | {"out": {"type": "output", "x": "$it.stale", "when": "$news"}}}
    )
    eventually(lambda: user.values("flaky")[-1:] == [False])
    answer[0] = 503
    eventually(lambda: user.values("flaky")[-1] and user.failure("flaky"))
    shown = baton("status", "flaky", env={"BATON_SERVER": fleet.gateway, "BATON_TOKEN": fleet.token}).stdout
    assert "failures; failing since 20" in shown
    assert "HTTP 503 Service Unavailable" in shown
    assert [list(source.nodes) for each in user.client.list() for source in each.sources] == [["it"]]
    eventually(lambda: failing_sources(fleet) == 1)
    answer[0] = 200
    eventually(lambda: failing_sources(fleet) == 0)
    eventually(lambda: not user.values("flaky")[-1] and not user.failure("flaky"))
    assert user.client.get("flaky").sources[0].failures > 1


def test_each_failure_names_its_cause_and_holds_up_no_other_program(user, site, forbidden_url, request):
    elsewhere = ("Location", forbidden_url)
    forbidden = "its host is a loopback address, which BATON_EGRESS_ALLOW does not name"
    request.addfinalizer((deaf := socket.socket()).close)
    deaf.bind(("127.0.0.1", 0))
    hanging = site.page("/hang", lambda _: site.closing.wait() and (200, "1"))
    cases = {
        "no answer within 0.2s": {"url": hanging, "timeout": "200ms"},
        "the answer has over 3 bytes": {"url": site.page("/long", lambda _: (200, "1234")), "max_bytes": 3},
        "connection refused": {"url": f"http://127.0.0.1:{deaf.getsockname()[1]}"},
        f"it was redirected, and {forbidden}": {"url": site.page("/moved", lambda _: (302, "", elsewhere))},
    }
    user.echo("stuck", type="poll", url=hanging, every="1h", timeout="1h")
    for number, settings in enumerate(cases.values()):
        user.echo(f"case-{number}", type="poll", every="1h", **settings)
    user.echo("sound", type="poll", url=site.page("/sound", lambda n: (200, f"{n}\n")), every="100ms")
    assert [eventually(lambda n=n: user.failure(f"case-{n}")) for n in range(len(cases))] == list(cases)
    assert user.values("sound", 3)[:3] == [1, 2, 3]


def test_a_private_address_is_refused_at_the_submit_and_when_a_secret_comes_to_name_it(
    user, site, forbidden_url
):
    user.set_secret("where", site.page("/fine", lambda _: (200, "1")))
    user.echo("moving", type="poll", url="{secret.where}", every="100ms")
    user.set_secret("where", forbidden_url)
    assert "BATON_EGRESS_ALLOW" in eventually(lambda: user.failure("moving"))
    with pytest.raises(InvalidInputError, match="BATON_EGRESS_ALLOW"):
        user.echo("inner", type="poll", url=forbidden_url, every="1h")


def test_a_server_that_asks_for_a_break_gets_it(user, site):
    url = site.page("/busy", lambda _: (429, "", ("Retry-After", "60")))
    user.echo("eager", type="poll", url=url, every="100ms")
    eventually(lambda: user.failure("eager"))
    (slot,) = [each.slot for each in user.arrivals("eager")]
    assert 60e6 <= slot.end - slot.start < 90e6
    assert (slot.end - slot.start) % 100_000 == 0


def test_the_producers_of_a_package_tick_or_fail_and_hold_up_nobody(user, site):
    user.set_secret("gauge", "hunter\\2")
    causes = {
        "hang": "an earlier fetch has still not returned",
        "fail": "PermissionError: '{secret.gauge}' is wrong",
        "exit": "SystemExit: 3",
    }
    for does in *causes, "work":
        user.echo(does, type="blocking_gauge", does=does, token="{secret.gauge}", every="100ms", timeout="1s")
    user.echo("cancels", type="waiting_gauge", url="none", every="100ms")
    user.echo("waits", type="waiting_gauge", url=site.page("/gauge", lambda n: (200, str(n))), every="100ms")
    for name, cause in (causes | {"cancels": "CancelledError"}).items():
        eventually(lambda name=name, cause=cause: user.failure(name) == cause)
    assert (user.values("work", 3)[:3], user.values("waits", 3)[:3]) == ([8, 8, 8], [2, 4, 6])


def test_no_slot_ticks_twice_and_none_is_fetched_again_through_an_edit_a_release_and_a_kill(
    fleet, user, site
):
    hourly = {"type": "poll", "url": site.page("/hourly", lambda n: (200, str(n))), "every": "1h"}
    user.echo("hourly", **hourly)
    user.echo("quick", type="poll", url=site.page("/quick", lambda n: (200, str(n))), every="100ms")
    assert user.values("hourly", 1) == [1]
    user.echo("hourly", **hourly, window=2)
    fleet.rollout("v2")
    user.values("quick", len(site.asked["/quick"]) // 2 + 2)
    (victim,), _ = list(fleet.executors), fleet.add_executor("v2")
    victim.process.kill()
    fleet.stop_executor(victim)
    killed = time.time_ns() // 1000
    eventually(lambda: user.client.get("quick").time.ToMicroseconds() > killed + 300_000)

    ticks, firsts = user.values("quick"), {}
    for arrival in user.arrivals("quick"):
        firsts.setdefault(arrival.slot, int(arrival.payload))
    assert ticks == list(firsts.values())[: len(ticks)]
    assert all(one.end <= next.start for one, next in pairwise(firsts))
    assert (user.values("hourly"), len(site.asked["/hourly"])) == ([1], 1)
