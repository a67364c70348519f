"""Reads program files (YAML 1.2 or JSON) into plain data that remembers its positions."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

import yaml

from baton.graph import limits
from baton.graph.faults import Fault, Path, Place, printable
from baton.graph.types import Value

# PyYAML's own loader reads YAML 1.1, where `no` is false and `010` is 8. Only its parser is used.
_CORE_SCHEMA: Final[tuple[tuple[re.Pattern[str], Callable[[str], Value]], ...]] = (
    (re.compile(r"null|Null|NULL|~|"), lambda _: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text[0] in "tT"),
    (re.compile(r"[-+]?[0-9]{1,300}"), int),
    (re.compile(r"0o[0-7]{1,300}|0x[0-9a-fA-F]{1,200}"), lambda text: int(text, 0)),
    (re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)"), lambda text: float(text.replace(".", ""))),
)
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


class Typed(str):
    """A parameter's value as it is typed on a command line. The parameter's type says how to read it."""


class FileError(Exception):
    """A file that is no YAML or JSON; the message is `file:line:column: cause`."""


@dataclass
class Document:
    """One program of a file."""

    file: str
    data: Value = None
    keys: dict[Path, Position] = field(default_factory=dict)
    values: dict[Path, Position] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)  # those that plain data cannot show

    def locate(self, place: Place) -> tuple[int, int]:
        path = place.path
        if path[:1] == ("nodes",) and len(path) > 1 and path not in self.values:
            path = ("nodes", str(path[1]).partition("/")[0], *path[2:])  # an inner node is at its patch's use
        while path not in self.values:  # inside an alias, or missing
            path = path[:-1]
        if place.on_key and path in self.keys:
            return self.keys[path][:2]
        line, column, text_column = self.values[path]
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
        text = content.decode("utf-8-sig")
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
    def __init__(self, text: str, file: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
        self._document = Document(file)
        self._anchors: dict[str, tuple[Value, int]] = {}
        self._count = self._count_before = 0  # the file's values so far, and those before this program

    def documents(self) -> Iterator[Document]:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                self._document, self._anchors = Document(self._document.file), {}
                self._count_before = self._count
                self._document.data = self._value(next(self._events), ())
                if self._document.data is not None:
                    yield self._document

    def _value(self, event: Any, path: Path) -> Value:
        self._document.values[path] = _position(event)
        if len(path) > limits.NESTING:
            raise self._error(event, f"this is nested more than {limits.NESTING} deep")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(event, f"no anchor &{event.anchor} is complete before this alias")
            value, count = self._anchors[event.anchor]
            self._spend(event, count)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise self._error(event, f"the tag {event.tag} means nothing here; put a text in quotes")
        before = self._count
        self._spend(event, 1)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _resolve(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*path, index)) for index, item in enumerate(self._children())]
        else:
            value = self._map(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _map(self, path: Path) -> dict[str, Value]:
        found: dict[str, Value] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(event, "a key must be a text; put quotes around a text with { or [ in it")
            key = event.value
            self._spend(event, 0)
            if key in found:
                first = self._document.keys[*path, key].line
                cause = f"the key '{key:.60}' is repeated; it first stands on line {first}"
                self._document.faults.append(Fault(Place((*path, key), on_key=True), cause))
            self._document.keys[*path, key] = _position(event)
            found[key] = self._value(next(self._events), (*path, key))
        return found

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _spend(self, event: Any, count: int) -> None:
        self._count += count + len(getattr(event, "value", "")) // 64
        if self._count - self._count_before > limits.PROGRAM_VALUES:
            raise self._error(event, f"the program holds more than {limits.PROGRAM_VALUES:,} values")
        if self._count > limits.FILE_VALUES:
            raise self._error(event, f"the file holds more than {limits.FILE_VALUES:,} values; split it")

    def _error(self, event: Any, cause: str) -> FileError:
        line, column, _ = _position(event)
        return FileError(f"{self._document.file}:{line}:{column}: {printable(cause)}")


def _resolve(text: str) -> Value:
    for pattern, read in _CORE_SCHEMA:
        if pattern.fullmatch(text):
            return read(text)
    return text


def _position(event: Any) -> Position:
    start, end = event.start_mark, event.end_mark
    if isinstance(event, yaml.ScalarEvent) and start.line == end.line:
        quote = 1 if event.style else 0
        if end.column - start.column == len(event.value) + 2 * quote:
            return Position(start.line + 1, start.column + 1, start.column + 1 + quote)
    return Position(start.line + 1, start.column + 1)
