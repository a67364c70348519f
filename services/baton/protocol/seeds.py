"""Values for `start: last`."""

from baton.compiler import Compiled
from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.protocol import subjects
from baton.protocol.checkpoints import Order
from baton.protocol.entries import Entry


def seeds_for(compiled: Compiled, order: Order, position: int) -> dict[str, Value]:
    """By feed node. A message after the program's position is left to come as a tick."""
    found = {}
    for feed in compiled.feeds:
        seed = order.seeds.get(subjects.feed(order.command.team, feed.subject))
        if feed.starts_from_last and seed and seed.seq <= position:
            value = Entry(seed.seq, 0, "", seed.data).read((feed.field, feed.of.name))
            if value is not None and type(value) is not UnreadableError:
                found[feed.node] = value
    return found
