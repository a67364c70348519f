"""Imports the modules that an exported file holds as texts. This source is copied into that file."""

import builtins
import importlib
import importlib.abc
import importlib.machinery
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any


class Engine(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Its modules go under a name of their own, so an installed Baton and other exports do not meet them."""

    def __init__(self, file: str) -> None:
        self._file, self._prefix = file, f"_exported_{id(self):x}"
        self._sources = {self._prefix: ("", 0)}
        self._builtins = vars(builtins) | {"__import__": self._import}
        sys.meta_path.insert(0, self)

    def add(self, name: str, source: str) -> None:
        """The text starts on the line after the call, which is where tracebacks and debuggers then look."""
        self._sources[f"{self._prefix}.{name}"] = source, sys._getframe(1).f_lineno

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{self._prefix}.{name}")

    def close(self) -> None:
        sys.meta_path.remove(self)
        for name in self._sources:
            sys.modules.pop(name, None)

    def find_spec(self, name: str, *_: object, **__: object) -> importlib.machinery.ModuleSpec | None:
        if name not in self._sources:
            return None
        is_package = any(other.startswith(f"{name}.") for other in self._sources)
        return importlib.machinery.ModuleSpec(name, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        source, lines_before = self._sources[module.__name__]
        vars(module).update(__builtins__=self._builtins, __file__=self._file)
        exec(compile("\n" * lines_before + source, self._file, "exec", dont_inherit=True), vars(module))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        top = name.partition(".")[0]
        if level or f"{self._prefix}.{top}" not in self._sources:
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self._prefix}.{name}", globals, locals, fromlist)
        return module if fromlist else self.module(top)
