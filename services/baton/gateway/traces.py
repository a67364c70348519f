"""A traced cycle as a message."""

from typing import Final

import msgspec

from baton.gateway.refusals import invalid
from baton.gateway.statuses import timestamp
from baton.graph.faults import printable, suggest
from baton.protocol.catalogue import Listing
from baton.runtime.moments import Moment
from baton.runtime.tracing import Outcome, Step, Trace, trace
from baton.runtime.why.causes import joined
from baton.runtime.why.scenes import fact
from baton.runtime.why.telling import Note, told
from baton.v1 import explain_pb2 as pb
from baton.v1 import history_pb2

_RESULTS: Final = {
    Outcome.TICKED: pb.RESULT_TICKED,
    Outcome.RAN: pb.RESULT_RAN,
    Outcome.FAILED: pb.RESULT_FAILED,
    Outcome.SKIPPED: pb.RESULT_SKIPPED,
    Outcome.NOT_REACHED: pb.RESULT_UNREACHED,
}
_CAUSES: Final = {
    "start": history_pb2.CAUSE_KIND_START,
    "tick": history_pb2.CAUSE_KIND_TICK,
    "stale": history_pb2.CAUSE_KIND_STALE,
    "timer": history_pb2.CAUSE_KIND_TIMER,
}


def step_number(traced: Trace, step: int | str | None) -> int:
    """Of a step that is named by its number or its node; by default the last."""
    count = len(traced.numbers)
    if isinstance(step, str):
        if step not in traced.numbers:
            raise invalid(f"there is no node '{printable(step[:200])}'{suggest(step, traced.numbers)}")
        return traced.numbers[step]
    if step is not None and step > count:
        raise invalid(f"cycle {traced.moment.number:,} has only {count:,} steps")
    return count if step is None else step


def trace_message(listing: Listing, moment: Moment, step: int | str | None) -> pb.TraceResponse:
    traced = trace(moment)
    steps, (causes, notes) = traced.steps[: step_number(traced, step)], told(traced)
    return pb.TraceResponse(
        program=listing.name,
        uid=listing.uid,
        revision=moment.revision,
        cycle=moment.number,
        time=timestamp(moment.time),
        key=moment.key,
        causes=[history_pb2.CycleCause(kind=_CAUSES[kind], node=id) for kind, id in causes],
        started_by=joined(causes, "and"),
        steps=[_step(moment, each, note) for each, note in zip(steps, notes, strict=False)],
        paused_by=str(traced.paused) if traced.paused else None,
        silent=moment.silent,
        doubts=moment.doubts,
    )


def _step(moment: Moment, step: Step, note: Note) -> pb.TraceStep:
    node = moment.compiled.shape.plan.nodes[step.node]
    return pb.TraceStep(
        number=step.number,
        node=step.node,
        type=node.kind.name,
        result=_RESULTS[step.outcome],
        values_json=msgspec.json.encode({port: fact(each) for port, each in step.values.items()}).decode(),
        emitted_json=step.emitted.value.decode() if step.emitted else None,
        errors=[history_pb2.CycleError(node=each.node, cause=each.cause) for each in step.errors],
        note=note.text,
        main_port=note.port,
        wired=sorted(port for port in node.wired if not port.startswith("_")),
    )
