"""Runs a program with `each`. docs/keys.md has the rules."""

from baton.runtime.keys.census import Census
from baton.runtime.keys.keyed import KEY, Keyed, is_key, unstarted

__all__ = ["KEY", "Census", "Keyed", "is_key", "unstarted"]
