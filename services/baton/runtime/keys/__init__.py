"""Runs a program with `each`. docs/keys.md has the rules."""

from baton.runtime.keys.keyed import KEY, Census, Keyed, is_key, unstarted

__all__ = ["KEY", "Census", "Keyed", "is_key", "unstarted"]
