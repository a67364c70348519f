"""Prints docs/nodes.md from the node kinds' declarations: `python ops/node_reference.py > docs/nodes.md`."""

import inspect
from collections.abc import Iterator

from baton.compiler.examples import examples
from baton.graph.kinds import Kind, Setting
from baton.graph.patches import Patch
from baton.graph.settings import duration
from baton.graph.times import format_duration
from baton.graph.types import ANY, Type, Value
from baton.nodes import LIBRARY
from baton.nodes.shipped import shipped_patches

HEAD = """\
<!-- Written by ops/node_reference.py; change the declarations in services/baton/nodes instead. -->

# Nodes

An *input* takes a wire, a literal, a list or a map; a *setting* takes only a literal. Bold keys are required.
Unless its entry says otherwise, a node with an absent input has absent outputs and keeps its state.
[The language](language.md) explains types, expressions and cycles, and
[Windows, pacing and time](streams.md) which node does a job.

Each example shows its node as `it`, and leaves out the feeds that it reads: the numbers `x` and `y`,
the int `n`, the bool `on` and the text `word`.
"""
TABLE = "| name | is | meaning |\n|---|---|---|"


def reference() -> str:
    lines = [HEAD, " · ".join(f"[{name}](#{name})" for name in examples())]
    for name, example in examples().items():
        lines.append(f"\n## {name}")
        if name in LIBRARY.kinds:
            lines += _kind(LIBRARY.kinds[name])
        for patch in shipped_patches().get(name, ()):
            lines += _patch(patch)
        lines.append(f"\n```yaml\n{example}\n```")
    return "\n".join(lines)


def _kind(kind: Kind) -> Iterator[str]:
    yield f"\n{inspect.getdoc(kind)}\n\n{TABLE}"
    for port in kind.inputs:
        yield _row(port.name, _input(port.of), port.doc, required=port.required)
    for setting in kind.settings:
        yield _row(
            setting.name, "setting", setting.doc + _setting_default(setting), required=setting.required
        )
    for name, doc in kind.outputs.items():
        yield _row(name, "output", doc, required=False)


def _patch(patch: Patch) -> Iterator[str]:
    yield f"\n{patch.doc.strip()} It is a patch.\n\n{TABLE}"
    for name, port in patch.inputs.items():
        yield _row(name, _input(port.of), port.doc + _default(port.default), required=port.required)
    for name, outlet in patch.outputs.items():
        yield _row(name, "output", outlet.doc, required=False)


def _input(of: Type | None) -> str:
    return "input" if of in (None, ANY) else f"input, {of}"


def _row(name: str, role: str, doc: str, *, required: bool) -> str:
    return f"| **`{name}`** | {role} | {doc} |" if required else f"| `{name}` | {role} | {doc} |"


def _setting_default(setting: Setting) -> str:
    if (setting.default is not False and not setting.default) or "by default" in setting.doc:
        return ""
    return _default(format_duration(setting.default) if _is_duration(setting) else setting.default)


def _is_duration(setting: Setting) -> bool:
    try:
        return bool(setting.read("1s") == duration("1s"))
    except ValueError:
        return False


def _default(value: Value) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | float):
        value = str(value).lower().removesuffix(".0")
    return f" Default `{value}`."


if __name__ == "__main__":
    print(reference())
