"""The stored formats that this release knows."""

from typing import Final

from baton.protocol.accord import Accord

FIRST: Final = 1


def newest() -> int:
    return FIRST


def own_accord() -> Accord:
    """For a fleet that this release founds."""
    return Accord(newest())


def vocabulary_digest() -> str:
    """Equal for releases that can run the same programs."""
    return ""


def misfit(accord: Accord) -> str | None:
    """Why this release cannot work in that fleet, if it cannot."""
    if accord.writes > newest():
        return f"the fleet has format {accord.writes}, and this release reads only up to {newest()}"
    return None
