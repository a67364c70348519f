"""Checks programs and turns them into Python, once for each shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from baton.compiler.shapes import Shape, shape_of
from baton.graph.faults import Fault, ProgramError
from baton.graph.keys import key_faults
from baton.graph.plan import Finding, ShapeError
from baton.graph.program import Program, read_program
from baton.graph.sizes import size_findings
from baton.graph.stages import cut_of
from baton.graph.triggers import producer_warnings, trigger_faults
from baton.graph.types import SCALARS, Scalar, Value
from baton.nodes import LIBRARY


class Feed(NamedTuple):
    node: str
    subject: str
    field: str | None
    of: Scalar
    initial: Value
    starts_from_last: bool


@dataclass(frozen=True, slots=True)
class Compiled:
    program: Program
    shape: Shape

    @property
    def feeds(self) -> tuple[Feed, ...]:
        return tuple(
            Feed(id, s["subject"], s["field"], SCALARS[s["of"]], s["initial"], s["start"] == "last")
            for id, node in self.program.nodes.items()
            if "subject" in (s := node.settings)
        )

    def warnings(self) -> list[Fault]:
        plan = self.shape.plan
        return [*_placed(plan.warnings, self.program), *producer_warnings(self.program, plan)]


def read_definition(definition: Value) -> tuple[Program, list[Fault]]:
    """The program as far as it can be read, with its patches inlined, but not yet planned."""
    return read_program(definition, LIBRARY.kinds)


def compile_program(definition: Value) -> Compiled:
    """Check a program given as plain data. Raises ProgramError with every fault."""
    program, faults = read_definition(definition)
    try:
        shape = shape_of(tuple(node.outline for node in program.nodes.values()))
    except ShapeError as error:
        faults += _placed(error.findings, program)
        raise ProgramError(*faults, *trigger_faults(program, error.groups)) from None
    faults += trigger_faults(program, shape.plan.groups)
    faults = faults or list(key_faults(program, shape.plan))
    if not faults:
        keeps = tuple(node.kind.keeps(program.nodes[id].settings) for id, node in shape.plan.nodes.items())
        faults = _placed(_size_findings(shape, keeps), program)
    if faults:
        raise ProgramError(*faults)
    if program.stages:
        cut_of(program, shape.plan)
    return Compiled(program, shape)


@lru_cache(maxsize=256)
def _size_findings(shape: Shape, keeps: tuple[int, ...]) -> tuple[Finding, ...]:
    return tuple(size_findings(shape.plan, dict(zip(shape.plan.nodes, keeps, strict=True))))


def _placed(findings: Iterable[Finding], program: Program) -> list[Fault]:
    return [Fault(program.nodes[node].places[at], cause) for node, at, cause, *_ in findings]
