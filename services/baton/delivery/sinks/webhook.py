"""Sends an output as an HTTP request."""

from typing import Final
from urllib.parse import urlencode

import msgspec

from baton.delivery.egress import Egress
from baton.delivery.filling import Filler, UnfitError, as_text, known_host
from baton.delivery.http import SCHEMES, Answer, Http, HttpError, Request
from baton.delivery.sinks import Parcel, RejectedError, RetryError, Sink
from baton.graph.blanks import secrets_in
from baton.graph.faults import printable
from baton.graph.kinds import Settings
from baton.graph.times import SECOND
from baton.nodes.webhook import CONTENT_TYPES

_ANSWER_BYTES: Final = 64 * 2**10  # an answer that is read to its end leaves its connection fit for the next
_QUOTED_BYTES: Final = 200
_SEE_OTHER: Final = 303
_PASSING: Final = (408, 425, 429)


class Sender(Sink):
    def __init__(self, egress: Egress) -> None:
        super().__init__(egress)
        self._http = Http(egress)

    async def send(self, parcel: Parcel) -> None:
        try:
            answer = await self._http.fetch(
                request_for(parcel), parcel.settings["timeout"] / SECOND, _ANSWER_BYTES
            )
        except HttpError as error:
            raise RetryError(str(error)) from None
        except UnfitError:
            try:  # then no output is to blame, and a new value of the secret mends it
                known_host(parcel.settings["url"], parcel.secrets, SCHEMES)
            except ValueError as error:
                raise RetryError(str(error)) from None
            raise
        if 200 <= answer.status < 300 or answer.status == _SEE_OTHER:
            return
        # A receiver that was sent a secret may repeat it in any form.
        said = "" if parcel.secrets or _has_login(parcel.settings) else _quoted(answer)
        if answer.status >= 500 or answer.status in _PASSING or answer.retry_after is not None:
            raise RetryError(answer.summary, answer.retry_after, said=said)
        raise RejectedError(answer.summary, said=said)

    async def close(self) -> None:
        await self._http.close()


def request_for(parcel: Parcel) -> Request:
    """Raises UnfitError."""
    settings, filler = parcel.settings, Filler(parcel.secrets, parcel.output)
    headers = filler.headers(settings["headers"]) | {"Idempotency-Key": parcel.key}
    body = None if settings["method"] == "GET" else _body(parcel, filler)
    if body is not None and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = CONTENT_TYPES[settings["format"]]
    url, has_secret_body = filler.url(settings["url"], SCHEMES), bool(secrets_in(settings["body"]))
    return Request(settings["method"], url, headers, body, parcel.secrets.values(), has_secret_body)


def _body(parcel: Parcel, filler: Filler) -> bytes:
    body, format = parcel.settings["body"], parcel.settings["format"]
    if body is None:
        return parcel.output
    if format == "text":
        return filler.text(body).encode()
    if format == "form":
        return urlencode({name: as_text(value) for name, value in filler.data(body).items()}).encode()
    return msgspec.json.encode(filler.data(body))


def _has_login(settings: Settings) -> bool:
    authority = settings["url"].partition("://")[2].partition("/")[0]
    return "@" in authority or "authorization" in map(str.lower, settings["headers"] or ())


def _quoted(answer: Answer) -> str:
    return printable(" ".join(answer.body[:_QUOTED_BYTES].decode(errors="replace").split()))
