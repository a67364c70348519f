"""Lets a change be tried again, on any gateway, and still say what it did.

Before it writes, a gateway tells its caller how far the catalogue has got. A caller that loses the answer
sends that back, and a listing that has since become what it asks for counts as its own work.
"""

from collections.abc import Awaitable, Callable
from typing import Final, Generic, TypeVar

from baton.gateway.refusals import Context, invalid
from baton.store import Store

_T = TypeVar("_T")
_SINCE: Final = "baton-since"


class Tries(Generic[_T]):
    """`change` is given None at first, and then the catalogue's position before the first try."""

    def __init__(self, store: Store, context: Context, change: Callable[[int | None], Awaitable[_T]]) -> None:
        self._store, self._context, self._change = store, context, change
        self._since: int | None = None

    async def next(self) -> _T:
        since = self._since if self._since is not None else self._given()
        if since is None:
            self._since = await self._store.catalogue.last_position()
            await self._context.send_initial_metadata(((_SINCE, str(self._since)),))
        return await self._change(since)

    def _given(self) -> int | None:
        text = next(
            (str(value) for key, value in self._context.invocation_metadata() or () if key == _SINCE), None
        )
        if text is not None and not (text.isdecimal() and len(text) < 20):
            raise invalid(f"the metadata `{_SINCE}` must be the number that an earlier try was given")
        return None if text is None else int(text)
