"""The answer to "why?": a verdict, the reasons behind it, and what is pending or was left out."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from baton.graph.faults import listed
from baton.graph.words import shown
from baton.nodes.sinks import SinkKind
from baton.runtime.instance import Instance
from baton.runtime.tracing import Trace
from baton.runtime.why import causes
from baton.runtime.why.following import Reason, follow
from baton.runtime.why.kinds import explain
from baton.runtime.why.kinds.producers import awaited_by, holds_tick, last_tick, source
from baton.runtime.why.naming import main_port, named, outputs_after
from baton.runtime.why.scenes import Finding, Lead, Scene, Seen, scene_after, scene_of
from baton.runtime.why.timers import Dropped, Timer, dropped, timers

MOST_LISTED: Final = 10  # timers, and counts of what was dropped
_MOST_NAMED: Final = 3
_SILENCED: Final = "its outputs were left out, as the program was catching up silently"


@dataclass
class Answer:
    node: str
    fired: bool | None  # None for a node that is neither an output nor an alert
    headline: str  # empty if the summary says it all
    summary: str
    cause: Reason
    reasons: list[Reason]
    timers: list[Timer]
    more_timers: int
    dropped: list[Dropped]
    outputs: list[str]  # the node itself, or those that it leads to
    is_output: bool
    is_sink: bool
    key: str | None = None  # for the verdict to name, if the question did not
    notes: Sequence[Reason] = ()

    @property
    def verdict(self) -> str:
        key = "" if self.key is None else f"for the key {shown(self.key)}, "
        return key + (f"{self.headline}: {self.summary}" if self.headline else self.summary)

    def overrule(self, code: str, text: str) -> None:
        """By what stops the whole program."""
        self.cause, self.fired = Reason(0, "", "", code, text), self.fired and False
        self.summary = text
        self.headline = f"{self.node} is not {'firing' if self.is_output else 'running'}"
        self.reasons = [self.cause, *(each for each in self.reasons if each.code != code)]


def why_then(trace: Trace, name: str) -> Answer:
    """Of one cycle. Raises NoSuchNodeError."""
    return _answer(scene_after(trace), name, trace.instance, trace, is_now=False)


def why_now(instance: Instance, now: int, latest: Trace | None, name: str) -> Answer:
    """`latest` is the instance's last cycle, unless it has been edited since. Raises NoSuchNodeError."""
    if latest and latest.paused:
        return why_then(latest, name)
    return _answer(scene_of(instance, now, latest), name, instance, latest, is_now=True)


def _answer(scene: Scene, name: str, instance: Instance, trace: Trace | None, *, is_now: bool) -> Answer:
    leads = sorted(named(scene, name), key=lambda lead: not _has_fired(lead.node))
    node, port = leads[0]
    upstream = scene.upstream({lead.node.outermost.id for lead in leads})
    obstacles = list(_obstacles(node, upstream, trace, is_now=is_now))
    findings = [(lead, explain(*lead)) for lead in leads]
    if trace and trace.paused and trace.numbers[node.outermost.id] > trace.reached:
        findings = []  # its values are of an earlier cycle
    elif trace and trace.paused and node.emits:  # what it emitted has been taken back
        findings = [(lead, each) for lead, each in findings if each.code != "skipped"]
    fired, blocked = _has_fired(node), bool(trace and node.emits and (trace.paused or trace.moment.silent))
    fired = fired and not blocked
    firsts = [(leads[0], each) for each in obstacles]
    starts, told = findings + firsts if fired or not node.emits else firsts + findings, set[Lead]()
    ways = [follow(lead, first, told) for lead, first in starts]
    reasons: dict[str, Reason] = {}
    for reason in (each for way in ways for each in way.reasons):
        reasons.setdefault(reason.text, reason)
    if node.emits:
        headline = _headline(node.name, trace, fired=bool(fired), is_now=is_now)
    else:
        own = findings and ways[0].summary.startswith(findings[0][1].gist or findings[0][1].text)
        headline = "" if own else node.claim(port) if findings else f"{node.name} did not run"
    pending = list(timers(upstream))
    return Answer(
        *(node.name, fired, headline, ways[0].summary, ways[0].cause, list(reasons.values())),
        *(heapq.nsmallest(MOST_LISTED, pending), max(len(pending) - MOST_LISTED, 0)),
        dropped=list(dropped(reversed(upstream), instance.failures, instance.missed))[:MOST_LISTED],
        outputs=outputs_after(scene, leads),
        is_output=node.emits,
        is_sink=isinstance(node.planned.kind, SinkKind),
    )


def _has_fired(node: Seen) -> bool | None:
    if node.emits:
        return node.id in node.scene.emitted
    return "value" in node.ports if node.is_alert else None


def _headline(name: str, trace: Trace | None, *, fired: bool, is_now: bool) -> str:
    if is_now and not fired:
        return f"{name} is not firing"
    assert trace
    cycle = f"{'the latest cycle,' if is_now else 'cycle'} {trace.moment.number:,}"
    return f"{name} {'fired' if fired else 'did not fire'} in {cycle}"


def _obstacles(node: Seen, upstream: list[Seen], trace: Trace | None, *, is_now: bool) -> Iterator[Finding]:
    """What kept the node from running, or its output from leaving."""
    scene = node.outermost.scene
    if trace and (error := trace.paused):
        failing = scene[trace.owner(error.node)]
        if failing is not node:
            text = f"the program paused in this cycle, as {error.node} failed"
            yield Finding("paused", text, [Lead(failing, main_port(failing))])
        return
    if trace and trace.moment.silent and node.id in scene.emitted:
        yield Finding("silent", _SILENCED)
    if is_now:
        yield from _waiting(upstream)
    elif not node.outermost.ran and not node.produces:
        plan = scene.compiled.shape.plan
        only = causes.runs_only(node.outermost.planned.runs_on, causes.starters(plan))
        started = causes.joined(list(causes.causes_of(plan, scene.ran, scene.read)), "and")
        yield Finding("skipped", f"it was skipped; {only}, and this cycle came from {started}")


def _waiting(upstream: list[Seen]) -> Iterator[Finding]:
    producers = [each for each in upstream if each.produces and each.id in each.scene.nodes]
    ticked = [each for each in producers if holds_tick(each) and not each.settings["passive"]]
    if ticked and (others := awaited_by(ticked[0])):
        names = listed((f"{source(each)}, which {last_tick(each)}" for each in others), "and of", _MOST_NAMED)
        ready = listed((each.name for each in ticked), most=_MOST_NAMED)
        text = f"with trigger: all, it waits for a tick of {names}, to go with that of {ready}"
        yield Finding("waiting", text, facts={"awaited": [each.name for each in others]})
