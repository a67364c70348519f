"""The fleet's accord, in `BATON_CATALOGUE`."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Final

from baton.protocol import codec, formats, subjects
from baton.protocol.accord import Accord
from baton.store.connection import Connection
from baton.store.errors import ConflictError
from baton.store.reader import Reader

_log: Final = logging.getLogger(__name__)


class StoredAccord:
    def __init__(self, connection: Connection) -> None:
        self.current = Accord(formats.FIRST)  # as last read
        self._connection = connection
        self._version = 0

    async def read(self) -> Accord:
        """Whoever comes first founds the fleet."""
        return await self.change(lambda accord: accord)

    async def change(self, edit: Callable[[Accord], Accord]) -> Accord:
        """`edit` is asked again if another change comes first, and so must be safe to repeat."""
        while True:
            entry = await self._connection.get(subjects.CATALOGUE_STREAM, last_by_subj=subjects.ACCORD)
            found, version = (codec.decode(entry.data, Accord), entry.seq) if entry else (None, 0)
            wanted = edit(found or formats.own_accord())
            with suppress(ConflictError):
                if wanted != found:
                    version = await self._connection.append(
                        subjects.ACCORD, codec.encode(wanted), after=version
                    )
                self._adopt(wanted, version)
                return wanted

    async def follow(self, changed: Callable[[], None]) -> None:
        """Keep `current` up to date, until cancelled."""
        stream = subjects.CATALOGUE_STREAM
        async with Reader(self._connection, stream, self._version, subjects.ACCORD) as reader:
            while True:
                entry = (await reader.read())[-1]
                try:
                    self._adopt(codec.decode(entry.data, Accord), entry.seq)
                except codec.FormatError as error:
                    _log.error("the fleet's settings cannot be read: %s", error)
                changed()

    def _adopt(self, accord: Accord, version: int) -> None:
        if version > self._version:
            self.current, self._version = accord, version
            self._connection.format = min(accord.writes, formats.newest())
