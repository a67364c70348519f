"""Makes releases whose code really differs from the installed one's, to show what a fleet does with them."""

import shutil
from pathlib import Path
from typing import NamedTuple

import baton
from baton.cli.errors import Failure


class Replace(NamedTuple):
    file: str  # within the package, as in `nodes/ema.py`
    old: str  # exact source text; each occurrence is replaced
    new: str


class Add(NamedTuple):
    file: str
    text: str


def make_variant(folder: Path, *changes: Replace | Add) -> Path:
    """Copy the installed package into `folder`, and alter it. Gives the `code` to start a process from."""
    shutil.copytree(
        Path(baton.__file__).parent, folder / "baton", ignore=shutil.ignore_patterns("__pycache__")
    )
    alter(folder, *changes)
    return folder.absolute()


def alter(code: Path, *changes: Replace | Add) -> None:
    """Change a variant in place, as installing another release would."""
    for change in changes:
        path = code / "baton" / change.file
        if isinstance(change, Add):
            path.parent.mkdir(parents=True, exist_ok=True)
            text = change.text
        elif path.is_file() and change.old in (text := path.read_text(encoding="utf-8")):
            text = text.replace(change.old, change.new)
        else:
            raise Failure(f"Cannot alter baton/{change.file}: {change.old!r} is not in it.")
        path.write_text(text, encoding="utf-8")
