"""Compiles the programs of several files, and tells every fault with its position."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from baton.compiler import Compiled, compile_program
from baton.graph import limits
from baton.graph.faults import Fault, Place, ProgramError
from baton.graph.files import Document, FileError, read_documents


@dataclass
class Report:
    """Faults and warnings read `file:line:column: cause`."""

    programs: list[Compiled] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def compile_files(files: Iterable[tuple[str, bytes]], *, distinct_names: bool = True) -> Report:
    """Takes each file's name and content. Programs in one file always need names of their own."""
    report = Report()
    seen: dict[str, Document] = {}
    for name, content in files:
        if not distinct_names:
            seen.clear()
        try:
            for document in read_documents(content, name):
                _compile(document, seen, report)
                if len(report.faults) > limits.FAULTS:
                    line, column = document.locate(Place())
                    cause = f"the check stopped in this program, after {limits.FAULTS:,} faults"
                    report.faults[limits.FAULTS :] = [f"{name}:{line}:{column}: {cause}"]
                    return report
        except FileError as error:
            report.faults.append(str(error))
    return report


def _compile(document: Document, seen: dict[str, Document], report: Report) -> None:
    faults = list(document.faults)
    name, at = isinstance(document.data, dict) and document.data.get("name"), Place(("name",))
    if isinstance(name, str) and (earlier := seen.setdefault(name, document)) is not document:
        faults.append(
            Fault(at, f"the name '{name:.60}' is also used at {earlier.file}:{earlier.locate(at)[0]}")
        )
    try:
        compiled = compile_program(document.data)
    except ProgramError as error:
        faults += error.faults
    else:
        report.programs.append(compiled)
        report.warnings += _described(document, compiled.warnings(), "warning: ")
    report.faults += _described(document, faults)


def _described(document: Document, faults: Iterable[Fault], label: str = "") -> list[str]:
    ordered = sorted(faults, key=lambda fault: document.locate(fault.place))
    return list(dict.fromkeys(document.describe(fault, label) for fault in ordered))
