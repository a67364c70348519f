"""The node that sends its outputs to a URL."""

import math
from collections.abc import Collection
from typing import Final

from baton.graph import blanks, settings
from baton.graph.kinds import Setting, SettingError
from baton.graph.types import Value
from baton.nodes.registry import node
from baton.nodes.sinks import DELIVERY, SinkKind

CONTENT_TYPES: Final = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "text": "text/plain; charset=utf-8",
}
_text: Final = blanks.text(of_output=True)


def _method(raw: Value) -> Value:
    return settings.one_of("POST", "PUT", "PATCH", "DELETE", "GET")(raw.upper() if type(raw) is str else raw)


def read_body(raw: Value) -> Value:
    if isinstance(raw, list):
        return list(map(read_body, raw))
    if isinstance(raw, dict) and not blanks.is_unquoted_blank(raw):
        return {key: read_body(item) for key, item in raw.items()}
    if isinstance(raw, float) and not math.isfinite(raw):
        raise ValueError("JSON has only finite numbers")
    return _text(raw) if isinstance(raw, str | dict) else raw


@node
class Webhook(SinkKind):
    """An `output` that a fleet also sends to `url`, in order, until it is taken. `baton run` sends nothing.

    In `url`, `headers` and `body`, `{secret.NAME}` is a secret, and `{value}`, `{value.field}`, `{key}`
    and so on are parts of the output. See [Webhooks](webhooks.md).
    """

    name = "webhook"
    example = """
        nodes:
          it: {type: webhook, x: $x, when: $on, url: "https://example.com/hook", body: {text: "Now {value}"}}
    """
    schemes = ("https", "http")
    with_blanks = ("url", "headers", "body")
    settings = (
        Setting("url", "Where it goes.", blanks.url(*schemes, of_output=True), required=True),
        Setting("method", "`POST`, `PUT`, `PATCH`, `DELETE`, or `GET`, which has no body.", _method, "POST"),
        Setting("headers", "A map from names to texts.", blanks.headers(of_output=True)),
        Setting("body", "What is sent in place of the output object.", read_body),
        Setting("format", "Of `body`: `json`, `form` or `text`.", settings.one_of(*CONTENT_TYPES), "json"),
        *DELIVERY,
    )

    def settle(self, settings: dict[str, Value], given: Collection[str]) -> None:
        body, format = settings["body"], settings["format"]
        headers = {name.lower(): value.lower() for name, value in (settings["headers"] or {}).items()}
        if settings["method"] == "GET" and body is not None:
            raise SettingError("body", "a GET has no body")
        if format == "form" and not isinstance(body, dict):
            raise SettingError("format", "a form needs a body that is a map from names to values")
        if format == "text" and not isinstance(body, str):
            raise SettingError("format", "it needs a body that is a text")
        claimed = headers.get("content-type", "")
        if format == "text" and any(each in claimed for each in ("json", "form", "xml", "html")):
            raise SettingError(
                "format", "a text is sent unescaped, so it cannot be JSON, a form, XML or HTML"
            )
        if "idempotency-key" in headers:
            raise SettingError("headers", "Baton sets the header Idempotency-Key itself")
