"""Settings with blanks that are filled in as a request leaves: `{secret.token}`, `{value.host}`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar, Final, NamedTuple
from urllib.parse import urlsplit

from baton.graph import limits
from baton.graph.faults import listed, suggest
from baton.graph.kinds import Kind
from baton.graph.settings import Reader
from baton.graph.types import Value

SECRET: Final = "secret"
SECRET_NAME: Final = re.compile(rf"[A-Za-z][A-Za-z0-9_-]{{0,{limits.NAME_LENGTH - 1}}}")
OUTPUT_FIELDS: Final = ("value", "key", "program", "uid", "output", "seq", "cycle", "time")
URL_LENGTH: Final = 8_000
MOST_HEADERS: Final = 100

_PIECE: Final = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")
_PATH: Final = re.compile(r"[\w-]+(\.[\w-]+)*")
_WIRE: Final = re.compile(r"\$[a-z][a-z0-9_.]*")
_HEADER_NAME: Final = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_PROTOCOL_HEADERS: Final = ("host", "content-length", "transfer-encoding", "connection", "upgrade", "expect")


class Reaching(Kind):
    """A kind that connects to an address outside the fleet. A submit checks its address and its secrets."""

    address: ClassVar[str] = "url"  # the setting that `url` reads
    schemes: ClassVar[tuple[str, ...]] = ()  # for a URL that a secret holds; by default any will do
    with_blanks: ClassVar[tuple[str, ...]] = ("url",)  # the settings in which secrets may stand


class Blank(NamedTuple):
    root: str  # SECRET, or a field of the output
    path: tuple[str, ...]


@lru_cache(maxsize=4096)
def pieces(text: str) -> tuple[str | Blank, ...]:
    """Raises ValueError."""
    found: list[str | Blank] = []
    for match in _PIECE.finditer(text):
        if match[0] in ("{", "}") or (match[1] is not None and not _PATH.fullmatch(match[1])):
            raise ValueError("braces hold just a name, such as {secret.token}; write {{ or }} for a brace")
        if match[1]:
            root, *path = match[1].split(".")
            found.append(Blank(root, tuple(path)))
        else:
            found.append(match[0][0] if match[0] in ("{{", "}}") else match[0])
    return tuple(found)


def blanks_in(setting: Value) -> Iterator[Blank]:
    if isinstance(setting, str):
        yield from (each for each in pieces(setting) if isinstance(each, Blank))
    elif isinstance(setting, list | dict):
        for item in setting.values() if isinstance(setting, dict) else setting:
            yield from blanks_in(item)


def secrets_in(setting: Value) -> set[str]:
    return {each.path[0] for each in blanks_in(setting) if each.root == SECRET}


def is_unquoted_blank(raw: Value) -> bool:
    """YAML reads `{secret.token}` as a map."""
    if not (isinstance(raw, dict) and list(raw.values()) == [None]):
        return False
    return next(iter(raw)).partition(".")[0] in (*OUTPUT_FIELDS, SECRET)


def text(*, of_output: bool = False) -> Reader:
    """A text that may name secrets and, with `of_output`, fields of the output."""
    roots = (*OUTPUT_FIELDS, SECRET) if of_output else (SECRET,)

    def read(raw: Value) -> str:
        if is_unquoted_blank(raw):
            raise ValueError("a text that starts with { needs quotes")
        if type(raw) not in (str, int):
            raise ValueError("it must be a text")
        if _WIRE.fullmatch(written := str(raw)):
            advice = '; wire it into x, and write "{value}" or "{value.field}" here' if of_output else ""
            raise ValueError(f"{written:.60} is a wire, and a setting takes none{advice}")
        for blank in blanks_in(written):
            if blank.root not in roots:
                advice = suggest(blank.root, roots, or_list="a blank starts with one of")
                raise ValueError(f"there is no {{{blank.root:.60}}} to fill in{advice}")
            if blank.root == SECRET and not SECRET_NAME.fullmatch(".".join(blank.path)):
                raise ValueError("a secret is written {secret.NAME}, with letters, digits, - and _")
        return written[1:] if written.startswith("$$") else written

    return read


def url(*schemes: str, of_output: bool = False) -> Reader:
    """No blank can change its host, but for a secret that holds the URL's whole start."""

    def read(raw: Value) -> str:
        written: str = text(of_output=of_output)(raw).strip()
        if not written or len(written) > URL_LENGTH:
            raise ValueError(f"a URL has from 1 to {URL_LENGTH:,} characters")
        first, *rest = found = pieces(written)
        if isinstance(first, Blank) and first.root == SECRET:
            if rest and not (isinstance(rest[0], str) and rest[0][0] in "/?&"):
                raise ValueError("a secret that starts a URL must be followed by /, ? or &, or by nothing")
            return written
        marked = "".join(each if isinstance(each, str) else "\0" for each in found)
        login, _, place = re.split(r"[/?#]", marked.partition("://")[2])[0].rpartition("@")
        if (password := login.partition(":")[2]) and "\0" not in password:
            raise ValueError("its password would be shown with the program; write {secret.NAME} in its place")
        if "\0" in place:
            raise ValueError("no blank may stand in a URL's host or port; one secret may hold the whole URL")
        host_of(marked.replace("\0", "x"), schemes)
        return written

    return read


def host_of(address: str, schemes: tuple[str, ...] = ()) -> str:
    """Raises ValueError, whose text has no part of the URL."""
    if schemes and not address.lower().startswith(starts := tuple(f"{each}://" for each in schemes)):
        raise ValueError(f"a URL here starts with {listed(starts, 'or')}")
    if not address.isprintable():
        raise ValueError("a URL has no line breaks or control characters")
    try:
        split = urlsplit(address)
        host = split.hostname if split.port != 0 and "\\" not in split.netloc else None
    except ValueError:
        host = None
    if not host or (":" not in host and not re.fullmatch(r"[\w.-]+", host)):
        raise ValueError("the URL has no valid host and port")
    return host


def headers(*, of_output: bool = False) -> Reader:
    def read(raw: Value) -> dict[str, str]:
        if not isinstance(raw, dict) or len(raw) > MOST_HEADERS:
            raise ValueError(f"it must be a map from up to {MOST_HEADERS} names to texts")
        for name in raw:
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"'{name:.60}' is not the name of a header")
            if name.lower() in _PROTOCOL_HEADERS:
                raise ValueError(f"Baton sets the header {name} itself")
        if len({name.lower() for name in raw}) < len(raw):
            raise ValueError("two headers have the same name")
        return {name: text(of_output=of_output)(value) for name, value in raw.items()}

    return read
