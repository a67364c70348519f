"""Ticks over HTTP, at a real gateway."""

import asyncio
import gzip
import json
import shutil
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection

import grpc
import pytest

from baton.gateway import ingest, outages
from baton.gateway.auth import Tokens
from baton.gateway.service import Service
from baton.protocol import subjects
from baton.store import Store
from tests.gateway.fleet import TOKEN, Fleet
from tests.support import baton, free_port
from tests.support.certificates import certificate

LINES = {"Content-Type": "application/x-ndjson"}


def ask(connection, token, subject, body, headers=None, method="POST"):
    with closing(connection):
        headers = {"Authorization": f"Bearer {token}"} | (headers or {})
        connection.request(method, f"/v1/feeds/{subject}", body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)


@pytest.fixture
def post(fleet):
    port = fleet.gateway_child.ingest_port
    return lambda *request, **how: ask(HTTPConnection("127.0.0.1", port), fleet.token, *request, **how)


def stored(user, subject):
    async def read(store):
        return [entry.data async for entry in store.feed.span.each(0, subjects.feed("default", subject))]

    return user.in_store(read)


def test_one_value_or_many_reach_a_program_in_order(user, post):
    user.echo("echo", type="feed", subject="küche.t")
    subject = "k%C3%BCche.t"
    assert post(subject, b"1") == (200, {"stored": 1, "repeated": False})
    assert post(subject, b'\xef\xbb\xbf[2, {"value": 3},\r\n "4"]\r\n')[1]["stored"] == 3
    assert post(subject, b'5\r\n\r\n{"value": 6}\r\n', LINES)[1]["stored"] == 2
    assert post(subject, b"[]")[1]["stored"] == 0
    assert (
        post(subject, gzip.compress(str([*range(7, 1007)]).encode()), {"Content-Encoding": "gzip"})[0] == 200
    )
    assert user.values("echo", 1006) == [*range(1, 1007)]


@pytest.mark.parametrize("values", [[1], [1, 2, 3]], ids=len)
def test_a_key_makes_a_retry_safe_even_when_tries_race(fleet, user, post, values):
    subject, key = f"once.{len(values)}", {"Idempotency-Key": "k1"}
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: post(subject, json.dumps(values), key), range(8)))
    assert sorted((status, answer["repeated"]) for status, answer in answers) == [(200, False)] + 7 * [
        (200, True)
    ]
    for other in "[7]", "[7, 8]":
        assert post(subject, other, key)[0] == 422
    assert stored(user, subject) == [str(each).encode() for each in values]
    assert post(f"{subject}.b", "7", key) == (200, {"stored": 1, "repeated": False})


def test_a_key_is_remembered_through_a_crash_of_nats(fleet, user, post):
    request = "crash", "[1, 2]", {"Idempotency-Key": "k"}
    assert not post(*request)[1]["repeated"]
    fleet.nats.process.kill()
    fleet.nats.process.wait()
    fleet.nats.start()
    assert post(*request)[1]["repeated"]


REFUSED = {
    "token is missing or wrong": (401, "bad", "1", {"Authorization": "Bearer \xe9"}),
    "the body is empty": (400, "bad", " "),
    "the body: 'ON' is not JSON": (400, "bad", "ON"),
    "the body: 'NaN' is not JSON": (400, "bad", "NaN"),
    "send `Content-Type: application/x-ndjson`": (400, "bad", "1\n2"),
    "line 3: '{' is not JSON": (400, "bad", "1\n\n{", LINES),
    "not a JSON list": (400, "bad", "[1, 2,]"),
    "in UTF-16": (400, "bad", "1".encode("utf-16")),
    "item 2: the message is nested": (400, "bad", "[1, " + "[" * 300 + "]" * 301),
    "Content-Encoding": (400, "bad", "[1, 2, 3]", {"Content-Encoding": "gzip"}),
    "an Idempotency-Key has": (400, "bad", "1", {"Idempotency-Key": "k" * 256}),
    "at most 1,000 values": (413, "bad", str([0] * 1001)),
    "item 2 has 1,000,002 bytes": (413, "bad", json.dumps([1, "x" * 1_000_000])),
    "a body has at most": (413, "bad", gzip.compress(b" " * 2**23), {"Content-Encoding": "gzip"}),
    "POST to /v1/feeds/SUBJECT": (404, "bad/more", "1"),
}


def test_a_bad_request_is_told_its_cause_and_stores_nothing(user, post):
    for cause, (status, *request) in REFUSED.items():
        answer = post(*request)
        assert (answer[0], cause in answer[1]["error"]) == (status, True), answer
    assert post("bad", None, method="GET")[0] == 405
    for subject in "bad.*", "bad.%3E", "bad%20inbox", "bad%0D%0APUB", "bad..x", ".bad", "x" * 256:
        assert "names no subject" in post(subject, "1")[1]["error"]
    assert stored(user, "bad") == stored(user, "bad.>") == []


async def test_a_body_that_never_ends_and_a_lost_nats_are_answered(fleet, monkeypatch):
    monkeypatch.setattr(ingest, "_BODY_SECONDS", 0.1)
    monkeypatch.setattr(outages, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(Service, "misfit", None)  # this process lacks the fleet's package of nodes
    store = await Store.open(fleet.nats_url, "test")
    server = ingest.Ingest(store, Service(store), Tokens(TOKEN))
    await store.close()
    port = await server.listen("127.0.0.1", 0, None)

    def post(headers):
        return asyncio.to_thread(ask, HTTPConnection("127.0.0.1", port), TOKEN, "x", "1", headers)

    try:
        assert await post({"Content-Length": "2"}) == (408, {"error": "the body did not arrive within 0.1 s"})
        monkeypatch.setattr(ingest, "_BODY_SECONDS", 30)
        for headers, advice in ({}, "a retry is safe"), ({"Idempotency-Key": "k"}, "send it again"):
            status, answer = await post(headers)
            assert (status, answer["error"].endswith(advice)) == (503, True), answer
    finally:
        await server.stop()


def test_tls_with_a_renewed_certificate_and_a_token_that_can_only_send(fleet, tmp_path):
    first, second, port = certificate(tmp_path / "1"), certificate(tmp_path / "2"), free_port()
    with ExitStack() as cleanup:
        trust = grpc.ssl_channel_credentials(first.chain.read_bytes())
        flags = "--ingest", f"127.0.0.1:{port}", "--tls-cert", first.chain, "--tls-key", first.key
        gateway = Fleet(fleet.nats_url, tmp_path, cleanup).gateway(
            *flags, credentials=trust, env={"BATON_INGEST_TOKEN": "sensor"}
        )
        as_sensor = {"BATON_SERVER": gateway.address, "BATON_TOKEN": "sensor", "BATON_CA": str(first.chain)}
        assert "token" in baton("ls", env=as_sensor).stderr

        def status(pair, token):
            context = ssl.create_default_context(cafile=pair.chain)
            return ask(HTTPSConnection("127.0.0.1", port, context=context), token, "x", "1")[0]

        assert [status(first, token) for token in ("sensor", TOKEN, "")] == [200, 200, 401]
        for new, old in zip(second, first, strict=True):
            shutil.copy(new, old)
        assert status(second, "sensor") == 200


def test_it_is_not_served_in_clear_text_beyond_loopback(fleet):
    flags = "--nats", fleet.nats_url, "--listen", "127.0.0.1:0", "--ingest", "0.0.0.0:0"
    refused = baton("gateway", *flags, env={"BATON_ADMIN_TOKEN": TOKEN})
    assert (refused.returncode, "tokens would arrive in clear text" in refused.stderr) == (2, True)
