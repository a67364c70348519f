"""Sets up a trial that leaves the real past in a chosen cycle."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from baton.compiler import Compiled
from baton.gateway.backtests import up_to_now
from baton.gateway.choices import micros, step_of
from baton.gateway.executors import Executors
from baton.gateway.experiments import Experiment
from baton.gateway.refusals import invalid
from baton.gateway.tasks import off_loop
from baton.gateway.traces import step_number
from baton.graph.faults import listed
from baton.graph.kinds import ProducerKind
from baton.graph.times import format_time
from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.history.errors import NoSuchCycleError
from baton.history.past import Past
from baton.history.trials import Change, End
from baton.runtime import tables
from baton.runtime.assignments import read_assignment
from baton.runtime.tracing import Trace
from baton.store import Store
from baton.v1 import comparison_pb2 as pb

_Values = dict[str, dict[str, Value]]


async def prepare_what_if(
    store: Store,
    executors: Executors,
    past: Past,
    real: Trace,
    request: pb.WhatIfRequest,
    other: Compiled | None,
) -> Experiment:
    moment, step = real.moment, step_number(real, step_of(request.choice) or 0)
    values = await off_loop(partial(_assigned, other or moment.compiled, request.assignments))
    if other and step:
        for id, ports in _as_they_ran(real, step, other).items():
            values[id] = ports | values.get(id, {})
    experiment = Experiment(store, executors, past, await _end(store, past, real, request))
    await experiment.begin(moment.number - 1)
    if other:
        await experiment.replace(other)
    elif idle := _idle_producers(real, values):
        experiment.notes.append(
            f"cycle {moment.number:,} has no tick of {listed(idle)}, and --set makes none; "
            "`baton history` shows the cycles that have"
        )
    experiment.trial.change = Change(moment, values, 0 if other else step)
    return experiment


def _assigned(compiled: Compiled, assignments: Sequence[pb.Assignment]) -> _Values:
    values: _Values = {}
    for each in assignments:
        port = each.port or "value"
        try:
            value = read_assignment(compiled, each.node, port, each.value_json)
        except UnreadableError as error:
            raise invalid(str(error)) from None
        if port in values.setdefault(each.node, {}):
            raise invalid(f"{each.node}.{port} is set twice")
        values[each.node][port] = value
    return values


def _idle_producers(real: Trace, values: _Values) -> list[str]:
    nodes = real.moment.compiled.shape.plan.nodes
    producers = (id for id in values if isinstance(nodes[id].kind, ProducerKind))
    return [id for id in producers if real.last[id].get("ticked") is False]


def _as_they_ran(real: Trace, step: int, other: Compiled) -> _Values:
    """The ports of the nodes up to a step, as far as the other program has them too."""
    old, new = real.moment.compiled.shape, other.shape
    saved = tables.save_table(real.moment.compiled, real.held)
    return {
        id: {
            port: saved[id]["ports"].get(port)
            for port in old.layout.ports[id].keys() & new.layout.ports[id].keys()
            if not port.startswith("_") and old.plan.nodes[id].ports[port] == new.plan.nodes[id].ports[port]
        }
        for id, number in real.numbers.items()
        if number <= min(step, real.reached - bool(real.paused))
        and id in new.layout.ports
        and not isinstance(new.plan.nodes[id].kind, ProducerKind)
    }


async def _end(store: Store, past: Past, real: Trace, request: pb.WhatIfRequest) -> End:
    moment, until = real.moment, micros(request.until) if request.HasField("until") else None
    if until is not None and until < moment.time:
        raise invalid(
            f"it would end before it begins: cycle {moment.number:,} ran at {format_time(moment.time)}"
        )
    if request.HasField("cycles"):
        with suppress(NoSuchCycleError):  # fewer have run
            last = await past.moment(cycle=moment.number + request.cycles) if request.cycles else moment
            return End(last.position, last.time, last.time + (last.ticks is None))
    return await up_to_now(store, past, until)
