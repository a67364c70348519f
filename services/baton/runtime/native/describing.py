"""What `baton compile` says of a program's tier."""

import textwrap
from collections.abc import Iterator
from typing import Final

from baton.compiler import Compiled
from baton.compiler.native.placing import Place, Placement, PythonOnlyError, emit_of
from baton.runtime.native.blueprint import placement_of

_WIDTH: Final = 110


def described(compiled: Compiled) -> str:
    """As comments."""
    wrap = textwrap.TextWrapper(
        _WIDTH, initial_indent="# ", subsequent_indent="#     ", break_on_hyphens=False
    )
    return "\n".join(map(wrap.fill, _lines(compiled)))


def _lines(compiled: Compiled) -> Iterator[str]:
    if compiled.program.each:
        yield "tier: python, as it has `each`"
        return
    try:
        placement = placement_of(compiled)
    except PythonOnlyError as refusal:
        yield f"tier: python, as {refusal}"
        return
    if not placement.pays:
        yield f"tier: python, as {Placement.UNPAID}"
    elif compiled.program.stages:
        yield "tier: native in a backtest, and python on a fleet, as it has stages"
    elif compiled.program.on_error == "pause":
        yield "tier: native in a backtest, and python on a fleet, as it has `on_error: pause`"
    else:
        yield "tier: native"
    nodes = compiled.shape.plan.nodes
    for id in placement.of(Place.PYTHON):
        yield f"  {id} runs on Python, as {placement.why(nodes[id])}"
    if placement.pays and (later := [id for id in placement.of(Place.LATER) if not emit_of(nodes[id])]):
        yield f"  on Python, but only for outputs that are emitted: {', '.join(later)}"
