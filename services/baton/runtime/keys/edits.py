"""Carries state over an edit of a keyed program, or one that adds, changes or removes `each`."""

from collections.abc import Iterator, Mapping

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


def edited(old: Keyed, new: Compiled, seeds: Mapping[str, Value]) -> Keyed:
    """It takes the keys over, so `old` must not run again. Each is brought up to date in its first round."""
    revisions, unsent = old.revisions.followed_by(new), old.unsent or Unsent()
    swap = revisions.swaps[-1]
    unsent.add(nudge(old, swap.herald))
    keyed = Keyed(new, _carried_but_keys(old.save_but_keys(), swap), seeds, (old.pages, revisions), unsent)
    old.pages.unwrite()
    return keyed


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
    watched = revisions.swaps[-1].herald.watched
    for key in old.pages.keys.values() if any(swap.herald for swap in revisions.swaps) else ():
        if key.revision != old.revisions.number or key.may_alert(watched):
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
