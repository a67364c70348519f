"""Makes one uncut program of a pipeline's stages, which save their states at different cycles.

The replay runs all nodes from the first stage's waypoint. Those of a later stage compute nonsense at first,
which harms nothing, as they start no cycle and no earlier stage reads them. At the cycle of that stage's own
waypoint they are given their true state.
"""

import msgspec

from baton.compiler import compile_program
from baton.compiler.stages import StageShape, stage_of
from baton.protocol import codec
from baton.protocol.checkpoints import SavedProgram
from baton.protocol.waypoints import Waypoint
from baton.runtime.stages import LaterStage
from baton.runtime.witnessed import Nodes, witnessed


class Graft:
    def __init__(self, waypoint: Waypoint) -> None:
        saved = codec.decode(waypoint.program, SavedProgram)
        assert saved.standing.link
        compiled = stage_of(compile_program(saved.definition), saved.standing.link.stage)
        assert isinstance(compiled.shape, StageShape)
        stage = LaterStage(compiled, saved.state)
        self.cycle, self.revision, self.failures = stage.cycle, saved.standing.revision, stage.failures
        self._states = {key: _own(nodes, compiled.shape) for key, nodes in stage.states()}

    def onto(self, key: str | None, nodes: Nodes) -> Nodes:
        return nodes | self._states.get(key, {})


def without_later_stages(saved: SavedProgram) -> SavedProgram:
    """A first stage's state as that of the uncut program, in which the other stages' nodes are new."""
    if not (saved.standing.link and saved.state):
        return saved
    compiled = stage_of(compile_program(saved.definition), 0)
    if not isinstance(shape := compiled.shape, StageShape):
        return saved
    if not compiled.program.each:
        return msgspec.structs.replace(
            saved, state=saved.state | {"nodes": _own(saved.state["nodes"], shape)}
        )
    keyed = witnessed(compiled, saved.state, lambda *_: None)
    keyed.patch(lambda _, nodes: _own(nodes, shape))
    return msgspec.structs.replace(saved, state=keyed.save())


def _own(nodes: Nodes, shape: StageShape) -> Nodes:
    return {id: node for id, node in nodes.items() if shape.runs(id)}
