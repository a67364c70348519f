"""An alert: why it has its level, and why it told that or kept quiet."""

from collections.abc import Iterator
from typing import Final

from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.graph.words import length, stamp
from baton.runtime.why.deciding import notably
from baton.runtime.why.kinds.registry import explains, times
from baton.runtime.why.scenes import Finding, Seen, pending

_LEVELS: Final = ("ok", "warn", "crit")


@explains("alert")
def _alert(node: Seen, port: str) -> Finding:
    rank = node.memory["shown"]
    found = _told(node, rank) if "value" in node.ports else _quiet(node, rank)
    return found._replace(facts={"level": _LEVELS[rank], **found.facts})


def _told(node: Seen, rank: int) -> Finding:
    level, settings = _LEVELS[rank], node.settings
    before = node.earlier["memory"]["shown"] if node.earlier.get("memory") else None
    if before == rank:
        text = f"{node.name} repeated {level}, as it does every {length(settings['repeat'])}"
        return _settled(node, "reminder", text, level)
    if before is None:
        return _settled(
            node, "raised" if rank else "cleared", f"{node.name} told {level}", *_deciding(node, rank)
        )
    if rank > before:
        held = f" after {length(settings['for'])}" if settings["for"] else ""
        return _settled(node, "raised", f"{node.name} rose to {level}{held}", level)
    held = f" after {length(settings['clear_for'])}" if settings["clear_for"] else ""
    over = [name for each in _LEVELS[rank + 1 : before + 1] for name in (each, f"{each}_clear")]
    return _settled(node, "cleared", f"{node.name} fell to {level}{held}", *over)


def _deciding(node: Seen, rank: int) -> list[str]:
    return [_LEVELS[rank]] if rank else ["warn", "crit"]


def _settled(node: Seen, code: str, claim: str, *inputs: str, **facts: Value) -> Finding:
    found = notably(node, code, claim, *(node.inputs[name] for name in inputs if name in node.inputs))
    return found._replace(passes=False, facts={**found.facts, **facts})


def _quiet(node: Seen, rank: int) -> Finding:
    cells, level, name = node.memory, _LEVELS[rank], node.name
    latched = 2 if cells["crit"] else cells["warn"]
    first = min(
        reversed(_LEVELS[max(latched, 1) :]), key=lambda each: pending(cells[f"{each}_flips"]) or NEVER
    )
    if (flips := pending(cells[f"{first}_flips"])) is not None:
        return _holding(node, level, first, flips)
    if _is_behind(node, latched):
        text = f"{name} stays at {level} until it next runs, though its inputs have changed"
        return _settled(node, "no_news", text, *node.inputs)
    if latched < rank:
        text = f"{name} is flapping, and stays at {level} until {node.at(cells['calm'])} if it is steady"
        return _settled(node, "flapping", text, level, until=stamp(cells["calm"]))
    if not rank:
        conditions = [node.inputs[each] for each in _deciding(node, rank) if each in node.inputs]
        return notably(node, "ok", f"{name} is ok", *conditions)
    condition = node.value(node.inputs[level])
    if condition is None:
        return notably(node, "absent", f"{name} stays at {level}", node.inputs[level])
    if not condition:
        text = f"{name} stays at {level} until {level}_clear is true"
        return _settled(node, "not_cleared", text, f"{level}_clear")
    reminder = pending(cells["reminder"])
    again = "tells only changes" if reminder is None else f"will repeat that at {node.at(reminder)}"
    return _settled(node, "unchanged", f"{name} is already at {level}, and {again}", level)


def _is_behind(node: Seen, latched: int) -> bool:
    """Whether a latch that waits for nothing should flip, as after an edit."""
    cells, given = node.memory, {name: node.value(term) for name, term in node.inputs.items()}
    if latched < cells["shown"] and pending(cells["calm"]) is None:
        return True
    return any(
        given.get(each, False) is False and given.get(f"{each}_clear", True)
        if cells[each]
        else given.get(each)
        for each in _LEVELS[max(latched, 1) :]
    )


def _holding(node: Seen, level: str, latch: str, flips: int) -> Finding:
    clears = node.memory[latch]
    hold = node.settings["clear_for" if clears else "for"]
    so_far = length(min(max(node.scene.now - (flips - hold), 0), hold))
    what = f"stays at {level} until" if clears else f"turns {latch} at"
    state = "been clear" if clears else "held"
    text = f"{node.name} {what} {node.at(flips)}, having {state} for {so_far} of {length(hold)}"
    inputs = [latch, f"{latch}_clear"] if clears else [latch]
    return _settled(node, "holding", text, *inputs, until=stamp(flips), since=stamp(flips - hold))


@times("alert")
def _timers(node: Seen) -> Iterator[tuple[int | None, str]]:
    cells = node.memory
    for latch in _LEVELS[1:]:
        yield (
            cells[f"{latch}_flips"],
            f"clears {latch} (clear_for)" if cells[latch] else f"turns {latch} (for)",
        )
    yield cells["reminder"], f"repeats {_LEVELS[cells['shown']]}"
    yield cells["calm"], "counts as steady (damp)"
