"""Collects nodes, and writes the Python values at their inputs in the language's own forms."""

import re
from datetime import timedelta
from typing import Final, NamedTuple

from baton.graph.constants import substituted
from baton.graph.faults import Path
from baton.graph.kinds import Kind
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.sdk.graphs import ids
from baton.sdk.graphs.origins import Origin, caller, misuse
from baton.sdk.graphs.signatures import written_setting
from baton.sdk.graphs.wires import CLOSE, OPEN, Node, Wire, join, plain, require_own

_MARK: Final = re.compile(f"({OPEN}[^{OPEN}]*{CLOSE})")
_MENTION: Final = re.compile(r"\$\{?[a-z]")


class Made(NamedTuple):
    written: dict[str, Value]
    origin: Origin
    operators: tuple[tuple[int, Origin], ...] = ()  # of an expr node, by their places in its text


class Writer:
    """Adds the `expr`, `text` and `constant` nodes that a value needs."""

    def __init__(self) -> None:
        self._nodes: dict[str, Made] = {}
        self._reserved: set[str] = set()  # inputs and parameters, which are read like nodes
        self._marks: dict[str, tuple[Wire, str]] = {}
        self._unnamed: set[str] = set()  # whose ids change with any edit of them
        self._stage: str | None = None

    def _keep(self, id: str | None, kind: Kind | None, made: Made) -> str:
        if id is None:
            self._unnamed.add(id := ids.by_content(made.written, kind))
        if not self._is_free(id, made.written, kind):
            other = self._nodes[id].origin if id in self._nodes else None
            holder = f"the node at {other.file}:{other.line}" if other else "an input or a parameter"
            raise misuse(f"the id '{id}' is taken by {holder}; give the newer of the two an id= of its own")
        if self._stage:
            made.written["stage"] = self._stage
        self._nodes.setdefault(id, made)
        return id

    def _is_free(self, id: str, written: dict[str, Value], kind: Kind | None) -> bool:
        """Or held by an equal node, which then serves for both."""
        if id not in self._nodes:
            return id not in self._reserved
        return ids.by_content(self._nodes[id].written, kind) == ids.by_content(written, kind)

    def _reserve(self, name: str) -> Node:
        if name in self._nodes or name in self._reserved:
            raise misuse(f"the name '{name}' is taken")
        self._reserved.add(name)
        return Node(self, name, "input", None)

    def _written_nodes(self) -> dict[str, Value]:
        nodes = {id: made.written for id, made in self._nodes.items()}
        return nodes if self._reserved else {id: _unescaped(written) for id, written in nodes.items()}

    def _input(self, given: object, within: Path, steady: bool = False) -> Value:
        """`within` names the nodes that this needs after a named node, which so outlives their edits.

        With `steady`, it reads an unnamed node through such a one too.
        """

        def part(item: object, key: str | int) -> Value:
            return self._input(item, within and (*within, key), steady)

        value = plain(given)
        if isinstance(value, list):
            return [part(item, index) for index, item in enumerate(value)]
        if isinstance(value, dict):
            return {_field(key): part(item, key) for key, item in value.items()}
        is_port = isinstance(value, Wire) and not value._formula.depth
        if steady and is_port and value._formula.text.partition(".")[0] in self._unnamed:
            value = join(("", ""), [value], enclosed=True)
        if isinstance(value, str) and OPEN not in value:
            if value.startswith("$"):
                return f"${value}"
            if not _MENTION.search(value):
                return value
        if isinstance(value, Wire | str):
            return f"${self._as_node(value, '_'.join(map(str, within)))._formula.text}"
        if isinstance(value, timedelta):
            return value.total_seconds()
        if value is None or isinstance(value, int | float):
            return value
        raise misuse(f"an input takes a wire, number, bool, text, list or dict, not a {type(value).__name__}")

    def _as_node(self, value: object, id: str = "") -> Wire:
        """A port that has this value."""
        origin, operators = caller(), tuple[tuple[int, Origin], ...]()
        if isinstance(value, str) and OPEN in value:
            written = {"type": "text", "text": self._template(value)}
        elif isinstance(value, Wire | str):
            wire = value if isinstance(value, Wire) else join(("", ""), [value])
            require_own(wire, self)
            if not wire._formula.depth:
                return wire
            written, operators = {"type": "expr", "expr": wire._formula.text}, wire._formula.origins
            origin = operators[0][1]
        else:
            written = {"type": "constant", "value": self._input(value, ())}
        named = id if ids.is_id(id) and self._is_free(id, written, None) else None
        return Node(self, self._keep(named, None, Made(written, origin, operators)), written["type"], None)

    def _mark(self, wire: Wire, spec: str) -> str:
        """What stands for a wire in an f-string. So all else in the string is known to be plain text."""
        mark = f"{OPEN}{{{wire._formula.text}{spec and ':'}{spec}}}{CLOSE}"
        self._marks[mark] = wire, spec
        return mark

    def _pieces(self, text: str) -> tuple[list[str], list[tuple[Wire, str]]]:
        """The plain parts of an f-string, and the wire and format between each two."""
        parts = _MARK.split(text)
        if OPEN in "".join(parts[::2]) or not self._marks.keys() >= set(parts[1::2]):
            raise misuse("this text has a wire of another graph in it, or one that was cut or changed")
        return parts[::2], [self._marks[mark] for mark in parts[1::2]]

    def _expression(self, value: object) -> Wire:
        if isinstance(value, str):
            words, fields = self._pieces(value)
            return join(words, [wire for wire, _ in fields], owner=self)
        return join(("", ""), [value], enclosed=True, owner=self)

    def _template(self, value: object) -> str:
        if not isinstance(value, Wire | str):
            raise misuse(f"this takes a text or an f-string, not a {type(value).__name__}")
        words, fields = self._pieces(value if isinstance(value, str) else self._mark(value, ""))
        parts = [self._words(words[0])]
        for (wire, spec), after in zip(fields, words[1:], strict=True):
            parts += [f"{{{self._as_node(wire)._formula.text}{spec and ':'}{spec}}}", self._words(after)]
        return "".join(parts)

    def _words(self, text: str) -> str:
        if "$" in text and (text.startswith("$") or text.endswith("$") or _MENTION.search(text)):
            return f"{{{self._as_node(text)._formula.text}}}"  # or it could be taken for a name
        return text.replace("{", "{{").replace("}", "}}")

    def _setting(self, given: object, key: str) -> Value:
        value = plain(given)
        if isinstance(value, list):
            return [self._setting(item, key) for item in value]
        if isinstance(value, dict):
            return {_field(name): self._setting(item, key) for name, item in value.items()}
        if isinstance(value, Wire):
            return f"${self._parameter(value, key)}"
        if isinstance(value, str):
            words, fields = self._pieces(value)
            names = [f"${{{self._parameter(wire, key)}}}" for wire, _ in fields]
            words = [re.sub(r"\$(?=[a-z{])", "$$", word) for word in words]
            return "".join(word + name for word, name in zip(words, [*names, ""], strict=True))
        return written_setting(value, key)

    def _parameter(self, wire: Wire, key: str) -> str:
        require_own(wire, self)
        if wire._formula.text not in self._reserved:
            raise misuse(f"'{key}' is a setting, which takes a value or a parameter, and not a wire")
        return wire._formula.text


def _unescaped(written: dict[str, Value]) -> dict[str, Value]:
    """Where there is no parameter or input, the language takes a `$` in a setting as it is."""
    kind = LIBRARY.kinds.get(written["type"]) if "$$" in str(written) else None
    names = {each.name for each in kind.settings} if kind else set()
    return {key: substituted(value, {}, key) if key in names else value for key, value in written.items()}


def _field(name: object) -> str:
    if not isinstance(name, str) or OPEN in name:
        raise misuse(f"a field is named by a plain text, not by {name!r}")
    return str(name)
