"""Refuses a submit that names a missing secret, or an address that the rule is known to forbid."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Final, NamedTuple

from baton.compiler.files import Report
from baton.compiler.linking import Linked
from baton.delivery.egress import Egress, ForbiddenError
from baton.delivery.filling import known_host
from baton.delivery.secrets import MissingSecretError, named_by
from baton.gateway.refusals import faulty
from baton.gateway.tasks import for_each, off_loop
from baton.graph.blanks import Reaching
from baton.graph.faults import Fault, Place, suggest
from baton.store import Store

_LOOKUP_SECONDS: Final = 1.0  # for all names; executors check each again as they connect


class _Use(NamedTuple):
    source: Linked
    place: Place
    secrets: set[str]
    url: str | None
    schemes: tuple[str, ...]


class Vetting:
    def __init__(self, store: Store, team: str, egress: Egress) -> None:
        self._store, self._team, self._egress = store, team, egress

    async def __call__(self, report: Report) -> None:
        if not (uses := list(_uses(report))):
            return
        stored = await self._store.secrets.names(self._team)
        names = sorted({name for use in uses for name in use.secrets}.intersection(stored))
        values = await for_each(names, partial(self._store.secrets.get, self._team))
        secrets = {name: value for name, value in zip(names, values, strict=True) if value is not None}
        faults: list[tuple[_Use, str]] = []
        hosts: list[tuple[_Use, str]] = []
        for use in uses:
            if missing := sorted(use.secrets - secrets.keys()):
                faults += [(use, f"{MissingSecretError(name)}{suggest(name, stored)}") for name in missing]
            elif use.url:
                try:
                    hosts.append((use, known_host(use.url, secrets, use.schemes)))
                except ValueError as error:
                    faults.append((use, str(error)))
        refused = await self._refusals({host for _, host in hosts})
        faults += [(use, f"this URL is refused: {refused[host]}") for use, host in hosts if host in refused]
        if faults:
            described = (use.source.describe(Fault(use.place, cause)) for use, cause in faults)
            raise faulty(await off_loop(lambda: list(dict.fromkeys(described))))

    async def _refusals(self, hosts: set[str]) -> dict[str, str]:
        refused = {}

        async def look_up(host: str) -> None:
            try:
                await self._egress.resolve(host)
            except ForbiddenError as error:
                refused[host] = str(error)
            except OSError:
                pass  # it may exist later

        for host in hosts:
            try:
                self._egress.check(host)
            except ForbiddenError as error:
                refused[host] = str(error)
        with suppress(TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                await for_each(hosts - refused.keys(), look_up)
        return refused


def _uses(report: Report) -> Iterator[_Use]:
    for compiled, source in zip(report.programs, report.sources, strict=True):
        for node in compiled.program.nodes.values():
            secrets = named_by(kind := node.outline.kind, node.settings)
            if isinstance(kind, Reaching):
                yield _Use(source, node.places[0], secrets, node.settings[kind.address], kind.schemes)
            elif secrets:
                yield _Use(source, node.places[0], secrets, None, ())
