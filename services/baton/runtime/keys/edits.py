"""Carries state over an edit of a keyed program, or one that adds, changes or removes `each`."""

from collections.abc import Iterator, Mapping

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.runtime.fates import Comparison
from baton.runtime.keys.keyed import Keyed, unstarted
from baton.runtime.keys.pages import read_page, unpack_state
from baton.runtime.keys.revisions import Revisions
from baton.runtime.keys.shared import as_node


def edited(old: Keyed, new: Compiled, seeds: Mapping[str, Value]) -> Keyed:
    """It takes the keys over, so `old` must not run again. Each is brought up to date in its first round."""
    revisions = old.revisions.followed_by(new)
    keyed = Keyed(
        new, _carried_but_keys(old.save_but_keys(), old.compiled, new), seeds, (old.pages, revisions)
    )
    old.pages.unwrite()
    return keyed


def _carried_but_keys(saved: Value, old: Compiled, new: Compiled) -> Value:
    kept = {id for id, fate in Comparison.of(old, new).fates.items() if fate.is_carried}
    found = dict(saved)
    for part in ("failures", "missed", "shared", "ticked"):
        found[part] = {id: value for id, value in saved[part].items() if id in kept}
    if sharing := saved["sharing"]:
        ticks = [tick for tick in sharing["ticks"] if tick[0] in kept]
        found["sharing"] = sharing | {"ticks": ticks} if ticks else None
    reclocked = old.program.clock != new.program.clock or bool((saved["editing"] or {}).get("reclocked"))
    return found | {"editing": {"next": 0, "reclocked": reclocked}}


def afresh(saved: Value, old: Compiled, new: Compiled) -> Value:
    """For an edit that adds, changes or removes `each`."""
    windows = {}
    for id in sorted(Comparison.of(old, new).around.spared):
        node = saved["shared" if old.program.each else "nodes"].get(id)
        if node and (kept := node["producer"])["window"]:
            keeps_time = new.program.each and old.program.clock == new.program.clock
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
            state = revisions.carried(unpack_state(key.state), key.revision, key.name, saved["clock"])
            yield key.name, state["nodes"]
