"""Compiles the programs of several files, and tells every fault with its position."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Final

from baton.compiler import Compiled, compile_read, read_definition
from baton.compiler.libraries import LIBRARIES, Libraries, Read, is_library, patch_faults, read_library
from baton.compiler.linking import Linked, Unit, link
from baton.graph import limits
from baton.graph.context import INLINED_BYTES
from baton.graph.definitions import NO_PROGRAM
from baton.graph.drafts import LINKED_MARK, drafts_in
from baton.graph.faults import Fault, Place, ProgramError, fault, printable, suggest
from baton.graph.files import Document, FileError, has_import, read_documents
from baton.graph.parameters import with_parameters
from baton.graph.patches import OWN
from baton.graph.types import Value

INSTANCES: Final = 10_000
_NO_PROGRAM_IN: Final = "{}:1:1: this is a library, and holds no program; import it in one"


@dataclass
class Report:
    """Faults and warnings read `file:line:column: cause`."""

    programs: list[Compiled] = field(default_factory=list)
    sources: list[Linked] = field(default_factory=list)  # for each program: what tells a fault's position
    libraries: int = 0
    library_files: list[str] = field(default_factory=list)  # those that hold no program
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def compile_files(
    files: Iterable[tuple[str, bytes]],
    *,
    distinct_names: bool = True,
    params: Mapping[str, Value] = {},
    read: Read | None = None,
    lone_libraries: bool = False,
) -> Report:
    """Takes each file's name and content. Programs in one file always need names of their own.

    `params` go to each program that declares them. `read` gives the files that are imported; without it,
    none is opened. With `lone_libraries`, no file need hold a program.
    """
    compiler = _Compiler(params, read)
    report = compiler.report
    for name, content in files:
        if not distinct_names:
            compiler.names.clear()
        try:
            compiler.file(name, content)
        except FileError as error:
            report.faults.append(str(error))
        if compiler.stopped_in:
            cause = f"the check stopped in this program, after {limits.FAULTS:,} faults"
            report.faults[limits.FAULTS :] = [compiler.stopped_in.describe(Fault(Place(), cause))]
            return report
    if not (lone_libraries or report.programs or report.faults):
        report.faults += map(_NO_PROGRAM_IN.format, report.library_files)
    for name in () if report.faults else params:
        if name not in compiler.declared:
            advice = suggest(name, compiler.declared, or_list="the parameters are")
            report.faults.append(printable(f"no program has the parameter '{name:.60}'{advice}"))
    return report


def standalone_files(
    files: Iterable[tuple[str, bytes]], params: Mapping[str, Value] = {}
) -> tuple[list[tuple[str, bytes]], Report]:
    """What to submit, unless the report has faults. A file that stands alone is left to the gateway."""
    files = list(files)
    local = [(name, content) for name, content in files if params or has_import(content)]
    report = compile_files(local, params=params, read=read_library, lone_libraries=len(local) < len(files))
    written: dict[str, list[str]] = {}
    for compiled, source in zip(report.programs, report.sources, strict=True):
        written.setdefault(source.unit.file, []).append(json.dumps(compiled.program.definition))
    sent = [
        (name + LINKED_MARK, _as_sent(written[name], content)) if name in written else (name, content)
        for name, content in files
        if name not in report.library_files
    ]
    return sent, report


def _as_sent(definitions: list[str], content: bytes) -> bytes:
    """A fetched file stays guarded."""
    return "\n".join(["\n---\n".join(definitions), *(each.heading for each in drafts_in(content))]).encode()


class _Compiler:
    def __init__(self, params: Mapping[str, Value], read: Read | None) -> None:
        self.report = Report()
        self.names: dict[str, tuple[Document, Place]] = {}
        self.declared: dict[str, Value] = {}
        self.stopped_in: Document | None = None
        self._params, self._libraries = params, Libraries(read, self.report.faults)
        self._values = 0  # of the present file's programs, with their libraries' patches
        self._inlined_bytes = 0  # of the same

    def file(self, name: str, content: bytes) -> None:
        """A library among its documents serves those after it."""
        beside: list[Unit] = []
        has_program, self._values, self._inlined_bytes = False, 0, 0
        for document in read_documents(content, name):
            if is_library(document.data):
                self.report.libraries += 1
                if not (unit := self._libraries.unit(document, beside)) or not self._libraries.check(unit):
                    return
                if len(unit.closure) > LIBRARIES:
                    raise FileError(
                        document.describe(Fault(Place(), f"there are at most {LIBRARIES} libraries"))
                    )
                beside = [unit]
                continue
            has_program = True
            if not isinstance(document.data, dict):
                self.report.faults.append(document.describe(Fault(Place(), NO_PROGRAM)))
            elif unit := self._libraries.unit(document, beside):
                self._program(unit)
            if len(self.report.faults) > limits.FAULTS:
                self.stopped_in = document
                return
        if not has_program:
            self.report.library_files.append(name)

    def _program(self, unit: Unit) -> None:
        linked, report = link(unit), self.report
        declared = unit.section("params")
        self.declared |= declared
        told = linked.describe_all([*unit.document.faults, *linked.faults])
        unused = unit.section(OWN).keys() - linked.definition.get(OWN, {}) if unit.section(OWN) else ()
        if unused:
            told += patch_faults(unit, sorted(unused))
        try:
            instances = list(self._instances(linked))
        except ProgramError as error:
            report.faults += [*told, *linked.describe_all(error.faults)]
            return
        given = {name: value for name, value in self._params.items() if name in declared}
        found: dict[str, list[int | None]] = {}
        warned = len(report.warnings)
        for number, values in instances:
            before = self._inlined_bytes
            for line in self._instance(linked, number, values, given):
                found.setdefault(line, []).append(number)
            to_come = (self._inlined_bytes - before) * (len(instances) - 1 - (number or 0))
            if self._inlined_bytes + to_come > INLINED_BYTES:
                cause = f"with its patches written out, the file is larger than {INLINED_BYTES >> 20} MiB"
                raise FileError(unit.document.describe(Fault(Place(("instances",)), f"{cause}; split it")))
            if len(found) > limits.FAULTS:
                break
        for line, numbers in found.items():
            is_general = numbers[0] is None or len(numbers) == len(instances) > 1
            told.append(line if is_general else _naming_instance(line, unit.document, numbers[0]))
        report.faults += sorted(dict.fromkeys(told), key=_position)
        report.warnings[warned:] = dict.fromkeys(report.warnings[warned:])

    def _instances(self, linked: Linked) -> Iterator[tuple[int | None, Mapping[str, Value]]]:
        written, place = linked.unit.data.get("instances", [{}]), Place(("instances",))
        if (
            not isinstance(written, list)
            or not written
            or not all(isinstance(each, dict) for each in written)
        ):
            raise fault(
                place, "'instances' is a list of maps from parameters to values, such as [{symbol: acme}]"
            )
        if len(written) > INSTANCES:
            raise fault(place, f"a program has at most {INSTANCES:,} instances")
        is_listed = "instances" in linked.unit.data
        if is_listed or linked.origins:
            self._values += len(written) * _count(linked.definition)
        if self._values > limits.FILE_VALUES:
            cause = f"with its instances and patches, the file holds more than {limits.FILE_VALUES:,} values"
            raise fault(place, f"{cause}; split it")
        return ((number if is_listed else None, values) for number, values in enumerate(written))

    def _instance(
        self, linked: Linked, number: int | None, values: Mapping[str, Value], given: Mapping[str, Value]
    ) -> list[str]:
        """Gives its faults."""
        definition, faults = linked.definition, list[Fault]()
        name = definition.get("name")
        try:
            if values:
                definition = with_parameters(definition, values, ("instances", number or 0))
            program, found = read_definition(with_parameters(definition, given) if given else definition)
            self._inlined_bytes += min(program.inlined_bytes, INLINED_BYTES)  # more is a fault of its own
            compiled = compile_read(program, found)
        except ProgramError as error:
            faults += error.faults
        else:
            name = compiled.program.name
            self.report.programs.append(compiled)
            self.report.sources.append(linked)
            self.report.warnings += linked.describe_all(compiled.warnings(), "warning: ")
        if isinstance(name, str) and "$" not in name and (number is None or not faults):
            faults += self._claim(name, linked.unit.document, number)
        return linked.describe_all(faults)

    def _claim(self, name: str, document: Document, number: int | None) -> Iterator[Fault]:
        place = Place(("name",) if number is None else ("instances", number))
        earlier, there = self.names.setdefault(name, (document, place))
        if earlier is not document or there != place:
            is_template = "$" in str(document.data.get("name"))
            remedy = (
                "these parameters give the same"
                if is_template
                else "put a parameter in it, as in name: rule-${symbol}"
            )
            advice = f"; {remedy}" if earlier is document else ""
            yield Fault(
                place,
                f"the name '{name:.60}' is also used at {earlier.file}:{earlier.locate(there)[0]}{advice}",
            )


def _naming_instance(line: str, document: Document, number: int | None) -> str:
    here = f"{document.file}:{document.locate(Place(('instances', number or 0)))[0]}"
    return line if line.startswith(f"{here}:") else f"{line}; for the instance at {here}"


def _position(line: str) -> tuple[str, int, int]:
    found = re.match(r"(.*?):(\d+):(\d+): ", line, re.DOTALL)
    assert found
    return found[1], int(found[2]), int(found[3])


def _count(value: Value) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_count, value.values() if isinstance(value, dict) else value))
    return 1 + len(value) // 64 if isinstance(value, str) else 1
