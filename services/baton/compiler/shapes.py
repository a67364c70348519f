"""The compiled code of a shape, shared by all programs that differ only in literals."""

import hashlib
import linecache
import weakref
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import CodeType
from typing import Any, Final, Protocol

from baton.compiler.names import Layout
from baton.compiler.source import BETWEEN_DEFINITIONS, write_module
from baton.graph.plan import Plan, plan
from baton.graph.program import Outline
from baton.graph.types import Value
from baton.nodes import LIBRARY

_FILE_PREFIX: Final = "<baton shape "


class Log(Protocol):
    """What a cycle tells the runtime."""

    def emit(self, node: str, value: Value) -> None: ...
    def miss(self, node: str) -> None: ...
    def fail(self, node: str, code: int) -> None: ...


class Shape:
    def __init__(self, planned: Plan) -> None:
        self.plan = planned
        self.layout = Layout()
        self.source = write_module(planned, self.layout)
        module = load(self.source, self.layout.objects)
        self.table: Callable[[], Any] = module["Table"]
        self.cycle: Callable[[Any, int, int, list[int], Log], None] = module["cycle"]
        self.rest: Callable[[Any, int, list[int]], None] = module["rest"]


def load(source: str, objects: Mapping[str, Any]) -> dict[str, Any]:
    """Run generated source, and give what it defines."""
    file = f"{_FILE_PREFIX}{hashlib.sha256(source.encode()).hexdigest()[:12]}>"
    module = dict(objects)
    lines_before = 0
    for definition in source.split(BETWEEN_DEFINITIONS):
        exec(compile("\n" * lines_before + definition, file, "exec"), module)
        lines_before += (definition + BETWEEN_DEFINITIONS).count("\n")
    # Tracebacks and debuggers find the source here.
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    weakref.finalize(module["cycle"], linecache.cache.pop, file, None)
    return module


def is_generated(code: CodeType) -> bool:
    return code.co_filename.startswith(_FILE_PREFIX)


@lru_cache(maxsize=2048)
def shape_of(outlines: tuple[Outline, ...]) -> Shape:
    return Shape(plan(outlines, LIBRARY))
