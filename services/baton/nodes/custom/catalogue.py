"""Baton's own declarations, and those of installed packages once anything else is asked for."""

import threading
import traceback
from collections import UserDict
from collections.abc import Iterator
from typing import Any, TypeVar

from baton.nodes.custom import packages
from baton.nodes.custom.guards import FAILURES, message_of

_T = TypeVar("_T")


class Packages:
    """Imports them once. A program that has only Baton's own nodes never waits for that."""

    def __init__(self) -> None:
        self.catalogues: list[Catalogue[Any]] = []
        self.is_loaded = False
        self._has_begun = False
        self._lock = threading.RLock()

    def load(self) -> None:
        with self._lock:
            if not self._has_begun:
                self._has_begun = True
                for entry in packages.entry_points():
                    self._load(entry)
                self.is_loaded = True

    def _load(self, entry: Any) -> None:
        before = [set(each.data) for each in self.catalogues]
        try:
            entry.load()
        except FAILURES as error:
            for catalogue, names in zip(self.catalogues, before, strict=True):
                for name in catalogue.data.keys() - names:
                    del catalogue.data[name]
            packages.report(
                f"the nodes of the package {packages.label(entry)} are left out, as {entry.value} "
                f"cannot be imported: {message_of(error)}{_place(error)}"
            )


def _place(error: BaseException) -> str:
    """The last line of a module that was being imported."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.name == "<module>"]
    return f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""


class Catalogue(UserDict[str, _T]):
    """`data` has what is declared so far."""

    def __init__(self, packages: Packages) -> None:
        super().__init__()
        self._packages = packages
        packages.catalogues.append(self)

    def __getitem__(self, name: str) -> _T:
        return self.data[name] if name in self.data else self._all()[name]

    def __contains__(self, name: object) -> bool:
        return name in self.data or name in self._all()

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> dict[str, _T]:
        if not self._packages.is_loaded:
            self._packages.load()
        return self.data
