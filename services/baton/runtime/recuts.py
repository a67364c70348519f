"""Edits that add or move a cut. State travels with the cycles, and so only to a later stage."""

from collections.abc import Iterator
from itertools import islice
from typing import Final

from baton.compiler import Compiled
from baton.compiler.stages import StageShape
from baton.graph.faults import Fault, Place
from baton.graph.stages import cut_of, place_of_stage
from baton.runtime.edits import carrier
from baton.runtime.envelopes import States
from baton.runtime.fates import Comparison, keeps_state
from baton.runtime.keys.instance import as_saved
from baton.runtime.running import Running, node_states
from baton.runtime.stages import LaterStage

KEYS_AT_ONCE: Final = 128


def leaving(stage: Running, new: Compiled) -> Iterator[States]:
    """The state that an edit moves on from a stage, in short steps; some give none. `new` is uncut."""
    old = stage.compiled
    shape, stages = old.shape, cut_of(new.program, new.shape.plan).of
    index, had = (
        (shape.index, filter(shape.runs, shape.of))
        if isinstance(shape, StageShape)
        else (0, old.program.nodes)
    )
    successors = {fate.was: id for id, fate in Comparison.of(old, new).fates.items()}
    moved = [successors[id] for id in had if stages.get(successors.get(id, ""), 0) > index]
    if not (moved and keeps_state(old, new)):
        return
    for _ in stage.pack():
        yield []
    states = stage.states() if isinstance(stage, LaterStage) else node_states(stage.save(), old)
    carry = carrier(old, new)
    blank = as_saved({"clock": 0, "starting": None})  # a node that moves has no timer
    while some := list(islice(states, KEYS_AT_ONCE)):
        carried = ((key, carry(blank | {"nodes": nodes}, stage.clock)["nodes"]) for key, nodes in some)
        yield [(key, {id: nodes[id] for id in moved if id in nodes}) for key, nodes in carried]


def can_go_first(old: Compiled, new: Compiled) -> bool:
    """Whether a later stage's new revision can run on what the stage before has pushed for its old one."""
    before, after = old.shape, new.shape
    if not (isinstance(before, StageShape) and isinstance(after, StageShape) and keeps_state(old, new)):
        return False
    if before.pushes != after.pushes or any(before.of.get(id, at) != at for id, at in after.of.items()):
        return False
    fates = Comparison.of(old, new).fates
    return all(
        port in before.pulled.get(id, ())
        and before.plan.nodes[id].ports[port] == after.plan.nodes[id].ports[port]
        and fates[id].outcome == "kept"
        for id, ports in after.pulled.items()
        for port in ports
    )


def recut_faults(old: Compiled, new: Compiled) -> Iterator[Fault]:
    """Both are whole programs."""
    before, after = (cut_of(each.program, each.shape.plan) for each in (old, new))
    way_out = f"or remove the program with `baton rm {new.program.name}` and submit it afresh"
    if len(after.names) < len(before.names):
        cause = (
            f"the program runs in {len(before.names)} stages, and an edit cannot make them fewer, as the "
            f"last, '{before.names[-1]}', numbers its outputs; keep as many, {way_out}"
        )
        yield Fault(Place(("nodes",), on_key=True), cause)
        return
    for id, fate in Comparison.of(old, new).fates.items():
        was, now = before.of.get(fate.was or "", 0), after.of[id]
        if now < was and fate.is_carried and fate.has_state:
            cause = (
                f"the {fate.kind} node '{id}' would lose its state in moving back from stage "
                f"{was + 1}, '{before.names[was]}', to stage {now + 1}, '{after.names[now]}'; leave it "
                f"there, give it a new id to start it afresh, {way_out}"
            )
            yield Fault(place_of_stage(new.program, id), cause)
