"""Writes a definition as YAML 1.2, with a line for each node. PyYAML would leave the text 1e3 unquoted."""

import json
import re
from collections.abc import Iterator
from typing import Final

from baton.graph.faults import Path
from baton.graph.types import Value

_BARE: Final = re.compile(r"(?!(?i:true|false|null|yes|no|on|off)\Z)[A-Za-z_$][\w.-]*", re.ASCII)


def yaml_text(written: dict[str, Value]) -> str:
    return "".join(f"{line}\n" for _, line in yaml_lines(written))


def yaml_lines(written: dict[str, Value], path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Each line, with the path of what is on it."""
    for key, value in written.items():
        here, start = (*path, key), f"{'  ' * len(path)}{_flow(key)}:"
        if value and isinstance(value, dict) and _opens(here):
            yield here, start
            yield from yaml_lines(value, here)
        else:
            yield here, f"{start} {_flow(value)}"


def _opens(path: Path) -> bool:
    match path:
        case ["nodes" | "patches" | "params"] | ["patches", _] | ["patches", _, "nodes"]:
            return True
    return False


def _flow(value: Value) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and _BARE.fullmatch(value):
        return value
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
