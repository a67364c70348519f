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
from baton.graph.plan import Plan, Region
from baton.graph.planner import plan
from baton.graph.program import Outline
from baton.graph.types import Value
from baton.nodes import LIBRARY

_FILE_PREFIX: Final = "<baton shape "


class Log(Protocol):
    """What a cycle tells the runtime."""

    def emit(self, node: str, value: Value) -> None: ...
    def miss(self, node: str) -> None: ...
    def fail(self, node: str, code: int | str) -> None: ...


class Shape:
    def __init__(self, planned: Plan, region: Region | None = None) -> None:
        self.plan = planned
        self.layout = Layout()
        self.source = write_module(planned, self.layout, region)
        module = load(self.source, self.layout.objects)
        self.table: Callable[[], Any] = module["Table"]
        self.cycle: Callable[[Any, int, int, list[int], Log], None] = module["cycle"]
        self.rest: Callable[[Any, int, list[int]], None] = module["rest"]
        self.test: Callable[[Any, int, int, list[int], Log], None] = module.get("test", _nothing)
        self.reveal: Callable[[Any, int, list[int]], None] = module.get("reveal", _nothing)
        self.native: Any = None  # for the runtime: how far this shape is on its way to the native tier
        regions = {id: planned.nodes[id].region for id in self.layout.memories}
        self.bodies = {id: Shape(each.plan, each) for id, each in regions.items() if each}

    @property
    def listing(self) -> str:
        """The source, followed by that of the graphs inside nodes."""
        inside = (f"# Inside the node {id}\n{body.listing}" for id, body in self.bodies.items())
        return "\n\n".join([self.source, *inside])


def _nothing(*_: object) -> None:
    pass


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
    weakref.finalize(next(reversed(module.values())), linecache.cache.pop, file, None)
    return module


def is_generated(code: CodeType) -> bool:
    return code.co_filename.startswith(_FILE_PREFIX)


@lru_cache(maxsize=2048)
def shape_of(outlines: tuple[Outline, ...]) -> Shape:
    return Shape(plan(outlines, LIBRARY))
