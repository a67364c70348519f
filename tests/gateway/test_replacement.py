"""Gateways come and go behind one address, and a client does not notice."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from baton.protocol import subjects
from baton.sdk.client import Client
from baton.sdk.errors import UnavailableError, UnreachableError
from baton.v1 import baton_pb2 as pb
from baton.v1.baton_pb2_grpc import BatonServiceStub
from tests.gateway.balancer import Balancer
from tests.gateway.fleet import AUTHORISED, TOKEN, echo, numbers, values
from tests.support import eventually
from tests.support.proxy import Proxy


def test_no_call_fails_and_no_output_is_missed_as_gateways_are_stopped_and_killed(fleet, executor, client):
    first, second, third = (fleet.gateway() for _ in range(3))
    client.submit([echo()])
    done, rounds = threading.Event(), []

    def use():
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            client.push("x", numbers([number]))
            assert values([next(outputs)]) == [number]
            assert user.submit([echo("other")]).changes[0].outcome == pb.OUTCOME_CREATED
            assert user.get("other").revision == 1
            assert user.remove("other").outcome == pb.OUTCOME_REMOVED
            rounds.append(number)

    def some_rounds():
        enough = len(rounds) + 3
        eventually(lambda: using.done() or len(rounds) > enough)

    with Balancer(first) as service, Client(service.address, TOKEN) as user, ThreadPoolExecutor() as pool:
        outputs = user.watch("echo")
        using = pool.submit(use)
        try:
            for heir, end in ((second, first.process.terminate), (third, second.process.kill)):
                some_rounds()
                leaving, service.target = service.target, heir
                end()
                leaving.process.wait()
            some_rounds()
        finally:
            done.set()
        using.result()
    assert first.process.returncode == 0


def test_calls_move_to_a_new_connection_while_a_watch_stays_on_its_old_one(executor, gateway, client):
    client.submit([echo()])
    direct = [("grpc.enable_http_proxy", 0)]
    with Balancer(gateway) as service, grpc.insecure_channel(service.address, direct) as channel:
        stub = BatonServiceStub(channel)  # it tries nothing again
        watch = stub.Watch(pb.WatchRequest(name="echo"), metadata=AUTHORISED)
        next(watch)
        for number in itertools.takewhile(lambda _: len(service.connections) < 3, itertools.count()):
            stub.Push(pb.PushRequest(subject="x", messages=numbers([number])), metadata=AUTHORISED)
            assert values(next(watch).outputs) == [number]


@pytest.fixture
def lose_answers(fleet, gateway, nats_url):
    """Kills the gateway once each call has made its write, and gives the calls' futures."""

    def lose(prefix, calls, meanwhile=lambda: None):
        held = proxy.withhold(lambda frame: frame.to_server and frame.subject.startswith(prefix))
        results = [pool.submit(call, user) for call in calls]
        eventually(lambda: len({each.payload for each in held.frames}) == len(calls))
        meanwhile()
        service.target = gateway
        doomed.process.kill()
        return results

    with Proxy(nats_url) as proxy, ThreadPoolExecutor(8) as pool:
        doomed = fleet.gateway(nats_url=proxy.url)
        with Balancer(doomed) as service, Client(service.address, TOKEN) as user:
            user.list()
            yield lose


def test_a_change_whose_answer_is_lost_says_what_it_did(client, lose_answers):
    client.submit(map(echo, ["same", "edited", "paused", "resumed", "removed", "reborn", "held"]))

    def overtake():
        client.submit([echo("reborn")])
        client.pause("held")

    calls = [
        lambda user: user.submit([echo("created"), echo("same")]).changes,
        lambda user: user.submit([echo("edited", factor=2)]).changes,
        lambda user: [user.pause("paused")],
        lambda user: [user.resume("resumed")],
        lambda user: [user.remove("removed")],
        lambda user: user.remove("reborn"),
        lambda user: user.resume("held"),
    ]
    *results, late_removal, late_resume = lose_answers(subjects.COMMANDS, calls, overtake)
    assert [(each.name, each.outcome, each.revision) for result in results for each in result.result()] == [
        ("created", pb.OUTCOME_CREATED, 1),
        ("same", pb.OUTCOME_UNCHANGED, 1),
        ("edited", pb.OUTCOME_EDITED, 2),
        ("paused", pb.OUTCOME_PAUSED, 1),
        ("resumed", pb.OUTCOME_RESUMED, 1),
        ("removed", pb.OUTCOME_REMOVED, 1),
    ]
    for late in (late_removal, late_resume):
        with pytest.raises(UnavailableError, match="changed meanwhile"):
            late.result()
    assert client.get("held").pause_requested
    assert client.get("reborn").revision == 1


async def test_a_push_whose_answer_is_lost_is_not_sent_again(lose_answers, store):
    (push,) = lose_answers(subjects.feed("default", "x"), [lambda user: user.push("x", [b"1"])])
    assert isinstance(push.exception(), UnreachableError)
    assert await store.feed.last_position() == 0


def test_a_malformed_position_of_an_earlier_try_is_refused(gateway):
    pause = BatonServiceStub(gateway.channel).Pause
    for since in ("", "-1", "x", "9" * 30):
        call = pause.future(pb.PauseRequest(name="echo"), metadata=(*AUTHORISED, ("baton-since", since)))
        assert (call.code(), "baton-since" in call.details()) == (grpc.StatusCode.INVALID_ARGUMENT, True)
