"""Carries state over an edit of a keyed program, or one that adds, changes or removes `each`."""

from collections.abc import Iterator, Mapping
from typing import Final

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.edits import Swap, parted, with_notices
from baton.runtime.fates import Circumstances
from baton.runtime.instance import Instance
from baton.runtime.keys.keyed import Keyed, unstarted
from baton.runtime.keys.pages import read_page, unpack_state
from baton.runtime.keys.revisions import Revisions
from baton.runtime.keys.shared import as_node
from baton.runtime.notices import Notice, Occasion
from baton.runtime.unsent import Unsent, nudge

_MOST_PUT_OFF: Final = 8  # edits; the program keeps each revision that some key is still in


def edited(old: Keyed, new: Compiled, seeds: Mapping[str, Value]) -> Keyed:
    """It takes the keys over, so `old` must not run again. Each takes the edit in a round, or as it runs."""
    old.revisions.forget_earlier(min((key.revision for key in old.pages.keys.values()), default=None))
    revisions, unsent = old.revisions.followed_by(new), old.unsent or Unsent()
    swap, saved = revisions.swaps[-1], old.save_but_keys()
    unsent.add(nudge(old, swap.herald))
    carried = _carried_but_keys(saved, swap)
    is_in_round = saved["editing"] or saved["sharing"]
    if not is_in_round and len(revisions.swaps) <= _MOST_PUT_OFF and _can_wait(old.compiled, new, swap):
        carried["editing"] = None
    else:
        old.pages.unwrite()
    return Keyed(new, carried, seeds, (old.pages, revisions), unsent)


def _can_wait(old: Compiled, new: Compiled, swap: Swap) -> bool:
    """Whether a key can take the edit when it next runs: only values change, and no timer with them."""
    before, after = ([node.outline for node in each.program.nodes.values()] for each in (old, new))
    was, now = (each.program.each and each.program.each._replace(max_keys=0) for each in (old, new))
    is_alike = (before, was, old.program.clock) == (after, now, new.program.clock)
    return is_alike and not (old.program.stages or new.program.stages or swap.herald) and swap.carry.is_quiet


def rekeyed(old: Instance | Keyed, new: Compiled, seeds: Mapping[str, Value]) -> Instance | Keyed:
    """For an edit that adds, changes or removes `each`. `old` must not run again."""
    swap = Swap(old.compiled, new)
    if isinstance(old, Keyed):
        saved, unsent = old.save_but_keys(), old.unsent or Unsent()
        unsent.add(notices_of_keys(old, new))
        unsent.add(nudge(old, swap.herald))
    else:
        saved, unsent = parted(old, swap)
    saved = _afresh(saved, swap.comparison.around, new)
    return (
        Keyed(new, saved, seeds, unsent=unsent)
        if new.program.each
        else with_notices(new, saved, seeds, unsent)
    )


def notices_of_keys(old: Keyed, new: Compiled) -> Iterator[Notice]:
    """With those of earlier edits that a key has yet to go through. It changes nothing."""
    revisions = old.revisions.followed_by(new)
    herald, is_in_round = revisions.swaps[-1].herald, old.save_but_keys()["editing"]
    for key in old.pages.keys.values() if any(swap.herald for swap in revisions.swaps) else ():
        is_behind = is_in_round and key.revision != old.revisions.number
        if is_behind or not herald.needs_open_alert or key.may_alert(herald.watched):
            told: list[Notice] = []
            revisions.carried(key.state(), key.revision, Occasion(old.clock, key.name), told)
            yield from told


def _carried_but_keys(saved: Value, swap: Swap) -> Value:
    kept = swap.carry.counted
    found = dict(saved)
    for part in ("failures", "missed", "shared", "ticked"):
        found[part] = {id: value for id, value in saved[part].items() if id in kept}
    if sharing := saved["sharing"]:
        ticks = [tick for tick in sharing["ticks"] if tick[0] in kept]
        found["sharing"] = sharing | {"ticks": ticks} if ticks else None
    reclocked = swap.comparison.around.reclocked or bool((saved["editing"] or {}).get("reclocked"))
    return found | {"editing": {"next": 0, "reclocked": reclocked}}


def _afresh(saved: Value, around: Circumstances, new: Compiled) -> Value:
    windows = {}
    for id in sorted(around.spared):
        node = saved.get("shared", saved["nodes"]).get(id)
        if node and (kept := node["producer"])["window"]:
            keeps_time = new.program.each and not around.reclocked
            windows[id] = as_node(kept["window"], kept["time"] if keeps_time else None)
    if new.program.each:
        return unstarted(saved["clock"], saved["cycle"]) | {"shared": windows}
    return {
        "clock": saved["clock"],
        "cycle": saved["cycle"],
        "failures": {},
        "missed": {},
        "starting": [id for id, node in new.shape.plan.nodes.items() if node.start_bit],
        "nodes": windows,
    }


def node_states(saved: Value, compiled: Compiled) -> Iterator[tuple[str, dict[str, Value]]]:
    """Each key's nodes, in the present revision."""
    revisions = Revisions.of(compiled, saved)
    for page in saved["keys"]["pages"]:
        for key in read_page(page):
            at = Occasion(saved["clock"], key.name)
            yield key.name, revisions.carried(unpack_state(key.state), key.revision, at)["nodes"]
