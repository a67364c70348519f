"""How warmed-up state reaches a lane.

A program waits just before a command that `warms`. The gateway, which now knows that place, replays history
up to it and sends the result in further commands. So the state is in the feed, like all else that a lane
depends on, and a replay needs none of the history. Any other command for the program ends the wait too.
"""

import zlib
from typing import Final

import msgspec

from baton.protocol import codec
from baton.protocol.catalogue import Command, Share
from baton.protocol.checkpoints import Order, SavedProgram, Wait
from baton.runtime import running
from baton.runtime.keys import Keyed
from baton.runtime.running import Running

LONGEST_WAIT_SECONDS: Final = 10.0  # then the lane's owner ends it, as the gateway may have died
SHARE_BYTES: Final = 512 * 2**10


class Warmed(msgspec.Struct, frozen=True):
    """Where a program that has just been created or edited would differ, had its new nodes been there."""

    position: int  # where the program takes the command
    cycle: int  # its latest by then
    program: SavedProgram  # its state has only the parts that differ, and only such nodes
    started: list[str]  # the nodes that need no start of their own any more

    def onto(self, cold: Running) -> Running:
        saved = cold.save_but_keys() if isinstance(cold, Keyed) else cold.save()
        state = saved | self.program.state | {"nodes": saved["nodes"] | self.program.state["nodes"]}
        if starting := saved.get("starting"):
            starting = [id for id in starting if id not in self.started]
            state["starting"] = starting if starting or cold.cycle < 0 else None
        return running.start(cold.compiled, state)


def shares_of(warmed: Warmed, format: int) -> list[Share]:
    data = zlib.compress(codec.encode(warmed, format), zlib.Z_BEST_SPEED)
    starts = range(0, len(data), SHARE_BYTES)
    return [Share(number, len(starts), data[at : at + SHARE_BYTES]) for number, at in enumerate(starts)]


def bringing(share: Share, to: Command) -> Command:
    return Command(to.team, to.name, to.uid, to.number, "warm", to.revision, share=share)


def with_wait(order: Order) -> Order:
    """Only the first stage of a pipeline waits, as the others follow it."""
    waits = order.command.warms and not order.command.stage
    return msgspec.structs.replace(order, wait=Wait()) if waits else order


def ends_wait(waiting: Order, later: Order) -> bool:
    """Take in a later command for the same program. A share may come twice."""
    wait, command, share = waiting.wait, later.command, later.command.share or Share()
    assert wait
    if command.action == "warm" and command.number != waiting.command.number:
        return False
    if not share.count:
        wait.shares.clear()
    elif share.number == len(wait.shares):
        wait.shares.append(share.data)
    if len(wait.shares) == share.count:
        wait.ended_at = later.seq
    return bool(wait.ended_at)


def warmed_for(order: Order, position: int, cycle: int) -> Warmed | None:
    """None unless it was worked out for just this place, which a halt may have changed."""
    if not (order.wait and order.wait.shares):
        return None
    warmed = codec.decode(zlib.decompress(b"".join(order.wait.shares)), Warmed)
    return warmed if (warmed.position, warmed.cycle) == (position, cycle) else None
