"""A program that is built in Python."""

import copy
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Final, Literal, Self

from baton.compiler import Compiled
from baton.compiler.files import compile_files
from baton.compiler.libraries import read_library
from baton.graph.faults import Path, suggest
from baton.graph.types import Value
from baton.graph.yaml_text import yaml_lines, yaml_text
from baton.sdk.graphs.builder import Builder, Param
from baton.sdk.graphs.calls import Calls
from baton.sdk.graphs.origins import GraphError, Origin, caller, misuse
from baton.sdk.graphs.signatures import written_setting
from baton.sdk.graphs.wires import Formula, plain
from baton.sdk.runnable import Runnable

_TYPE_NAMES: Final[dict[object, str]] = {
    bool: "bool",
    int: "int",
    float: "number",
    str: "text",
    datetime: "time",
    timedelta: "duration",
}
_EXPRESSION_START: Final = re.compile(r'\{type: expr, expr: "')


class GraphWarning(UserWarning):
    """What `baton check` would warn of, such as a node that nothing uses."""


class Graph(Calls, Runnable):
    """A program. It has a method for each type of node, which adds one and gives its ports.

    `imports` are YAML libraries, whose patches `node` can then name.
    """

    def __init__(
        self,
        name: str,
        *,
        trigger: Literal["all", "any"] | None = None,
        clock: Literal["wall", "data"] | None = None,
        on_error: Literal["skip", "pause"] | None = None,
        each: str | Mapping[str, object] | None = None,
        imports: Iterable[str | os.PathLike[str]] = (),
    ) -> None:
        super().__init__()
        self._name, self._origin = name, caller()
        keys = {"trigger": trigger, "clock": clock, "on_error": on_error, "each": each}
        self._keys = {key: self._setting(value, key) for key, value in keys.items() if value is not None}
        self._imports = list(map(os.path.abspath, [imports] if isinstance(imports, str) else imports))
        self._params: dict[str, tuple[dict[str, Value], Origin]] = {}
        self._checked: tuple[int, Compiled] | None = None

    @property
    def name(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"<graph {self.name} of {len(self._nodes):,} nodes>"

    def param(self, name: str, default: object = None, *, type: object = None) -> Param:
        """A parameter, which `with_params` or --set gives its value. It can be a wire or a setting.

        `type` is a Python type or one as YAML writes it, such as ["number"]; by default that of `default`.
        """
        of = plain(default).__class__ if type is None else type
        if not isinstance(of, str | list | dict) and of not in _TYPE_NAMES:
            raise misuse(f"the parameter '{name}' needs a type=, such as float, str or [\"number\"]")
        declared = {"type": of if isinstance(of, str | list | dict) else _TYPE_NAMES[of]}
        self._reserve(name)
        self._params[name] = (
            declared | ({} if default is None else {"default": _value(default, name)}),
            caller(),
        )
        return Param(self, Formula(name))

    def with_params(self, name: str | None = None, /, **values: object) -> Self:
        """A copy with these values, and perhaps another name."""
        other = copy.copy(self)
        vars(other).update({key: copy.copy(part) for key, part in vars(self).items()})
        other._name, other._checked = name or self._name, None
        for key, value in values.items():
            if key not in self._params:
                raise misuse(f"there is no parameter '{key}'{suggest(key, self._params, or_list='it has')}")
            other._params[key] = self._params[key][0] | {"default": _value(value, key)}, caller()
        return other

    def compiled(self) -> Compiled:
        size = len(self._nodes) + len(self._params)  # nothing is ever changed or removed
        if self._checked is None or self._checked[0] != size:
            written = self._written()
            report = compile_files([(self._file, yaml_text(written).encode())], read=read_library)
            if report.faults:
                raise GraphError(self._relocated("\n".join(report.faults), written))
            lines = list(yaml_lines(written)) if report.warnings else []
            for warning in report.warnings:
                place, _, cause = warning.partition(": warning: ")
                found = self._position.fullmatch(place)
                origin = self._origin_of(found, lines) if found else self._origin
                warnings.warn_explicit(self._relocated(cause, written), GraphWarning, *origin)
            self._checked = size, report.programs[0]
        return self._checked[1]

    def check(self) -> None:
        """Raise GraphError with every fault, each at its line of Python. Running it does so too."""
        self.compiled()

    def definition(self) -> dict[str, Value]:
        """The program as plain data that stands alone. It is not checked while a parameter has no value."""
        is_template = any("default" not in declared for declared, _ in self._params.values())
        return copy.deepcopy(self._written() if is_template else self.compiled().program.definition)

    def to_yaml(self) -> str:
        return yaml_text(self.definition())

    def to_module(self) -> str:
        """The program as a stand-alone Python module, as `baton export` writes it."""
        from baton.sdk.export.writer import export

        return export(self.compiled())

    def as_file(self) -> tuple[str, bytes]:
        """What a client sends."""
        return self._file, yaml_text(self.compiled().program.definition).encode()

    def relocated(self, message: str) -> str:
        """A gateway's message, with each place in `as_file` turned into one in the Python."""
        return self._relocated(message, self.compiled().program.definition)

    @property
    def _file(self) -> str:
        return f"<{self.name!s:.128}>" if str(self.name).isprintable() else "<graph>"

    @property
    def _position(self) -> re.Pattern[str]:
        return re.compile(rf"{re.escape(self._file)}:(\d+):(\d+)")

    def _written(self) -> dict[str, Value]:
        sections = {
            "import": self._imports,
            "params": {name: declared for name, (declared, _) in self._params.items()},
            "patches": {name: patch.written for name, patch in self._patches.items()},
        }
        filled = {key: section for key, section in sections.items() if section}
        return {"name": self.name, **self._keys, **filled, "nodes": self._written_nodes()}

    def _relocated(self, message: str, written: dict[str, Value]) -> str:
        lines, position, told = list(yaml_lines(written)), self._position, []
        for line in message.splitlines():
            start = position.match(line)
            rest = line[start.end() + 2 :] if start else line
            cause = position.sub(lambda found: "{}:{}".format(*self._origin_of(found, lines)), rest)
            told.append(self._origin_of(start, lines).describe(cause) if start else cause)
        return "\n".join(dict.fromkeys(told))

    def _origin_of(self, position: re.Match[str], lines: list[tuple[Path, str]]) -> Origin:
        path, text = lines[min(int(position[1]), len(lines)) - 1]
        builder: Builder = self
        origin, names = self._origin, [*map(str, path), "", ""]
        if names[0] == "params" and names[1] in self._params:
            return self._params[names[1]][1]
        if names[0] == "patches" and (patch := self._patches.get(names[1])):
            builder, origin, names = patch.body, patch.origin, names[2:]
        if names[0] == "nodes" and (made := builder._nodes.get(names[1])):
            start = _EXPRESSION_START.search(text)
            offset = int(position[2]) - 1 - start.end() if start else -1
            return dict(reversed(made.operators)).get(offset, made.origin)
        return origin


def _value(given: object, name: str) -> Value:
    if isinstance(value := plain(given), list):
        return [_value(item, name) for item in value]
    if isinstance(value, dict):
        return {key: _value(item, name) for key, item in value.items()}
    return written_setting(value, name)
