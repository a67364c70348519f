"""Reads program files (YAML 1.2 or JSON) into plain data that remembers its positions."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Final, NamedTuple

import yaml

from baton.graph import limits
from baton.graph.faults import Fault, Path, Place, printable
from baton.graph.types import Value

# PyYAML's own loader reads YAML 1.1, where `no` is false and `010` is 8. Only its parser is used.
_CORE_SCHEMA: Final[tuple[tuple[str, Callable[[str], Value]], ...]] = (
    (r"null|Null|NULL|~|", lambda _: None),
    (r"true|True|TRUE|false|False|FALSE", lambda text: text[0] in "tT"),
    (r"[-+]?[0-9]{1,300}", int),
    (r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200}", lambda text: int(text, 0)),
    (r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", float),
    (r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)", lambda text: float(text.replace(".", ""))),
)
_NO_TEXT: Final = re.compile("|".join(f"(?P<_{at}>{each})" for at, (each, _) in enumerate(_CORE_SCHEMA)))
_JSON_ESCAPE: Final = re.compile(r"(\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2}))|(?:\\\\)++")

# What pasting leaves behind. The parser stumbles over these only further on.
_SLIPS: Final = (
    (re.compile(r"^(```)", re.MULTILINE), "this line is Markdown; remove it"),
    (re.compile(r"^ *(//)", re.MULTILINE), "a comment starts with #, not //"),
    (re.compile(r"^[ \w]*+:?(\xa0)", re.MULTILINE), "this is a no-break space; type a plain one"),
    (re.compile(r"subject: *([*>])(?:[.,}]|$)"), "a subject that starts with a wildcard needs quotes"),
)


class Position(NamedTuple):
    line: int
    column: int
    text_column: int | None = None  # where a text starts, if it stands in the file just as it reads


class _Positions(NamedTuple):
    keys: dict[Path, Position]
    values: dict[Path, Position]


class Typed(str):
    """A parameter's value as it is typed on a command line. The parameter's type says how to read it."""


class FileError(Exception):
    """A file that is no YAML or JSON; the message is `file:line:column: cause`."""


@dataclass
class Document:
    """One program of a file."""

    file: str
    data: Value = None
    text: str = ""  # from the end of the document before it
    lines_before: int = 0
    faults: list[Fault] = field(default_factory=list)  # those that plain data cannot show

    @cached_property
    def positions(self) -> _Positions:
        """Read anew for the first fault: most programs have none, and noting positions doubles the work."""
        positions = _Positions({}, {})
        next(_Reader(self.text, self.file, self.lines_before, positions).documents())
        return positions

    def locate(self, place: Place) -> tuple[int, int]:
        path, (keys, values) = place.path, self.positions
        if path[:1] == ("nodes",) and len(path) > 1 and path not in values:
            path = ("nodes", str(path[1]).partition("/")[0], *path[2:])  # an inner node is at its patch's use
        while path not in values:  # inside an alias, or missing
            path = path[:-1]
        if place.on_key and path in keys:
            return keys[path][:2]
        line, column, text_column = values[path]
        if place.offset is None or text_column is None or path != place.path:
            return line, column
        return line, text_column + place.offset

    def describe(self, fault: Fault, label: str = "") -> str:
        line, column = self.locate(fault.place)
        return f"{self.file}:{line}:{column}: {label}{printable(fault.cause)}"


def read_start(path: str | os.PathLike[str]) -> bytes:
    """A file's content; of one that is too large, just enough to tell."""
    with open(path, "rb") as file:
        return file.read(limits.FILE_BYTES + 1)


def read_documents(content: bytes, file: str) -> Iterator[Document]:
    """Raises FileError, after giving the programs that come before the trouble."""
    if len(content) > limits.FILE_BYTES:
        raise FileError(f"{file}:1:1: the file is larger than {limits.FILE_BYTES >> 20} MiB")
    try:
        text = content.decode().lstrip("\ufeff")
        documents = _Reader(_join_surrogates(text), file).documents()
        yield next(documents)
        yield from documents
    except StopIteration:
        raise FileError(f"{file}:1:1: the file holds no program") from None
    except UnicodeDecodeError as error:
        raise FileError(
            f"{file}:{_after(error.object[: error.start])}: this is not UTF-8; save it as UTF-8"
        ) from None
    except yaml.reader.ReaderError as error:
        raise FileError(f"{file}:{_after(text.encode()[: error.position])}: {error.reason}") from None
    except yaml.MarkedYAMLError as error:
        raise FileError(f"{file}:{_explain(error, text)}") from None


def has_import(content: bytes) -> bool:
    with suppress(FileError):  # whoever compiles it tells that
        documents = read_documents(content, "") if b"import" in content else ()
        return any(isinstance(each.data, dict) and "import" in each.data for each in documents)
    return False


