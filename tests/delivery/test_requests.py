"""What a webhook's settings may be, the requests that they make, and when those are tried again."""

import json
import random
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from baton.compiler import compile_program
from baton.compiler.files import compile_files
from baton.delivery import retries
from baton.delivery.filling import UnfitError
from baton.delivery.sinks import Parcel, RejectedError, RetryError
from baton.delivery.sinks.webhook import request_for
from baton.graph.times import SECOND
from baton.protocol.deliveries import Letter
from tests.delivery.conftest import hook

AWKWARD = [
    *'"\\/?#&=@:%{}+ .\r\n\t\0é\u2028😀',
    "..",
    "%2F",
    "//other.test/",
    "{secret.token}",
    "\r\nX-Evil: 1",
]


def settings_of(url="https://h.test/", **settings):
    return compile_program(hook("it", url, **settings)).program.nodes["out"].settings


def request(value, secrets=None, **settings):
    output = json.dumps({"output": "out", "seq": 7, "value": value}).encode()
    return request_for(Parcel("default", settings_of(**settings), secrets or {}, output, "key"))


def test_any_text_stays_text():
    chance = random.Random(5)
    for _ in range(300):
        text = "".join(chance.choices(AWKWARD, k=chance.randint(3, 8)))
        made = request(
            text,
            url="https://h.test/a/{value}/b?q={value}&r=1",
            headers={"X-Note": "<{value}>"},
            body={"whole": "{value}", "within": ["<{value}>"]},
        )
        url = urlsplit(made.url)
        assert (url.netloc, url.fragment) == ("h.test", "")
        assert list(map(unquote, url.path.split("/"))) == ["", "a", text, "b"]
        assert parse_qsl(url.query) == [("q", text), ("r", "1")]
        assert (note := made.headers["X-Note"]).isascii()
        assert note.isprintable()
        assert json.loads(made.body) == {"whole": text, "within": [f"<{text}>"]}
        form = request(text, body={"a": "{value}", "b": 1}, format="form")
        assert parse_qsl(form.body.decode()) == [("a", text), ("b", "1")]


def test_a_blank_alone_keeps_its_type_and_an_absent_one_is_empty():
    body = {
        "all": "{value}",
        "n": "{value.list.1}",
        "words": "{{#{seq}}}: {value.list}{value.none.x}",
        "on": True,
    }
    made = request(value := {"list": [1, 2.5], "none": None}, body=body, method="put")
    assert json.loads(made.body) == {"all": value, "n": 2.5, "words": "{#7}: [1,2.5]", "on": True}
    assert made.method == "PUT"
    assert request("é", body="$$ {value}", format="text").body == "$ é".encode()
    assert request(1, method="GET").body is None


@pytest.mark.parametrize(
    ("url", "secret", "made"),
    [
        ("{secret.s}", "https://h.test/a%20b?c=d", "https://h.test/a%20b?c=d"),
        ("{secret.s}/{value}", "http://h.test:81", "http://h.test:81/%40x"),
        ("https://h.test/bot{secret.s}/é ü", "1:a/b?", "https://h.test/bot1:a/b%3F/%C3%A9%20%C3%BC"),
        ("https://u:{secret.s}@h.test?k={secret.s}", "a/@&", "https://u:a%2F%40%26@h.test?k=a%2F%40%26"),
    ],
)
def test_a_secret_fits_its_place_in_a_url(url, secret, made):
    assert request("@x", {"s": secret}, url=url).url == made


@pytest.mark.parametrize(
    ("value", "settings", "cause"),
    [
        ("..", {"url": "https://h.test/a/{value}/b"}, "would change the path"),
        ("x", {"url": "{secret.s}&{value}"}, "not valid once filled in"),
        ({"a": 1}, {"url": "https://h.test/items/{value.id}"}, "would change the path"),
        ("x" * 10**6, {"body": ["{value}"] * 5}, "more than 4,000,000 characters"),
    ],
    ids=["dots", "host", "field", "size"],
)
def test_a_request_that_cannot_be_made_is_not(value, settings, cause):
    with pytest.raises(UnfitError, match=cause):
        request(value, {"s": "https://h.test"}, **settings)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("url: h.test/x", "a URL here starts with https:// or http://"),
        ("url: 'https://{value}.test/'", "no blank may stand in a URL's host"),
        ("url: 'https://h.test{value}'", "no blank may stand in a URL's host"),
        ("url: 'https://h.test:{secret.port}/'", "no blank may stand in a URL's host"),
        ("url: '{value}'", "a URL here starts with"),
        ("url: '{secret.base}{value}'", "must be followed by /"),
        ("url: 'https://h.test:99999/'", "no valid host and port"),
        ("url: 'https://a.test\\@b.test/'", "no valid host and port"),
        ("url: {secret.slack}", "a text that starts with { needs quotes"),
        ("url: 'https://h.test/{valeu}'", "there is no {valeu} to fill in; did you mean 'value'?"),
        ("url: 'https://h.test/{secret}'", "a secret is written {secret.NAME}"),
        ("url: 'https://h.test', body: {text: $x}", "$x is a wire, and a setting takes none; wire it into x"),
        ("url: 'https://h.test', body: {text: {value}}", "needs quotes"),
        ("url: 'https://h.test', body: '{\"a\": 1}'", "braces hold just a name"),
        ("url: 'https://h.test', body: a, method: GET", "a GET has no body"),
        ("url: 'https://h.test', format: form", "a form needs a body"),
        ("url: 'https://h.test', body: a, format: text, headers: {Content-Type: a/json}", "sent unescaped"),
        ("url: 'https://h.test', headers: {Host: other}", "Baton sets the header Host"),
        ("url: 'https://h.test', headers: {idempotency-key: a}", "Baton sets the header Idempotency-Key"),
        ("url: 'https://h.test', headers: {'a b': c}", "'a b' is not the name of a header"),
        ("url: 'https://h.test', timeout: 1h", "at most 5m"),
    ],
)
def test_a_fault_has_its_place_and_cause(settings, cause):
    text = f"name: a\nnodes:\n  x: {{type: feed, subject: x}}\n  out: {{type: webhook, x: $x, {settings}}}\n"
    (fault,) = compile_files([("a.yaml", text.encode())]).faults
    assert fault.startswith("a.yaml:4:")
    assert cause in fault


def test_by_default_it_is_tried_for_ever_and_at_least_each_minute():
    failure, now, letter, settings = None, 0, Letter(1, b"", 0), settings_of()
    for tries in range(1, 2000):
        failure = retries.failure_of(letter, RetryError("down"), failure, settings, now)
        longest = min(2 ** min(tries - 3, 10), 60)
        assert failure.is_open
        assert 0.74 * longest <= retries.seconds_to_wait(failure, settings, now) <= longest
        now = failure.not_before + 3600 * SECOND
    assert not retries.failure_of(letter, RejectedError("no"), failure, settings, now).is_open


def test_retry_after_holds_past_a_dead_letter_but_not_past_an_edit_or_a_day():
    settings = settings_of(retry_for="1s")
    failure = retries.failure_of(
        Letter(1, b"", 0), RetryError("busy", float("inf")), None, settings, 2 * SECOND
    )
    assert not failure.is_open
    assert retries.seconds_to_wait(failure, settings, 2 * SECOND) == 24 * 3600
    assert retries.seconds_to_wait(failure, settings_of(), 2 * SECOND) == 0
