"""What the parts of one executor share."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple

from baton.delivery.egress import Egress
from baton.delivery.secrets import Secrets
from baton.executor.cursors import Cursors
from baton.executor.metrics import Metrics
from baton.executor.signals import Signal
from baton.protocol.holding import Holding, Identity
from baton.protocol.members import Roster
from baton.protocol.records import Halt
from baton.store import Store


class Surroundings(NamedTuple):
    me: Identity
    store: Store
    cursors: Cursors
    metrics: Metrics
    tasks: asyncio.TaskGroup
    changed: Signal
    progressed: Callable[[], None]  # to be called whenever a lane may have changed
    lanes: Callable[[], int]  # how many it keeps
    torn: dict[int, list[Halt]]  # by lane: where copies that it has dropped were torn
    holdings: Callable[[], Mapping[int, Holding]]  # of the lanes that it has loaded
    roster: Roster
    egress: Egress
    secrets: Secrets
    saving: asyncio.Lock  # lanes begin their checkpoints in turn
