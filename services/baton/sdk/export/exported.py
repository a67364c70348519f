"""The program of an exported module. This runs in that module's own copy of the engine."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

from baton.compiler import Compiled, compile_program, functions, shapes
from baton.graph.types import Value
from baton.nodes import shipped
from baton.nodes.registry import PACKAGES
from baton.sdk.runnable import Runnable


def digest(source: str) -> str:
    return hashlib.sha256(source.encode()).hexdigest()[:12]


class Exported(Runnable):
    """`written` has the code in the file, by the digest of the source for which it stands."""

    def __init__(
        self, definition: Value, written: Mapping[str, Callable[..., dict[str, Any]]], patches: list[str]
    ) -> None:
        self.unwritten: dict[str, list[str]] = {}  # other source, and the names that it needs
        generate = shapes.load

        def load(source: str, objects: Mapping[str, Any]) -> dict[str, Any]:
            if code := written.get(digest(source)):
                return code(**objects)
            self.unwritten[source] = list(objects)
            return generate(source, objects)

        for module in (shapes, functions):
            vars(module)["load"] = load
        shipped.CONTENTS[:] = [each.encode() for each in patches]
        shipped.shipped_patches.cache_clear()  # declaring a custom node has looked already
        PACKAGES.is_loaded = True  # the file has all that it needs of them
        self._compiled = compile_program(definition)

    def compiled(self) -> Compiled:
        return self._compiled
