"""Asks "why?" of a program's past or present, and adds what its lane knows, such as a pause."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

import msgspec

from baton.graph.words import counted, shown
from baton.history.errors import NoSuchCycleError
from baton.history.past import Past, Scene
from baton.history.slices import in_slice
from baton.protocol.checkpoints import Standing
from baton.runtime.instance import Instance
from baton.runtime.keys import Keyed
from baton.runtime.moments import Moment
from baton.runtime.outputs import Rendered
from baton.runtime.tracing import Trace, trace
from baton.runtime.why import keys
from baton.runtime.why.answers import Answer, why_now, why_then
from baton.runtime.why.following import Reason
from baton.runtime.why.timers import Dropped

WANTING_TICKS: Final = frozenset(
    {"never_ticked", "stale", "waiting", "no_tick", "not_started", "unknown_key"}
)


class Asked(NamedTuple):
    answer: Answer
    moment: Moment | None  # the cycle in question or, for now, the latest
    key: str | None
    revision: int
    doubts: tuple[str, ...]
    standing: Standing | None = None  # for now
    now: int | None = None


async def ask_of_cycle(past: Past, moment: Moment, node: str) -> Asked:
    """Raises NoSuchNodeError."""
    answer = await in_slice(lambda: why_then(trace(moment), node))
    if answer.cause.code in WANTING_TICKS:  # only then is a second replay worth its time
        with suppress(NoSuchCycleError):
            _add_unread(answer, (await past.scene(moment.position)).standing)
    return Asked(answer, moment, moment.key, moment.revision, moment.doubts)


async def ask_of_firing(past: Past, firing: Rendered, node: str) -> Asked:
    """Raises NoSuchNodeError."""
    moment = await past.moment(cycle=firing.cycle) if firing.cycle > 0 or firing.key is None else None
    is_unedited = moment and moment.revision == past.listing.revision
    if moment and (is_unedited or _emits(await in_slice(partial(trace, moment)), firing)):
        return await ask_of_cycle(past, moment, node)
    # What an edit emits belongs to no cycle, and only carries the number of the latest.
    text = (
        f"an edit sent {shown(msgspec.json.decode(firing.value))} at {firing.time}, as it ended or rewired "
        f"an alert that was open; see `baton revisions {past.listing.name}`"
    )
    cause, headline = Reason(0, firing.output, "", "edit", text), f"{firing.output} fired outside any cycle"
    answer = Answer(
        firing.output, True, headline, text, cause, [cause], [], 0, [], [firing.output], True, False
    )
    return Asked(answer, None, firing.key, 0, ())


def _emits(traced: Trace, firing: Rendered) -> bool:
    same = (firing.output, firing.key, bytes(firing.value))
    return bool(traced.moment.doubts) or any(
        (each.output, each.key, each.value) == same for each in traced.emitted
    )


async def ask_of_now(past: Past, node: str, key: str | None) -> Asked:
    """Without a key, of the one that ran last. Raises NoSuchNodeError."""
    scene, moment = await past.scene(), None
    program = scene.instance
    if key is not None and not isinstance(program, Keyed):
        raise NoSuchCycleError(f"'{past.listing.name}' has no keys, as it has no 'each'")
    if not isinstance(program, Keyed) or key is None or key in program.pages.keys:
        with suppress(NoSuchCycleError):  # it has not started, or has been idle for longer than is retained
            moment = await past.moment(key=key)
    if not isinstance(program, Keyed) or key is not None:
        return await in_slice(partial(_now, scene, moment, node, key))
    key = moment.key if moment else next(iter(program.pages.keys), None)
    asked = await in_slice(partial(_now, scene, moment, node, key))
    asked.answer.key = key
    asked.answer.notes = await in_slice(lambda: list(keys.others_alerting(program, key)))
    return asked


def _now(scene: Scene, moment: Moment | None, node: str, key: str | None) -> Asked:
    program, standing, saved = scene.instance, scene.standing, scene.saved_key(key)
    compiled = program.compiled
    now = max(program.clock, time.time_ns() // 1000) if compiled.program.clock == "wall" else program.clock
    is_current = moment and moment.revision == standing.revision
    latest = trace(moment) if moment and is_current else None
    if latest and not latest.paused and saved is None:
        latest = moment = None
    answer = why_now(Instance(compiled, saved, key=key), now, latest, node)
    if isinstance(program, Keyed):
        answer.dropped += keys.dropped_by_keys(program)
        if saved is None and not latest:
            answer.reasons.clear()
            answer.overrule("unknown_key", keys.unknown_key(program, key))
        elif saved and key:
            answer.timers = sorted([*answer.timers, *keys.expiry(program, key)])
    if program.cycle < 0 and not isinstance(program, Keyed) and not standing.pause:
        answer.reasons.clear()
        answer.overrule("not_started", "with clock: data, it starts at its first message that has a time")
    _add_unread(answer, standing)
    for code, text in _stops(standing):
        answer.overrule(code, text)
    has_started = compiled.program.clock == "wall" or program.cycle >= 0
    return Asked(answer, moment, key, standing.revision, scene.doubts, standing, now if has_started else None)


def _stops(standing: Standing) -> Iterator[tuple[str, str]]:
    resume = f"`baton resume {standing.name}`"
    if standing.halt:
        yield "halted", f"the program is halted: {standing.halt.reason}; mend it, then {resume}"
    elif standing.pause and standing.pause.error:
        yield "paused", f"the program is paused, as {standing.pause.error}; mend it, then {resume}"
    elif standing.pause:
        yield "paused", f"the program is paused; {resume} lets it catch up"
    elif standing.waiting:
        yield "warming", "the program is warming up from history, and catches up once that is done"


def _add_unread(answer: Answer, standing: Standing) -> None:
    if count := standing.lost_messages:
        text = f"{counted(count, 'message')} that left the fleet's feed before the program had read that far"
        answer.dropped.append(Dropped("", "lost", count, text))
    if count := standing.bad_messages:
        text = f"{counted(count, 'message')} that could not be read; the last was {standing.last_bad_message}"
        answer.dropped.append(Dropped("", "unreadable", count, text))
        if answer.cause.code in WANTING_TICKS:
            answer.summary += f"; {counted(count, 'message')} could not be read"
