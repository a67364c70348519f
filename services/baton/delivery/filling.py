"""Fills in blanks so that what goes into them stays text: it can add no host, path, header or field."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Final
from urllib.parse import quote

import msgspec

from baton.graph.blanks import SECRET, Blank, host_of, pieces
from baton.graph.types import Value

MOST_CHARACTERS: Final = 4_000_000
_URL_SYNTAX: Final = "%/?#[]@:!$&'()*+,;="
_PRINTABLE: Final = bytes(range(32, 127))


class UnfitError(Exception):
    """No request can be made of these values. Its text names no secret."""


class Filler:
    def __init__(self, secrets: Mapping[str, str], output: bytes = b"{}") -> None:
        self._secrets, self._output = secrets, output
        self._room = MOST_CHARACTERS

    @cached_property
    def _fields(self) -> Value:
        return msgspec.json.decode(self._output)

    def text(self, setting: str) -> str:
        return "".join(map(self._shown, pieces(setting)))

    def data(self, setting: Value) -> Value:
        """A text that is just one blank gives way to its value, of whatever type."""
        if isinstance(setting, dict):
            return {key: self.data(item) for key, item in setting.items()}
        if isinstance(setting, list):
            return list(map(self.data, setting))
        if not isinstance(setting, str):
            return setting
        return self._value(found[0]) if len(found := pieces(setting)) == 1 else self.text(setting)

    def headers(self, setting: Mapping[str, str] | None) -> dict[str, str]:
        filled = {name: self.text(value).strip() for name, value in (setting or {}).items()}
        return {name: quote(value, _PRINTABLE) for name, value in filled.items()}

    def url(self, setting: str, schemes: tuple[str, ...] = ()) -> str:
        """Percent-encoded, but for its host."""
        url = skeleton = ""
        for piece in pieces(setting):
            shown, is_secret = self._shown(piece), isinstance(piece, Blank) and piece.root == SECRET
            if isinstance(piece, str) or not url:
                url, skeleton = url + shown, skeleton + shown
            else:  # a token in a path may have several parts
                escaped = quote(shown, "/:" if is_secret and re.fullmatch(r".*?://[^/]*/[^?]*", url) else "")
                url, skeleton = url + escaped, skeleton + (escaped if is_secret else "x")
        try:
            if host_of(url, schemes) != host_of(skeleton):
                raise ValueError("a value would change its host")
        except ValueError as error:
            raise UnfitError(f"its URL is not valid once filled in: {error}") from None
        if _void_segments(url) > _void_segments(skeleton):
            raise UnfitError("a value that is empty, . or .. would change the path of its URL")
        origin, rest = re.split(r"(?<=[^/:])(?=[/?#]|$)", url, maxsplit=1)
        return origin + quote(rest, _URL_SYNTAX)

    def _shown(self, piece: str | Blank) -> str:
        return as_text(self._value(piece))

    def _value(self, piece: str | Blank) -> Value:
        if isinstance(piece, str):
            return piece
        value = self._secrets[piece.path[0]] if piece.root == SECRET else self._field(piece)
        self._room -= len(as_text(value))
        if self._room < 0:
            raise UnfitError(f"its blanks come to more than {MOST_CHARACTERS:,} characters")
        return value

    def _field(self, piece: Blank) -> Value:
        value = self._fields
        for step in (piece.root, *piece.path):
            if isinstance(value, list):
                value = value[int(step)] if step.isdecimal() and int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        return value


def known_host(url: str, secrets: Mapping[str, str], schemes: tuple[str, ...]) -> str:
    """Before there is an output, none of which can change it. Raises ValueError."""
    first, *_ = found = pieces(url)
    if isinstance(first, Blank):
        try:
            return host_of(secrets[first.path[0]], schemes)
        except ValueError as error:
            raise ValueError(f"the secret '{first.path[0]}' cannot start a URL: {error}") from None
    return host_of("".join(each if isinstance(each, str) else "x" for each in found))


def as_text(value: Value) -> str:
    return value if isinstance(value, str) else "" if value is None else msgspec.json.encode(value).decode()


def _void_segments(url: str) -> int:
    return sum(each in ("", ".", "..") for each in re.split(r"[?#]", url)[0].split("/"))
