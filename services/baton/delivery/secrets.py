"""Gives a node the values of the secrets that its settings name."""

import time
from typing import Final

from baton.graph.blanks import secrets_in
from baton.graph.kinds import Kind, Settings
from baton.store import Store

_FRESH_SECONDS: Final = 1.0  # so a secret that is set or removed takes effect within a second


class MissingSecretError(Exception):
    def __init__(self, name: str) -> None:
        super().__init__(f"there is no secret '{name}'; set it with `baton secret set {name}`")


def named_by(kind: Kind | None, settings: Settings) -> set[str]:
    return secrets_in([settings[key] for key in getattr(kind, "with_blanks", ())])


class Secrets:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, str], str] = {}
        self._known_since = 0.0

    async def values(self, team: str, names: set[str]) -> dict[str, str]:
        """Raises MissingSecretError or StoreError. Ask again for each request, and show no value."""
        if (now := time.monotonic()) > self._known_since + _FRESH_SECONDS:
            self._known, self._known_since = {}, now
        known = self._known
        for name in sorted(names):
            if (team, name) not in known:
                if (value := await self._store.secrets.get(team, name)) is None:
                    raise MissingSecretError(name)
                known[team, name] = value
        return {name: known[team, name] for name in names}
