"""Prints docs/nodes.md from the node kinds' declarations: `python ops/node_reference.py > docs/nodes.md`."""

import inspect
from collections.abc import Iterator

from baton.compiler.examples import examples
from baton.graph.kinds import Kind, Setting
from baton.nodes import LIBRARY

HEAD = """\
<!-- Written by ops/node_reference.py; change the declarations in services/baton/nodes instead. -->

# Nodes

An *input* takes a wire, a literal, a list or a map; a *setting* takes only a literal. Bold keys are required.
Unless its entry says otherwise, a node with an absent input has absent outputs and keeps its state.
[The language](language.md) explains types, expressions and cycles.
"""


def reference() -> str:
    names = sorted(LIBRARY.kinds)
    index = " · ".join(f"[{name}](#{name})" for name in names)
    return "\n".join([HEAD, index, *(line for name in names for line in _entry(LIBRARY.kinds[name]))])


def _entry(kind: Kind) -> Iterator[str]:
    yield f"\n## {kind.name}\n\n{inspect.getdoc(kind)}\n\n| name | is | meaning |\n|---|---|---|"
    for port in kind.inputs:
        yield _row(port.name, f"input, {port.of}" if port.of else "input", port.doc, required=port.required)
    for setting in kind.settings:
        yield _row(setting.name, "setting", setting.doc + _default(setting), required=setting.required)
    for name, doc in kind.outputs.items():
        yield _row(name, "output", doc, required=False)
    yield f"\n```yaml\n{examples()[kind.name]}\n```"


def _row(name: str, role: str, doc: str, *, required: bool) -> str:
    return f"| **`{name}`** | {role} | {doc} |" if required else f"| `{name}` | {role} | {doc} |"


def _default(setting: Setting) -> str:
    if isinstance(setting.default, bool):
        return f" Default `{str(setting.default).lower()}`."
    return f" Default `{setting.default}`." if setting.default else ""


if __name__ == "__main__":
    print(reference())
