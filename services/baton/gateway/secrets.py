"""Sets, lists and removes a team's secrets. Nothing here reads a value back."""

from functools import partial
from typing import Final

import msgspec

from baton.compiler import read_definition
from baton.delivery.secrets import named_by
from baton.gateway.listings import Listings
from baton.gateway.refusals import invalid, not_found, not_now
from baton.gateway.statuses import timestamp
from baton.gateway.tasks import for_each, off_loop
from baton.graph import limits
from baton.graph.blanks import SECRET, SECRET_NAME
from baton.graph.faults import ProgramError, listed, suggest
from baton.graph.types import Value
from baton.store import Store
from baton.v1 import delivery_pb2 as pb

SECRET_BYTES: Final = 16 * 2**10
MOST_SECRETS: Final = 10_000


class TeamSecrets:
    def __init__(self, store: Store, listings: Listings) -> None:
        self._stored, self._listings, self._team = store.secrets, listings, listings.team

    async def put(self, name: str, value: str) -> None:
        _require_name(name)
        if not 0 < len(value.encode()) <= SECRET_BYTES:
            raise invalid(f"a secret has from 1 to {SECRET_BYTES:,} bytes")
        if len(names := await self._stored.names(self._team)) >= MOST_SECRETS and name not in names:
            raise not_now(f"a team has at most {MOST_SECRETS:,} secrets")
        await self._stored.put(self._team, name, value)

    async def all(self) -> list[pb.Secret]:
        names, users = await self._stored.names(self._team), await self._users()
        stamps = await for_each(names, partial(self._stored.set_at, self._team))
        return [
            pb.Secret(name=name, set_time=timestamp(stamp), programs=users.get(name))
            for name, stamp in zip(names, stamps, strict=True)
        ]

    async def remove(self, name: str, *, force: bool) -> None:
        _require_name(name)
        if name not in (names := await self._stored.names(self._team)):
            raise not_found(f"there is no secret '{name}'{suggest(name, names)}")
        if not force and (users := (await self._users()).get(name)):
            raise not_now(
                f"the secret '{name}' is named by {listed(users, most=5)}; --force removes it anyway"
            )
        await self._stored.remove(self._team, name)

    async def _users(self) -> dict[str, list[str]]:
        listings = await self._listings.all()
        users: dict[str, list[str]] = {}
        for listing, names in await off_loop(
            lambda: [(each, _named_in(each.definition)) for each in listings]
        ):
            for name in names:
                users.setdefault(name, []).append(listing.name)
        return users


def _named_in(definition: Value) -> set[str]:
    """Its text alone does not tell, as a parameter may choose the secret."""
    if SECRET.encode() not in msgspec.json.encode(definition):
        return set()
    try:
        program, faults = read_definition(definition)
    except ProgramError:  # then it does not run either
        return set()
    nodes = () if faults else program.nodes.values()
    return {name for node in nodes for name in named_by(node.outline.kind, node.settings)}


def _require_name(name: str) -> None:
    """The message does not repeat it, since it may be a value in the wrong place."""
    if not SECRET_NAME.fullmatch(name):
        rule = f"up to {limits.NAME_LENGTH} letters, digits, - and _, and starts with a letter"
        raise invalid(f"a secret's name is {rule}")