def _after(content: bytes) -> str:
    """The line and column of what follows this start of a file."""
    line, last = content.count(b"\n") + 1, content.rpartition(b"\n")[2]
    return f"{line}:{len(last.decode(errors='replace')) + 1}"


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    mark, opened = error.problem_mark, error.context_mark
    assert mark is not None
    cause = error.problem
    if opened and opened.line != mark.line:
        cause = f"{cause} {error.context} that starts on line {opened.line + 1}"
    found = text[mark.index : mark.index + 1]
    before = text[: mark.index + 3]
    # Only the last three lines: further up, the same characters may be part of a text.
    near = len(before) - len("\n".join(before.rsplit("\n", 3)[-3:]))
    for pattern, slip in _SLIPS:
        if met := pattern.search(before, near):
            return f"{_after(before[: met.start(1)].encode())}: {slip}"
    if found == "\t":
        cause = "a tab cannot indent YAML; use spaces"
    elif found in ("@", "`", "%"):
        cause = f"a text that starts with {found} needs quotes"
    elif text[mark.index - 1 : mark.index + 1] == "${":
        cause = "between { and }, a text with ${...} needs quotes"
    elif "mapping values are not allowed" in str(cause):
        cause = "a key cannot stand here; check the indentation and the key before, or quote a text with ': '"
    return f"{mark.line + 1}:{mark.column + 1}: {cause}"


def _join_surrogates(text: str) -> str:
    """JSON writes an emoji as two escapes, which libyaml refuses."""
    if not text.lstrip().startswith("{"):
        return text
    return _JSON_ESCAPE.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


class _Reader:
    def __init__(
        self, text: str, file: str, lines_before: int = 0, positions: _Positions | None = None
    ) -> None:
        self._next: Callable[[], Any] = yaml.CSafeLoader(text).get_event
        self._text, self._file, self._lines_before, self._positions = text, file, lines_before, positions
        self._faults: list[Fault] = []
        self._anchors: dict[str, tuple[Value, int]] = {}
        self._count = self._most = 0  # the file's values so far, and how many it may reach in this program

    def documents(self) -> Iterator[Document]:
        start = self._next().end_mark
        while isinstance(self._next(), yaml.DocumentStartEvent):
            self._faults, self._anchors = [], {}
            self._most = min(self._count + limits.PROGRAM_VALUES, limits.FILE_VALUES)
            data, end = self._value(self._next(), ()), self._next()
            if data is not None:
                yield Document(
                    self._file, data, self._text[start.index : end.start_mark.index], start.line, self._faults
                )
            start = end.end_mark

    def _value(self, event: Any, path: Path) -> Value:
        if self._positions:
            self._positions.values[path] = self._position(event)
        if len(path) > limits.NESTING:
            raise self._error(event, f"this is nested more than {limits.NESTING} deep")
        kind, before = type(event), self._count
        if kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(event, f"no anchor &{event.anchor} is complete before this alias")
            value, count = self._anchors[event.anchor]
            self._spend(event, count)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"the tag {event.tag} means nothing here; put a text in quotes")
        self._spend(event, 1 + len(event.value) // 64 if kind is yaml.ScalarEvent else 1)
        if kind is yaml.ScalarEvent:
            value = event.value if event.style or event.tag else _resolve(event.value)
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, (*path, len(value))))
        else:
            value = self._map(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _map(self, path: Path) -> dict[str, Value]:
        found: dict[str, Value] = {}
        events: dict[str, Any] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise self._error(event, "a key must be a text; put quotes around a text with { or [ in it")
            here = (*path, key := event.value)
            if len(key) >= 64:
                self._spend(event, len(key) // 64)
            if key in found:
                first = self._position(events[key]).line
                cause = f"the key '{key:.60}' is repeated; it first stands on line {first}"
                self._faults.append(Fault(Place(here, on_key=True), cause))
            if self._positions:
                self._positions.keys[here] = self._position(event)
            events[key], found[key] = event, self._value(self._next(), here)
        return found

    def _spend(self, event: Any, count: int) -> None:
        self._count += count
        if self._count > self._most:
            if self._most < limits.FILE_VALUES:
                raise self._error(event, f"the program holds more than {limits.PROGRAM_VALUES:,} values")
            raise self._error(event, f"the file holds more than {limits.FILE_VALUES:,} values; split it")

    def _error(self, event: Any, cause: str) -> FileError:
        line, column, _ = self._position(event)
        return FileError(f"{self._file}:{line}:{column}: {printable(cause)}")

    def _position(self, event: Any) -> Position:
        start, end = event.start_mark, event.end_mark
        line = self._lines_before + start.line + 1
        if isinstance(event, yaml.ScalarEvent) and start.line == end.line:
            quote = 1 if event.style else 0
            if end.column - start.column == len(event.value) + 2 * quote:
                return Position(line, start.column + 1, start.column + 1 + quote)
        return Position(line, start.column + 1)


def _resolve(text: str) -> Value:
    found = _NO_TEXT.fullmatch(text)
    return _CORE_SCHEMA[int(str(found.lastgroup)[1:])][1](text) if found else text
