"""Before the feed is trimmed, copies out the ticks that `start: last` may still ask for.

Those are each subject's last, and the seeds of commands that may be replayed.
"""

from collections import defaultdict
from typing import Final

from baton.protocol.entries import Seed
from baton.store.errors import StoreError
from baton.store.feed import Feed

_LOOK_AHEAD: Final = 500_000  # positions; it bounds the memory, however many subjects there are
_NO_ROOM: Final = (10002, 10023, 10047)  # JetStream's codes for a full account or server


class Seedbank:
    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._last: dict[int, str] = {}  # position -> the subject whose last tick it was
        self._seeds = defaultdict[int, set[str]](set)  # position -> the subjects or wildcards that it is for
        self._unsaved: dict[str, Seed] = {}
        self._ticks_seen = self._commands_seen = 0

    async def save_through(self, cut: int) -> None:
        feed = self._feed
        await self.flush()
        if cut > self._ticks_seen:
            await self._find_last_ticks(cut)
        for position in [each for each in self._last if each <= cut]:
            subject = self._last[position]
            if (await feed.last_seen([subject]))[subject] == position:
                self._seeds[position].add(subject)
            del self._last[position]
        # Only now: a command that was stored before a subject's next tick is then sure to be found.
        await self._find_seeds()
        for position in sorted(each for each in self._seeds if each <= cut):
            if (entry := await feed.span.next(position - 1)) and entry.seq == position:
                self._unsaved |= dict.fromkeys(self._seeds[position], Seed(position, entry.data))
            del self._seeds[position]
            await self.flush()

    async def flush(self) -> None:
        """While the store is full, copies wait here: only the trimming can make room for them."""
        try:
            for subject, seed in list(self._unsaved.items()):
                await self._feed.kept.put(subject, seed)
                del self._unsaved[subject]
        except StoreError as error:
            if error.code not in _NO_ROOM:
                raise

    async def _find_last_ticks(self, cut: int) -> None:
        # Well short of the end, which the replica that is read may not have reached.
        through = min(cut + _LOOK_AHEAD, (cut + await self._feed.last_position()) // 2)
        async with self._feed.last_ticks(self._ticks_seen) as reader:
            async for entries in reader.read_through(through):
                self._last |= {entry.seq: entry.subject for entry in entries}
        self._ticks_seen = through

    async def _find_seeds(self) -> None:
        end = await self._feed.last_position()
        async for entry, command in self._feed.commands(self._commands_seen):
            seeds = await self._feed.seeds(command, entry.seq)
            for subject, seed in seeds.items():
                self._seeds[seed.seq].add(subject)
            self._commands_seen = entry.seq
        self._commands_seen = max(self._commands_seen, end)
