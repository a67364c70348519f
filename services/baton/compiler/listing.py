"""What `baton compile` shows of a program: its steps, and the source of each stage."""

from collections.abc import Iterator

from baton.compiler import Compiled
from baton.compiler.stages import StageShape, stage_names, stage_of, steps_of

Row = tuple[str, str, str]


def listing(compiled: Compiled) -> str:
    names = stage_names(compiled)
    parts = []
    for index, name in enumerate(names):
        stage = stage_of(compiled, index)
        heading = [f"# stage {index + 1} of {len(names)}: {name}"] if len(names) > 1 else []
        table = _table([("step", "node", "type"), *_steps(stage)])
        parts.append("\n".join([*heading, *table, "", stage.shape.listing]))
    return "\n\n".join(parts)


def _steps(stage: Compiled) -> Iterator[Row]:
    """A push or pull node is numbered after the node whose ports it carries, so it renumbers none."""
    shape, nodes = stage.shape, stage.shape.plan.nodes
    if not isinstance(shape, StageShape):
        yield from ((str(step), id, nodes[id].kind.name) for id, step in steps_of(shape).items())
        return
    for id, step in shape.steps.items():
        if shape.runs(id):
            yield str(step), id, nodes[id].kind.name
        crossings = 2 * (shape.index - shape.of[id])
        for number, ports, kind in ((crossings, shape.pulled, "pull"), (crossings + 1, shape.pushed, "push")):
            if id in ports:
                yield f"{step}.{number}", " ".join(f"{id}.{port}" for port in ports[id]), kind


def _table(rows: list[Row]) -> Iterator[str]:
    step_width, kind_width = (max(len(row[column]) for row in rows) for column in (0, 2))
    return (f"# {step:{step_width}}  {kind:{kind_width}}  {node}" for step, node, kind in rows)
