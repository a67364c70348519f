"""Checks programs and turns them into Python, once for each shape."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from baton.compiler.functions import build
from baton.compiler.shapes import Shape, shape_of
from baton.graph.blank_types import blank_faults
from baton.graph.definitions import read_program
from baton.graph.faults import Fault, ProgramError
from baton.graph.keys import key_faults, with_key_advice
from baton.graph.plan import Finding, ShapeError
from baton.graph.program import Program
from baton.graph.sizes import Inside, keeps_of, size_findings
from baton.graph.stages import cut_of
from baton.graph.triggers import producer_warnings, trigger_faults
from baton.graph.types import SCALARS, Scalar, Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches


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
        plan, program = self.shape.plan, self.program
        found = [
            each for each in plan.warnings if each.node not in program.offered or plan.readers[each.node]
        ]
        return [*_placed(found, program), *program.warnings, *producer_warnings(program, plan)]


def read_definition(definition: Value) -> tuple[Program, list[Fault]]:
    """The program as far as it can be read, with its patches inlined, but not yet planned."""
    return read_program(definition, LIBRARY, shipped_patches(), build)


def compile_program(definition: Value) -> Compiled:
    """Check a program given as plain data. Raises ProgramError with every fault."""
    return compile_read(*read_definition(definition))


def compile_read(program: Program, faults: list[Fault]) -> Compiled:
    """Takes what `read_definition` gives. Raises ProgramError."""
    try:
        shape = shape_of(tuple(node.outline for node in program.nodes.values()))
    except ShapeError as error:
        faults = [with_key_advice(each, program) for each in (*faults, *_placed(error.findings, program))]
        raise ProgramError(*faults, *trigger_faults(program, error.groups)) from None
    faults += trigger_faults(program, shape.plan.groups)
    faults = faults or [*key_faults(program, shape.plan), *blank_faults(program, shape.plan)]
    if not faults:
        faults = _placed(_size_findings(shape, keeps_of(shape.plan, program.nodes)), program)
    if faults:
        raise ProgramError(*faults)
    if program.stages:
        cut_of(program, shape.plan)
    return Compiled(program, shape)


@lru_cache(maxsize=256)
def _size_findings(shape: Shape, keeps: tuple[int | Inside, ...]) -> tuple[Finding, ...]:
    return tuple(size_findings(shape.plan, dict(zip(shape.plan.nodes, keeps, strict=True))))


def _placed(findings: Iterable[Finding], program: Program) -> list[Fault]:
    faults = []
    for finding in findings:
        node = program.nodes[finding.node]
        for id in finding.within:
            node = node.body[id]
        faults.append(Fault(node.places[finding.at].then(*finding.inside), finding.cause))
    return faults
