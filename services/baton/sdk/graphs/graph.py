"""A program that is built in Python."""

import copy
import re
import warnings
from collections.abc import Mapping
from typing import Literal

from baton.compiler import Compiled, compile_program
from baton.graph.faults import Fault, Path, ProgramError, printable
from baton.graph.types import Value
from baton.sdk.graphs.builder import Builder
from baton.sdk.graphs.calls import Calls
from baton.sdk.graphs.origins import GraphError, Origin, caller
from baton.sdk.graphs.yaml_text import yaml_lines
from baton.sdk.runnable import Runnable


class GraphWarning(UserWarning):
    """What `baton check` would warn of, such as a node that nothing uses."""


class Graph(Calls, Runnable):
    """A program. It has a method for each type of node, which adds one and gives its ports."""

    def __init__(
        self,
        name: str,
        *,
        trigger: Literal["all", "any"] | None = None,
        clock: Literal["wall", "data"] | None = None,
        on_error: Literal["skip", "pause"] | None = None,
        each: str | Mapping[str, object] | None = None,
    ) -> None:
        super().__init__()
        self.name, self._origin = name, caller()
        keys = {"trigger": trigger, "clock": clock, "on_error": on_error, "each": each}
        self._keys = {key: self._setting(value, key) for key, value in keys.items() if value is not None}
        self._checked: tuple[int, Compiled] | None = None

    def __repr__(self) -> str:
        return f"<graph {self.name} of {len(self._nodes):,} nodes>"

    def compiled(self) -> Compiled:
        """Check it. Raises GraphError with every fault, each at the line of Python that made it."""
        size = len(self._nodes) + len(self._reserved)  # nothing is ever changed or removed
        if self._checked is None or self._checked[0] != size:
            try:
                compiled = compile_program(copy.deepcopy(self._written()))
            except ProgramError as error:
                raise GraphError(self._described(error.faults)) from None
            for warning in compiled.warnings():
                warnings.warn_explicit(warning.cause, GraphWarning, *self._origin_of(warning))
            self._checked = size, compiled
        return self._checked[1]

    def check(self) -> None:
        """Raise GraphError unless it is a sound program. Whatever runs it or writes it out does so too."""
        self.compiled()

    def definition(self) -> dict[str, Value]:
        """The program as plain data, as a YAML or JSON file would hold it."""
        self.check()
        return copy.deepcopy(self._written())

    def to_yaml(self) -> str:
        return "".join(f"{line}\n" for _, line in yaml_lines(self.definition()))

    def to_module(self) -> str:
        """The program as a stand-alone Python module, as `baton export` writes it."""
        from baton.sdk.export.writer import export

        return export(self.compiled())

    def as_file(self) -> tuple[str, bytes]:
        """What a client sends."""
        return f"<{self.name}>", self.to_yaml().encode()

    def relocated(self, message: str) -> str:
        """A gateway's message, with each place in `as_file` turned into one in the Python."""
        paths = [path for path, _ in yaml_lines(self._written())]

        def placed(found: re.Match[str]) -> str:
            return self._origin_at(paths[int(found[1]) - 1], None).describe(found[2])

        return re.sub(rf"^<{re.escape(self.name)}>:(\d+):\d+: (.*)", placed, message, flags=re.MULTILINE)

    def _written(self) -> dict[str, Value]:
        patches = {name: patch.written for name, patch in self._patches.items()}
        parts = {key: part for key, part in {"patches": patches}.items() if part}
        return {"name": self.name, **self._keys, **parts, "nodes": self._written_nodes()}

    def _described(self, faults: tuple[Fault, ...]) -> str:
        placed = sorted((self._origin_of(fault), printable(fault.cause)) for fault in faults)
        return "\n".join(dict.fromkeys(origin.describe(cause) for origin, cause in placed))

    def _origin_of(self, fault: Fault) -> Origin:
        return self._origin_at(fault.place.path, fault.place.offset)

    def _origin_at(self, path: Path, offset: int | None) -> Origin:
        builder: Builder = self
        origin = self._origin
        if path[:1] == ("patches",) and (patch := self._patches.get(str(path[1:2] and path[1]))):
            builder, origin, path = patch.body, patch.origin, path[2:]
        if path[:1] == ("nodes",) and (made := builder._nodes.get(str(path[1:2] and path[1]))):
            return dict(reversed(made.operators)).get(offset or 0, made.origin)
        return origin
