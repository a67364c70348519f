"""Names in generated source. They come from node ids, which are checked; other text never does."""

import builtins
import keyword
import re
from collections.abc import Hashable
from typing import Any

from baton.graph import limits
from baton.graph.types import Type, Value


def identifier(id: str) -> str:
    """A node inside a patch has an id such as `use/inner`."""
    return re.sub(r"[^A-Za-z0-9_]", "_", id.replace("/", "__"))


class Names:
    """Gives each thing one name: the one asked for, with a number added if that is taken."""

    def __init__(self, *reserved: str) -> None:
        self._given: dict[Hashable, str] = {}
        self._taken = {*reserved, *keyword.kwlist}
        self._last_number: dict[str, int] = {}

    def of(self, thing: Hashable, wanted: str) -> str:
        if thing not in self._given:
            name = wanted = identifier(wanted)
            while name in self._taken:
                self._last_number[wanted] = self._last_number.get(wanted, 1) + 1
                name = f"{wanted}_{self._last_number[wanted]}"
            self._taken.add(name)
            self._given[thing] = name
        return self._given[thing]


class Layout:
    """The attributes of a shape's table, and the objects that its source refers to."""

    def __init__(self) -> None:
        self._attributes = Names()
        self._globals = Names(
            "t", "ran", "now", "fault", "log", "cycle", "rest", "test", "reveal", *dir(builtins)
        )
        self.ports: dict[str, dict[str, str]] = {}  # node -> port -> attribute
        self.literals: dict[str, tuple[str, int, Type]] = {}  # attribute -> node, index, type
        self.settings: dict[str, tuple[str, str]] = {}  # attribute -> node, setting
        self.slices: dict[str, tuple[str, str]] = {}  # node -> the attributes of its floats and ints
        self.memories: dict[str, str] = {}  # node -> attribute
        self.runs_on: dict[str, int] = {}  # node -> the cycles in which it runs
        self.bits: dict[str, int] = {}  # node -> the bit of the cycles that it starts
        self.initial: dict[
            str, Value
        ] = {}  # attribute -> value, for what belongs to no node and is not saved
        self.elided: list[str] = []  # the ports inside chains
        self.room: str | None = None  # in a body, the attribute with the bytes of text that a node may make
        self.objects: dict[str, Any] = {}

    def port(self, node: str, port: str) -> str:
        name = self._attributes.of(
            ("port", node, port), node if port == "value" else f"{node}_{port.lstrip('_')}"
        )
        self.ports.setdefault(node, {})[port] = name
        return name

    def literal(self, node: str, index: int, of: Type) -> str:
        name = self._attributes.of(("literal", node, index, of), f"{node}_literal{index}")
        self.literals[name] = node, index, of
        return name

    def setting(self, node: str, setting: str) -> str:
        name = self._attributes.of(("setting", node, setting), f"{node}_{setting}")
        self.settings[name] = node, setting
        return name

    def slice(self, node: str, buffer: str) -> str:
        if buffer == "memory":
            return self.memories.setdefault(node, self._attributes.of((buffer, node), f"{node}_memory"))
        floats, ints = (self._attributes.of((each, node), f"{node}_{each}") for each in ("floats", "ints"))
        self.slices[node] = floats, ints
        return floats if buffer == "floats" else ints

    def flag(self, node: str, depth: int, wanted: str) -> str:
        self.initial[name := self._attributes.of(("flag", node, depth), wanted)] = True
        return name

    def share(self) -> str:
        self.room = self._attributes.of("room", "room")
        self.initial[self.room] = limits.STATE_BYTES
        return self.room

    def function(self, node: str, wanted: str) -> str:
        return self._globals.of(("function", node), wanted)

    def refer(self, thing: object, wanted: str) -> str:
        name = self._globals.of(id(thing), wanted)
        self.objects[name] = thing
        return name

    def attributes(self) -> list[str]:
        ports = [name for names in self.ports.values() for name in names.values()]
        return [
            *ports,
            *self.literals,
            *self.settings,
            *(name for pair in self.slices.values() for name in pair),
            *self.memories.values(),
            *self.initial,
        ]
