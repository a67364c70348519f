"""A reader that may well stop early. The server sends it only a little more than it has taken."""

from contextlib import suppress
from typing import Final

from baton.protocol.entries import Entry
from baton.store.errors import StoreError
from baton.store.reader import Reader

# Flow control alone lets tens of thousands come, and each must be parsed even if no one listens any more.
_AHEAD: Final = 1_000
_NEVER_AGAIN_NANOSECONDS: Final = 24 * 3600 * 10**9


class RationedReader(Reader):
    _unacked = b""  # the reply subject of the latest

    def _config(self, name: str) -> dict[str, object]:
        acks = {"ack_policy": "all", "max_ack_pending": _AHEAD, "ack_wait": _NEVER_AGAIN_NANOSECONDS}
        return super()._config(name) | acks

    def take(self, subject: str, reply: bytes, data: bytes) -> None:
        self._unacked = reply
        super().take(subject, reply, data)

    async def control(self, reply: str, headers: dict[str, str]) -> None:
        await super().control(reply, headers)
        if self._unacked and not self._entries:  # the last ack may have been lost
            await self._ack()

    async def _take(self) -> list[Entry]:
        entries = await super()._take()
        if entries:
            await self._ack()
        return entries

    async def _ack(self) -> None:
        with suppress(StoreError):
            await self._connection.send(self._unacked.decode())
