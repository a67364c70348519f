"""A sink node as the executor that owns its lane sees it."""

from contextlib import suppress
from typing import NamedTuple

from baton.compiler import Compiled, compile_program
from baton.graph.program import Node
from baton.nodes.sinks import SinkKind
from baton.protocol.deliveries import Route
from baton.protocol.holding import Holding
from baton.protocol.hosted import Hosted
from baton.protocol.sinks import parted_node, sinks_of


def routes_of(hosted: Hosted) -> list[Route]:
    """Also of nodes that were sinks before an edit, as they may have left outputs and letters."""
    standing = hosted.standing
    if not hosted.gives_outputs:
        return []
    nodes = sorted(
        sinks_of(_compiled(hosted)).keys() | standing.sink_edits.keys() | standing.parted_sinks.keys()
    )
    return [Route(standing.team, standing.name, standing.uid, node) for node in nodes]


def is_arriving(hosted: Hosted) -> bool:
    """A last stage that an edit has added. The edit's envelope will tell it which nodes were sinks."""
    standing = hosted.standing
    is_added = bool(standing.link and standing.link.stage) and standing.revision > 1
    return is_added and hosted.gives_outputs and not hosted.damaged and hosted.instance.cycle < 0


def is_moving(hosted: Hosted) -> bool:
    """An edit may have given its routes to a new last stage, which has yet to learn of their backlogs."""
    standing, link = hosted.standing, hosted.standing.link
    if link and link.begun and is_arriving(hosted):
        return True
    if not (link and standing.revision > 1 and link.made[0] and not link.confirmed[0]):  # their revisions
        return False
    return bool(standing.sink_edits or sinks_of(_compiled(hosted)))


def _compiled(hosted: Hosted) -> Compiled:
    """What a program has emitted is delivered even if its state cannot be loaded."""
    if hosted.damaged:
        with suppress(Exception):
            return compile_program(hosted.damaged.definition)
    return hosted.instance.compiled


def is_current(holding: Holding) -> bool:
    """Not while it replays what is stored, as it may have yet to meet an edit."""
    return holding.owned and holding.lane.position >= holding.outbox.stored.position


class Post(NamedTuple):
    route: Route
    hosted: Hosted
    holding: Holding

    @property
    def is_open(self) -> bool:
        awaits_edit = self.hosted.catching_up and any(
            order.command.revision > self.hosted.standing.revision for order in self.hosted.standing.backlog
        )
        return is_current(self.holding) and not awaits_edit

    @property
    def node(self) -> Node | None:
        """None if it is no longer a sink, and owes no all-clear."""
        parted = parted_node(self.hosted.standing.parted_sinks, self.route.node)
        node = _compiled(self.hosted).program.nodes.get(self.route.node)
        return node if node and isinstance(node.outline.kind, SinkKind) else parted

    @property
    def edits(self) -> list[int]:
        return self.hosted.standing.sink_edits.get(self.route.node, [])

    @property
    def stored(self) -> int:
        """The `seq` of its last stored output."""
        return self.holding.seqs_of(self.hosted.standing).get(self.route.node, 0)
