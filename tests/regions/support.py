"""Programs with patches, written briefly."""

import re
import textwrap

from baton.runtime.edits import edited
from baton.runtime.instance import Instance
from tests.language.generator import START
from tests.language.support import report, source


def written(nodes, patches="", **keys):
    head = f"patches:\n{textwrap.indent(textwrap.dedent(patches).strip(), '  ')}\n" if patches else ""
    return source(nodes, **keys) + head


def compiled(nodes, patches="", **keys):
    found = report(written(nodes, patches, **keys))
    assert found.faults == []
    return found.programs[0]


def started(nodes, patches="", **keys):
    instance = Instance(compiled(nodes, patches, **keys))
    instance.start(START)
    return instance


def after_edit(instance, nodes, patches="", **keys):
    new = edited(instance, compiled(nodes, patches, **keys), {})
    new.start(instance.clock)
    return new


def only_fault(nodes, patches=""):
    """The fault, and the text from its place, the innermost if it is in a patch, to the end of that line."""
    content = written(nodes, patches)
    (fault,) = report(content).faults
    line, column = re.findall(r"p\.yaml:(\d+):(\d+)", fault)[-1]
    return fault, content.splitlines()[int(line) - 1][int(column) - 1 :]


def errors(instance):
    found = [(each.node, each.cause) for each in instance.errors]
    instance.errors.clear()
    return found
