"""Whatever the node, `why` has an answer, and what the answer says holds."""

import operator

import pytest

from baton.compiler.examples import example_programs
from baton.graph.times import NEVER, parse_time
from baton.nodes import LIBRARY
from baton.runtime.instance import Instance
from baton.runtime.tracing import trace
from baton.runtime.why.answers import why_now, why_then
from baton.runtime.why.kinds import explain, timers_of
from baton.runtime.why.kinds.registry import EXPLAINERS
from baton.runtime.why.scenes import scene_after, scene_of
from baton.runtime.why.telling import told
from baton.runtime.why.timers import timers
from tests.explain.support import played
from tests.explain.test_tracing import example_cycles, random_programs

COMPARED = {">": operator.gt, "<": operator.lt, ">=": operator.ge, "<=": operator.le, "==": operator.eq}
WITHOUT_VALUE = {"filling", "open", "throttled", "sampling"}


def check_findings(traced):
    """Of every port; gives their codes."""
    scene, table, codes = scene_after(traced), traced.table(), set()
    for id in traced.numbers:
        node = scene[id]
        for port in node.public or [""]:
            found, value = explain(node, port), table[id].get(port)
            context = f"{node.planned.kind.name} {id}.{port} = {value}: {found.text}"
            assert node.emits or id in found.text, context
            assert "None" not in found.text, context
            assert found.leads or not (found.passes or found.gist), context
            assert value is None or found.code not in WITHOUT_VALUE, context
            assert value is None or not found.text.startswith(f"{node.label(port)} has no value"), context
            assert value is not None or found.code != "value" or not port, context
            assert found.code != "filling" or found.facts.get("has", 0) < found.facts.get("needs", 1e9), (
                context
            )
            assert (found.code == "fired") == any(each.output == id for each in traced.emitted), context
            if found.code == "holding" and "until" in found.facts:
                assert parse_time(found.facts["until"]) in [due for due, _ in timers_of(node)], context
            for name, each in found.facts.get("values", {}).items():
                other, _, its = name.partition(".")
                assert other not in table or each == table[other].get(its or "value"), context
            for part in found.facts.get("parts", ()):
                if (
                    part.get("operator") in COMPARED
                    and isinstance(part["left"], float)
                    and isinstance(part["value"], bool)
                ):
                    assert COMPARED[part["operator"]](part["left"], part["right"]) == part["value"], context
            codes.add(found.code)
    return codes


def check_answers(traced):
    for id in traced.numbers:
        for answer in (why_then(traced, id), why_now(traced.instance, traced.moment.time, traced, id)):
            assert answer.summary
            assert answer.reasons
            assert id in answer.verdict
            assert not answer.is_output or answer.fired == any(each.output == id for each in traced.emitted)
            due = [timer.due for timer in answer.timers]
            assert traced.paused or not due or min(due) >= traced.instance.next_due()
    assert len(told(traced).notes) == len(traced.steps)


@pytest.mark.parametrize("name", example_programs())
def test_the_example_of_each_kind(name):
    run = example_cycles(example_programs()[name], 20)
    traces = [trace(each.moment) for each in run.cycles[:24]]
    for traced in traces:
        check_findings(traced)
    for traced in traces[-1:]:
        check_answers(traced)
    assert why_now(Instance(run.instance.compiled), 0, None, "it").verdict
    scene = scene_of(run.instance, 0, None)
    due = [timer.due for timer in timers(map(scene.__getitem__, scene.nodes))]
    assert min(due, default=NEVER) == run.instance.next_due()


def test_random_programs():
    codes = set()
    for seed in range(24):
        for program in random_programs(seed):
            cycles = played(program, seed, 8)[:10]
            for lived in cycles[::2]:
                codes |= check_findings(trace(lived.moment))
            for lived in cycles[-1:]:
                check_answers(trace(lived.moment))
    assert codes >= {"absent", "closed_gate", "error", "filling", "fired", "holding", "never_ticked", "stale"}


def test_a_kind_with_state_has_words_of_its_own():
    """Its rules cannot tell what is in its state."""
    kinds = [kind for kind in LIBRARY.kinds.values() if type(kind).__module__.startswith("baton.")]
    alike = ("Output", "ProducerKind", "BodyKind")
    apart = [kind for kind in kinds if not any(base.__name__ in alike for base in type(kind).__mro__)]
    assert {kind.name for kind in apart if kind.stateful} <= EXPLAINERS.keys()
