"""Writes a shape's `cycle` and `rest` once more, for numba: the same lines, where it can take a node.

In their place, the other nodes get a call to Python, or a row in the log from which Python goes on later.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from baton.compiler.blocks import Block, Function, indented
from baton.compiler.chains import Chain
from baton.compiler.guards import guarded
from baton.compiler.names import Layout
from baton.compiler.native import kernels
from baton.compiler.native.placing import Place, Placement, emit_of, is_called_back
from baton.compiler.native.records import SLICES, Cell, Cells
from baton.compiler.shapes import load
from baton.compiler.source import BETWEEN_DEFINITIONS, RUNNING, Module, defined
from baton.compiler.statements import Writer
from baton.graph import terms as t
from baton.graph import wiring
from baton.graph.inference import Call
from baton.graph.plan import Plan, PlannedNode
from baton.graph.types import BOOL, Type
from baton.nodes.kernels import as_number

# A row of the log: what happened, to which member, in which cycle, at what time; and then its details.
WHAT, MEMBER, CYCLE, TIME, DETAILS = range(5)
FAILED: Final = -1  # the details are the node and the cause. From 0 on, `what` numbers the outputs

_ATTRIBUTE: Final = re.compile(r"\bt\.(\w+)")
_TEXT: Final = re.compile(r"'([\w/]*)'")


class Part(NamedTuple):
    """Lines of the Python tier, as a function like `cycle`, with the cells to copy before and after it."""

    node: str
    reads: tuple[Cell, ...]
    writes: tuple[Cell, ...]
    name: str


class Callback(NamedTuple):
    """A Python function that native code calls. Its arguments and its result pass through the frame."""

    function: Callable[..., Any]
    first: str  # what it takes before those: "fault", "member" or ""
    arguments: tuple[Cell, ...]
    result: Cell | None


class Adapted(Module):
    def __init__(self, plan: Plan, placement: Placement, table: Cells, frame: Cells) -> None:
        """It adds its cells to the two records."""
        super().__init__(plan, Layout(), None)
        self.source()  # which gives every attribute the name that it has on the Python tier
        self._placement, self._live = placement, sum(node.bit for node in plan.nodes.values())
        self.table, self.frame, self._given = table, frame, len(table)
        self.texts = {text: number for number, text in enumerate(kernels.first_texts())}
        self.calls: list[Part | Callback] = []
        self.outputs: list[Part] = []  # each reads from a row of the log
        self.kernels = {"float": kernels.name_of(as_number)}
        self.definitions: list[str] = []
        self._python = [each.definition for each in self._passes.values()]
        self._put_off_sources = wiring.readers_of({id: plan.readers[id] for id in placement.of(Place.LATER)})
        for id, ports in self._layout.ports.items():
            for port in (port for port in ports if placement.is_held(id, port)):
                self.table.add(ports[port], plan.nodes[id].ports[port], optional=True)
        self.ports = tuple(table.values())[self._given :]
        self._write()
        later = [node for node in self._nodes if placement.places[node.id] is Place.LATER]
        self._define("reveal", self._shown(later))
        self.python = load(BETWEEN_DEFINITIONS.join(self._python) + "\n", self._layout.objects)
        self.put_off_literals = {  # which only Python reads
            name: literal
            for name, literal in self._layout.literals.items()
            if placement.places[literal[0]] is Place.LATER
        }

    def _write(self) -> None:
        members, steps = self._members(tested=False), self._steps

        def cycle(function: Function) -> list[Block]:
            late = (self._placed(steps.late, runs=True)([node]) for node in self._nodes)
            running = guarded(function, members, self._placed(steps.running, runs=True), closes=True)
            return [*running, *(block for blocks in late for block in blocks)]

        written = [
            *defined("cycle", RUNNING, "", cycle),
            *defined("rest", RUNNING, "", lambda f: guarded(f, members, self._placed(steps.resting))),
        ]
        callbacks = self._bind_functions()
        for definition in written:
            definition = _TEXT.sub(
                lambda text: str(self.texts.setdefault(text[1], len(self.texts))), definition
            )
            definition = definition.replace("log.fail(", "_fail(log, t, ").replace(
                "CAUSES[fault[0]]", "fault[0]"
            )
            self.definitions.append(callbacks.sub(r"\g<0>log, ", definition))
        self._add_cells("\n".join(written))

    def _placed(
        self, blocks_of: Callable[[Chain], Iterable[Block]], *, runs: bool = False
    ) -> Callable[[Chain], Iterator[Block]]:
        """Cycles with a start's bit run on Python, so what only they need is left out."""

        def placed(chain: Chain) -> Iterator[Block]:
            node, place = chain[-1], self._placement.places[chain[-1].id]
            for mask, lines in blocks_of(chain):
                if not (lines and (mask := mask & self._live)):
                    continue
                if place is Place.NATIVE:
                    yield mask, lines
                elif place is Place.PYTHON:
                    yield mask, self._under_guard(node, self._called(node, lines, runs=runs))
                elif emit_of(node):
                    yield mask, self._under_guard(node, self._logged(node, lines))

        return placed

    def _under_guard(self, node: PlannedNode, lines: list[str]) -> list[str]:
        if (guard := self._placement.guard(node)) != t.TRUE:
            lines = [f"if {Writer(node.id, self._layout).truth(guard)}:", *indented(lines)]
        return [f"# {node.id}: {node.kind.name}, on Python", *lines]

    def _called(self, node: PlannedNode, lines: list[str], *, runs: bool) -> list[str]:
        own = tuple(self.table[name] for name in self._layout.ports[node.id].values() if name in self.table)
        if runs and node.id in self._layout.slices:
            lines = [*lines, f"log.make_room({node.id!r})"]
        name = self._define(f"part{len(self.calls)}", lines)
        self.calls.append(
            Part(node.id, tuple(each for each in self._read(lines) if each not in own), own, name)
        )
        return [f"_call(log, {len(self.calls) - 1}, ran)"]

    def _logged(self, node: PlannedNode, lines: list[str]) -> list[str]:
        lines = [*self._shown(self._put_off_for(node)), *lines]
        cells = self._read(lines)
        in_row = tuple(cell._replace(at=DETAILS + 2 * number) for number, cell in enumerate(cells))
        self.outputs.append(Part(node.id, in_row, (), self._define(f"output{len(self.outputs)}", lines)))
        copies = (
            f"log.notes[_row + {there.at + word}] = _word(t, {here.at + word})"
            for here, there in zip(cells, in_row, strict=True)
            for word in (0, 1)
        )
        return [f"_row = _note(log, t, {len(self.outputs) - 1})", *copies]

    def _put_off_for(self, output: PlannedNode) -> list[PlannedNode]:
        needed = wiring.reachable([output.id], self._put_off_sources)
        return [node for node in self._nodes if node.id in needed]

    def _shown(self, nodes: Iterable[PlannedNode]) -> list[str]:
        return [line for node in nodes for line in self._steps.revealing(node)[1]]

    def _read(self, lines: Sequence[str]) -> list[Cell]:
        names = dict.fromkeys(_ATTRIBUTE.findall("\n".join(lines)))
        return [self.table[name] for name in names if name in self.table]

    def _define(self, name: str, lines: Sequence[str]) -> str:
        self._python.append("\n".join([f"def _{name}({RUNNING}):", *indented(lines or ["pass"])]))
        return f"_{name}"

    def _native_parts(self) -> Iterator[tuple[str, t.Term]]:
        for id in self._placement.of(Place.NATIVE):
            for rule in self._plan.nodes[id].rules:
                yield from ((id, part) for term in (rule.term, rule.resting) if term for part in t.walk(term))

    def _bind_functions(self) -> re.Pattern[str]:
        """Gives the pattern of the calls that go back to Python."""
        names = {id(thing): name for name, thing in self._layout.objects.items()}
        called: dict[str, None] = {}
        for _, part in self._native_parts():
            if isinstance(part, Call) and (name := names.get(id((overload := part.overload).function))):
                if kernels.is_kernel(overload.function):
                    self.kernels[name] = kernels.name_of(overload.function)
                elif is_called_back(overload) and name not in called:
                    called[name] = None
                    first, optional = "".join(overload.buffers), overload.optional
                    self.call_back(
                        name, overload.function, first, overload.parameters, overload.result, optional
                    )
        return re.compile(rf"(?<![\w.])(?:{'|'.join(called) or '(?!)'})\(")

    def call_back(
        self,
        name: str,
        function: Callable[..., Any],
        first: str,
        parameters: Sequence[Type],
        result: Type | None = None,
        optional: bool = False,
    ) -> None:
        """Define `name(log, ...)` for native code."""
        number, has_fault = len(self.calls), first == "fault"
        given = [f"call{number}_{index}" for index in range(len(parameters))]
        arguments = (
            self.frame.add(each, of, optional=True) for each, of in zip(given, parameters, strict=True)
        )
        answer = self.frame.add(f"call{number}", result, optional=optional) if result else None
        self.calls.append(Callback(function, first, tuple(arguments), answer))
        lines = [
            *(f"log.{each} = {each}" for each in given),
            *["log.fault = fault[0]"] * has_fault,
            f"_call(log, {number}, 0)",
            *["fault[0] = log.fault"] * has_fault,
            f"return log.call{number}" if result else "return",
        ]
        heading = f"def {name}({', '.join(['log', *['fault'] * has_fault, *given])}):"
        self.definitions.append("\n".join([heading, *indented(lines)]))

    def _add_cells(self, source: str) -> None:
        layout, table = self._layout, self.table
        written = set(layout.attributes())  # a value that stands in for one that is never absent is not
        for id, part in self._native_parts():
            match part:
                case t.Literal(index, of) if (name := layout.literal(id, index, of)) in written:
                    table.add(name, of)
                case t.Set(setting, of) if (name := layout.setting(id, setting)) in written:
                    table.add(name, of)
        for id in self._placement.of(Place.NATIVE):
            for name, items in zip(layout.slices.get(id, ()), SLICES, strict=False):
                table.add(name, items)
        self.state = tuple(table.values())[self._given :]
        # The flags of branches start open. A branch whose root only Python has is never passed over.
        others = [name for name in dict.fromkeys(_ATTRIBUTE.findall(source)) if name not in table]
        self.flags = tuple(table.add(name, BOOL) for name in others)
