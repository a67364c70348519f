"""The same grafting for each key of a program."""

from collections.abc import Mapping

from baton.compiler import Compiled
from baton.graph.keys import shared_feeds
from baton.graph.kinds import ProducerKind
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.keys.pages import Key, Pages, SavedKey, pack_state, read_page, unpack_state
from baton.runtime.keys.revisions import Revisions
from baton.runtime.notices import Notice, Occasion
from baton.runtime.unsent import Unsent
from baton.runtime.warming.grafting import grafted_instance
from baton.runtime.warming.plan import GraphPlan


def keys_of(saved: Value) -> dict[str, SavedKey]:
    return {key.name: key for page in saved["keys"]["pages"] for key in read_page(page)}


def grafted_keys(plan: GraphPlan, compiled: Compiled, live: Value, replayed: Value, now: int) -> Value:
    """All of the program's state, with each key in the new revision and yet to be started."""
    revisions, theirs, told = Revisions.of(compiled, live), keys_of(replayed), list[Notice]()
    editing = live["editing"] or {"next": 0, "reclocked": False}
    keys = {}
    for name, key in keys_of(live).items():
        state = revisions.carried(unpack_state(key.state), key.revision, Occasion(live["clock"], name), told)
        if other := theirs.pop(name, None):
            state = grafted_instance(plan, state, unpack_state(other.state), now)
            state["starting"] = state["starting"] or None
        keys[name] = key._replace(revision=revisions.number, due=NEVER, state=pack_state(state))
    begun = _begin(plan, compiled, keys, theirs, live["counts"]["begun"], revisions.number, now)
    unsent = Unsent(live)
    unsent.add(told)
    revisions.forget_earlier()
    shared = {id: node for id, node in replayed["shared"].items() if _is_fuller(id, node, live, plan)}
    changed = {
        "keys": {"pages": _written(keys), **revisions.save()},
        "counts": live["counts"] | {"begun": begun},
        "shared": live["shared"] | shared,
        "editing": editing,
    }
    return live | changed | (unsent.save() if unsent else {})


def _begin(
    plan: GraphPlan,
    compiled: Compiled,
    keys: dict[str, SavedKey],
    others: Mapping[str, SavedKey],
    begun: int,
    revision: int,
    now: int,
) -> int:
    """Add the keys that only a new feed has had. Gives how many keys have then begun."""
    assert compiled.program.each
    graph, shared = plan.graph, shared_feeds(compiled.program)
    producers = (id for id in plan.warm if isinstance(graph.kind(id), ProducerKind))
    feeds = [id for id in producers if id not in shared and not plan.fates[id].is_carried]
    unfed = [id for id, node in graph.plan.nodes.items() if node.start_bit]
    for name, key in others.items() if feeds else ():
        state = unpack_state(key.state)
        if len(keys) < compiled.program.each.max_keys and any(
            state["nodes"][id]["ports"].get("last") is not None for id in feeds
        ):
            state = grafted_instance(plan, state | {"nodes": {}, "starting": unfed}, state, now)
            keys[name] = SavedKey(begun, name, revision, key.seen, False, NEVER, (), pack_state(state))
            begun += 1
    return begun


def _is_fuller(id: str, replayed: Value, live: Value, plan: GraphPlan) -> bool:
    return id in plan.warm and len(replayed["producer"]["window"]) >= len(
        live["shared"][id]["producer"]["window"]
    )


def _written(keys: Mapping[str, SavedKey]) -> list[Value]:
    pages = Pages(())
    for key in keys.values():
        pages.add(Key(key))
    for _ in pages.write(lambda key: keys[key.name]):
        pass
    return pages.written()
