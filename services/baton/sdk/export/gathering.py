"""Finds the source of the modules that others import, and what those need from elsewhere."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.util import decode_source, resolve_name
from pathlib import Path
from typing import Final, NamedTuple

_BESIDE: Final = re.compile(r"\b(__file__|__path__|importlib.*resources|pkgutil|pkg_resources)\b")
_CODE: Final = (".py", ".pyc", ".pyi", ".typed")


class Gathered(NamedTuple):
    sources: dict[str, str]  # by module
    others: set[str]  # the top-level names of what else they import, without the standard library


def gather(roots: Iterable[str], packages: set[str], *, lazy: bool) -> Gathered:
    """`packages` are imported already. With `lazy`, imports within functions count too."""
    found, stack = Gathered({}, set()), list(roots)
    while stack:
        top = (name := stack.pop()).partition(".")[0]
        if top not in packages:
            found.others.update({top} - sys.stdlib_module_names - {""})
        elif name not in found.sources and (file := file_of(name)):
            found.sources[name] = source = decode_source(file.read_bytes()) if file.is_file() else ""
            parent = name.rpartition(".")[0]
            stack += [parent, *_imports_of(source, name if file.name == "__init__.py" else parent, lazy)]
    return found


def data_files(sources: Mapping[str, str]) -> Iterator[Path]:
    """Those of the packages in which one of these modules looks beside itself."""
    for top in sorted({name.partition(".")[0] for name, text in sources.items() if _BESIDE.search(text)}):
        for folder in map(Path, getattr(sys.modules[top], "__path__", ())):
            files = (each for each in sorted(folder.rglob("*")) if each.is_file())
            yield from (each.relative_to(folder.parent) for each in files if each.suffix not in _CODE)


def file_of(module: str) -> Path | None:
    """None for a name within a module, and for a module that has no Python source."""
    top, *rest = module.split(".")
    if not hasattr(package := sys.modules[top], "__path__"):
        file = getattr(package, "__file__", None) or ""
        return Path(file) if file.endswith(".py") and not rest else None
    for folder in package.__path__:
        if (path := Path(folder, *rest)).is_dir():
            return path / "__init__.py"
        if path.with_suffix(".py").is_file():
            return path.with_suffix(".py")
    return None


@cache
def _imports_of(source: str, package: str, lazy: bool) -> list[str]:
    return list(_imports(ast.parse(source).body, package, lazy))


def _imports(statements: Iterable[ast.AST], package: str, lazy: bool) -> Iterator[str]:
    for each in statements:
        match each:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                base = resolve_name("." * level + (module or ""), package)
                yield from (base, *(f"{base}.{alias.name}" for alias in names))
            case ast.If(ast.Name("TYPE_CHECKING"), _, otherwise):
                yield from _imports(otherwise, package, lazy)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if not lazy:
                pass
            case ast.stmt() | ast.ExceptHandler() | ast.match_case():
                yield from _imports(ast.iter_child_nodes(each), package, lazy)
