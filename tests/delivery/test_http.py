"""Requests to servers that the tests start on loopback. Only 127.0.0.1 is allowed."""

import itertools
import ssl

import pytest
from yarl import URL

from baton.delivery.egress import Egress
from baton.delivery.http import Answer, Http, HttpError, Request, keeps_origin
from tests.delivery.receiver import Receiver
from tests.support import free_port
from tests.support.certificates import certificate

NAMES = {"good.test": ["127.0.0.2", "127.0.0.1"], "bad.test": ["127.0.0.2"], "none.test": []}
TOKEN = "s3cr3t"


@pytest.fixture(scope="module")
def forbidden(receiver):
    with Receiver("127.0.0.2", receiver.port) as forbidden:
        yield forbidden
    assert not forbidden.heard


@pytest.fixture
async def post(forbidden):
    async def lookup(host):
        return NAMES[host]

    async def post(url, headers=None, **rest):
        return await http.fetch(Request("POST", url, headers or {}, b"body", **rest), 20, 1000)

    http = Http(Egress("127.0.0.1", lookup))
    yield post
    await http.close()


async def test_it_connects_to_the_address_that_was_checked_and_to_no_proxy(
    post, receiver, forbidden, monkeypatch
):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, forbidden.url)
    monkeypatch.setenv("no_proxy", "")
    assert (await post(f"http://good.test:{receiver.port}/named/a%2Fb?c=%26")).status == 200
    (heard,) = receiver.heard["named"]
    assert (heard.headers["Host"], heard.target) == (f"good.test:{receiver.port}", "/named/a%2Fb?c=%26")


@pytest.mark.parametrize("host", ["bad.test", "127.0.0.2", "127.2", "0x7f000002", "[::ffff:127.0.0.2]"])
@pytest.mark.parametrize("status", [None, 302, 307])
async def test_the_rule_holds_after_resolution_and_redirects(post, receiver, host, status):
    url = f"http://{host}:{receiver.port}/"
    receiver.answers["moved"] = status, {"Location": url}
    with pytest.raises(
        HttpError, match=f"^{'it was redirected, and ' if status else ''}its host is a loopback"
    ):
        await post(f"{receiver.url}/moved" if status else url)


async def test_credentials_follow_a_redirect_only_within_their_origin(post, receiver):
    receiver.answers["first"] = 301, {"Location": "/second", "Set-Cookie": "a=b"}
    receiver.answers["second"] = 308, {"Location": f"http://good.test:{receiver.port}/third"}
    url = receiver.url.replace("//", "//me:p%40ss@")
    await post(f"{url}/first", {"X-Key": TOKEN, "Idempotency-Key": "k"}, secrets=[TOKEN])
    (second,), (third,) = receiver.heard["second"], receiver.heard["third"]
    assert (second.headers["X-Key"], second.headers["Authorization"]) == (TOKEN, "Basic bWU6cEBzcw==")
    assert (third.method, third.body, third.key) == ("POST", b"body", "k")
    assert not {"X-Key", "Authorization", "Cookie"} & set(third.headers)
    assert "Cookie" not in second.headers


@pytest.mark.parametrize(
    ("path", "carried"),
    [
        (f"?key={TOKEN}", {"secrets": [TOKEN]}),
        (f"/T0/{TOKEN}", {"secrets": [f"https://chat.test/T0/{TOKEN}?wait=true"]}),
        ("", {"secrets": [TOKEN], "has_secret_body": True}),
    ],
)
async def test_a_secret_in_the_url_or_body_stops_at_another_origin(post, receiver, path, carried):
    receiver.answers["leaving"] = 307, {"Location": f"http://good.test:{receiver.port}/elsewhere{path}"}
    with pytest.raises(HttpError, match="where its secret may not go"):
        await post(f"{receiver.url}/leaving", **carried)
    assert not receiver.heard["elsewhere"]


@pytest.mark.parametrize(
    ("before", "after", "is_kept"),
    [
        ("https://a.test/x", "https://a.test:443/y", True),
        ("http://a.test", "https://a.test", True),
        ("https://a.test", "http://a.test", False),
        ("http://a.test", "https://a.test:8443", False),
        ("http://a.test", "https://b.a.test", False),
    ],
)
def test_only_a_move_to_https_keeps_the_origin(before, after, is_kept):
    assert keeps_origin(URL(before), URL(after)) == is_kept


async def test_an_endless_answer_is_read_only_up_to_the_limit(post, receiver):
    receiver.answers["endless"] = 200, {"Connection": "close"}, itertools.repeat(b"x" * 4096)
    answer = await post(f"{receiver.url}/endless")
    assert (answer.status, len(answer.body), answer.is_whole) == (200, 1000, False)
    receiver.answers["exact"] = 200, {}, b"x" * 1000
    assert (await post(f"{receiver.url}/exact")).is_whole


async def test_failures_are_told_without_the_url(post, receiver):
    receiver.answers["round"] = 302, {"Location": "/round"}
    receiver.answers["odd"] = 302, {"Location": f"ftp://127.0.0.1:{receiver.port}/"}
    for url, cause in {
        f"http://127.0.0.1:{free_port()}": "connection refused",
        "http://none.test": "its host name cannot be resolved",
        f"https://127.0.0.1:{receiver.port}": "the TLS handshake failed",
        f"{receiver.url}/round": "it was redirected more than 5 times",
        f"{receiver.url}/odd": "its URL, or the one that it was redirected to, is not valid",
    }.items():
        with pytest.raises(HttpError, match=f"^{cause}$"):
            await post(f"{url}/{TOKEN}")


async def test_a_certificate_is_checked(post, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certificate(tmp_path))
    with (
        Receiver(tls=tls) as secured,
        pytest.raises(HttpError, match=r"certificate is not trusted: self.signed"),
    ):
        await post(secured.url)


@pytest.mark.parametrize(
    ("asked", "seconds"),
    [
        ("120", 120),
        (" 1.5 ", 1.5),
        ("Sun, 06 Nov 1994 08:50:37 GMT", 60),
        ("Sunday, 06-Nov-94 08:50:37 GMT", 60),
        ("Sun Nov  6 08:50:37 1994", 60),
        ("Sun, 06 Nov 1994 08:00:00 GMT", 0),
        *((each, None) for each in ("", "-5", "nan", "soon", "Sun, 36 Nov 99999999999 08:00:00 GMT")),
    ],
)
def test_retry_after_goes_by_the_servers_clock(asked, seconds):
    headers = {"Retry-After": asked, "Date": "Sun, 06 Nov 1994 08:49:37 GMT"}
    assert Answer(503, headers, b"", True).retry_after == seconds
