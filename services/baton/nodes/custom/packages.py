"""Finds the installed packages that declare nodes."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Final

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP: Final = "baton.nodes"


def entry_points() -> list["EntryPoint"]:
    from importlib import metadata  # which is slow to import, and most programs never need

    found: list[EntryPoint] = []
    seen = set()
    for package in metadata.distributions():
        # One at a time, as `metadata.entry_points` fails on a fault in any package's list.
        if f"[{GROUP}]" in (package.read_text("entry_points.txt") or "") and package.name not in seen:
            seen.add(package.name)
            try:
                found += package.entry_points.select(group=GROUP)
            except (TypeError, ValueError) as error:
                report(f"the entry points of the package {package.name} cannot be read: {error}")
    return sorted(found, key=lambda entry: (label(entry), entry.name))


def label(entry: "EntryPoint") -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value


def contents() -> Iterator[bytes]:
    """The versions and the Python source of those packages, as they now are on disk.

    Their other files, which may be large, count by the hashes that the installer has recorded.
    """
    for entry in entry_points():
        yield label(entry).encode()
        top = entry.value.partition(":")[0].partition(".")[0].strip()
        recorded = (entry.dist and entry.dist.files) or ()
        yield from sorted(each.hash.value.encode() for each in recorded if each.hash and each.parts[0] == top)
        spec = importlib.util.find_spec(top) if top.isidentifier() else None
        folders = (spec and spec.submodule_search_locations) or ()
        files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
        if spec and spec.has_location and not files:
            files = [Path(str(spec.origin))]
        yield from (file.read_bytes() for file in files if file.is_file())


def report(problem: str) -> None:
    """On standard error, or in a service's log."""
    import logging

    logging.getLogger(__name__).error("%s", problem)
