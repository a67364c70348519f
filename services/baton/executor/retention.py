"""Keeps the feed and the outputs within the fleet's retention."""

from baton.executor.surroundings import Surroundings
from baton.protocol.steward import Steward


async def keep_bounded(around: Surroundings, steward: Steward) -> None:
    """Until cancelled."""
