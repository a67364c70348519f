"""Finds, checks and keeps the libraries that files import."""

import hashlib
import os
import stat
from collections.abc import Callable, Collection, Sequence
from typing import Final

from baton.compiler import library_cache
from baton.compiler.linking import Linked, Unit, link
from baton.graph.definitions import check_patches
from baton.graph.faults import Fault, Place
from baton.graph.files import Document, FileError, read_documents, read_start
from baton.graph.patches import OWN
from baton.graph.reading import Reader
from baton.graph.storable import wide_ints
from baton.graph.types import Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches

LIBRARIES: Final = 200
IMPORT_DEPTH: Final = 32
_KEYS: Final = ["import", "types", OWN, "doc"]

Read = Callable[[str], bytes]


class _RefusedError(Exception):
    """Why an import cannot be followed."""


def read_library(path: str) -> bytes:
    if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe would never answer
        raise OSError(0, "Not a file")
    return read_start(path)


def is_library(data: Value) -> bool:
    return (
        isinstance(data, dict)
        and data.keys().isdisjoint(("name", "nodes"))
        and not data.keys().isdisjoint(_KEYS[:3])
    )


class Libraries:
    """Each is loaded once. Their faults go to `faults`, as `file:line:column: cause`."""

    def __init__(self, read: Read | None, faults: list[str]) -> None:
        """Without `read`, no file is ever opened, and an import is a fault."""
        self._read, self._faults = read, faults
        self._loaded: dict[str, Unit | None] = {}
        self._open: list[str] = []

    def unit(self, document: Document, beside: Sequence[Unit] = ()) -> Unit | None:
        """With what it imports, and the libraries `beside` it in its file. None if one has a fault."""
        unit = Unit(document.file, document.data)
        unit.document = document
        return unit if self._import(unit, beside) else None

    def check(self, unit: Unit) -> bool:
        """Whether it is a sound library."""
        reader = Reader([*unit.document.faults, *wide_ints(unit.data)])
        reader.refuse_unknown(unit.data, (), _KEYS, "a library")
        faults = Linked(unit, unit.data).describe_all(reader.faults) or patch_faults(unit, unit.section(OWN))
        self._faults += faults
        return not faults

    def _import(self, unit: Unit, beside: Sequence[Unit] = ()) -> bool:
        written = unit.data.get("import", [])
        found: list[Unit | None] = []
        for index, name in enumerate(written if isinstance(written, list) else [written]):
            try:
                found.append(self._imported(unit.file, name))
            except _RefusedError as error:
                found.append(None)
                self._faults.append(unit.document.describe(Fault(Place(("import", index)), str(error))))
        unit.imports = [*beside, *filter(None, found)]
        return all(found)

    def _imported(self, importer: str, name: Value) -> Unit | None:
        if not isinstance(name, str) or not name.isprintable() or not name:
            raise _RefusedError("'import' is a list of files, such as [lib/signals.yaml]")
        if not self._read:
            raise _RefusedError("no file can be imported here; `baton submit` sends the patches along")
        path = os.path.join(os.path.dirname(importer), name)
        real, shown = os.path.realpath(path), os.path.normpath(path)
        if real in self._open:
            raise _RefusedError(f"{name:.200} imports this file in turn; put what both need in a third")
        if real not in self._loaded:
            if len(self._loaded) >= LIBRARIES or len(self._open) >= IMPORT_DEPTH:
                raise _RefusedError(f"there are at most {LIBRARIES} libraries, at most {IMPORT_DEPTH} deep")
            try:
                content = self._read(path)
            except OSError as error:
                raise _RefusedError(f"{shown:.300} cannot be imported: {error.strerror}") from None
            self._open.append(real)
            # Its own imports start from where it really is, whichever link leads to it.
            is_linked = os.path.islink(path) or os.path.realpath(shown) != real
            self._loaded[real] = self._load(real if is_linked else shown, content)
            self._open.pop()
        return self._loaded[real]

    def _load(self, file: str, content: bytes) -> Unit | None:
        if cached := library_cache.load(content):
            unit = Unit(file, cached.data, content=content)
        elif document := self._parse(file, content):
            unit = Unit(file, document.data)
            unit.document = document
        else:
            return None
        if not self._import(unit):
            return None
        unit.digest = hashlib.sha256(
            " ".join([*(each.digest for each in unit.imports), ""]).encode() + content
        ).hexdigest()
        if not cached or cached.checked_with != unit.digest:
            if not self.check(unit):
                return None
            library_cache.store(content, library_cache.Entry(unit.data, unit.digest))
        return unit

    def _parse(self, file: str, content: bytes) -> Document | None:
        try:
            document, *others = read_documents(content, file)
        except FileError as error:
            self._faults.append(str(error))
            return None
        if is_library(document.data) and not others:
            return document
        cause = (
            "a file that is imported holds one library: a map with patches, types or imports, and no program"
        )
        self._faults.append(
            (others[0] if is_library(document.data) else document).describe(Fault(Place(), cause))
        )
        return None


def patch_faults(unit: Unit, names: Collection[str]) -> list[str]:
    """Of its types, and of these patches of its own, apart from any use."""
    linked = link(unit, names)
    found = check_patches(linked.definition, names, LIBRARY, shipped_patches(), unit.section("params"))
    return linked.describe_all([*linked.faults, *found])
