"""A program's keys, and the form in which they are saved.

A key stays packed until it next runs, and is packed again only if it has run. So a restore or a checkpoint
costs little for the keys that were idle, and the rest can be done a page at a time.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Final, NamedTuple

import msgspec

from baton.graph import limits
from baton.graph.halts import OverLimitError
from baton.graph.times import NEVER
from baton.graph.types import Value
from baton.runtime.keys.instance import KeyInstance

_PAGE_KEYS: Final = 64
TOO_LARGE: Final = (
    f"its keys' state has grown past the limit of {limits.STATE_BYTES:,} bytes; "
    "set 'expire' in 'each', or keep shorter windows"
)


class SavedKey(NamedTuple):
    number: int  # counts the program's keys in the order in which they began
    name: str
    revision: int  # how many of the program's edits it has been through
    seen: int  # the time of its last tick
    held: bool  # past `expire`, for an open alert
    due: int
    stale: tuple[str, ...]
    state: bytes  # its clock, `starting` and `nodes`, as an instance saves them


pack_state: Final = msgspec.msgpack.Encoder().encode
unpack_state: Final = msgspec.msgpack.Decoder().decode
_OPEN_LEVELS: Final = [pack_state("level") + pack_state(level) for level in ("warn", "crit")]
_read_keys: Final = msgspec.msgpack.Decoder(list[SavedKey]).decode


def read_page(page: bytes) -> list[SavedKey]:
    return _read_keys(zlib.decompress(page))


def read_plain_page(page: bytes) -> list[Value]:
    """Its keys may be of another format."""
    keys: list[Value] = unpack_state(zlib.decompress(page))
    return keys


def write_page(keys: list[SavedKey]) -> bytes:
    return zlib.compress(pack_state(keys), 1)


class Page:
    """It does not refer to its keys, which refer to it: executors seldom collect cycles."""

    __slots__ = ("size", "written")

    def __init__(self) -> None:
        self.written: bytes | None = None  # None once one of its keys has changed
        self.size = 0  # of its keys' states, when it was last written


class Key:
    """It has `live`, `packed` or both."""

    __slots__ = ("held", "live", "name", "number", "packed", "page", "queued", "revision", "seen", "stale")
    page: Page

    def __init__(self, saved: SavedKey) -> None:
        self.number, self.name, self.revision, self.seen, self.held, self.queued, self.stale, packed = saved
        self.packed: bytes | None = packed or None
        self.live: KeyInstance | None = None

    @classmethod
    def new(cls, number: int, name: str, revision: int, time: int) -> "Key":
        return cls(SavedKey(number, name, revision, time, False, NEVER, (), b""))

    def state(self) -> Value:
        return self.live.state() if self.live else unpack_state(self.packed or b"")

    def may_alert(self, ids: Collection[str]) -> bool:
        """As that of its instance, without unpacking it."""
        if self.live:
            return self.live.may_alert(ids)
        return any(level in (self.packed or b"") for level in _OPEN_LEVELS)


class Pages:
    def __init__(self, written: Iterable[bytes]) -> None:
        self.keys: dict[str, Key] = {}  # in the order of their numbers
        self._pages: dict[int, tuple[Page, list[Key]]] = {}
        self._size = 0
        for data in written:
            for saved in read_page(data):
                self.add(key := Key(saved))
                key.page.size += len(saved.state)
            key.page.written = data
            self._size += key.page.size

    def add(self, key: Key) -> None:
        if (number := key.number // _PAGE_KEYS) not in self._pages:
            self._pages[number] = Page(), []
        key.page, keys = self._pages[number]
        self.keys[key.name], key.page.written = key, None
        keys.append(key)

    def remove(self, key: Key) -> None:
        page, keys = self._pages[number := key.number // _PAGE_KEYS]
        del self.keys[key.name]
        keys.remove(key)
        key.live = key.packed = page.written = None
        if not keys:
            del self._pages[number]
            self._size -= page.size

    def write(self, save: Callable[[Key], SavedKey]) -> Iterator[None]:
        """Write the pages that have changed, and yield after each. Keys may change meanwhile."""
        for page, keys in list(self._pages.values()):
            self._require_room()  # after each, since a shared text is repeated for every key
            if page.written is None and keys:
                saved = [save(key) for key in keys]
                size = sum(len(key.state) for key in saved)
                page.written, page.size, self._size = write_page(saved), size, self._size - page.size + size
                yield
        self._require_room()

    def _require_room(self) -> None:
        if self._size > limits.STATE_BYTES:
            raise OverLimitError(TOO_LARGE)

    def unwrite(self) -> None:
        for page, _ in self._pages.values():
            page.written = None

    def written(self) -> list[Value]:
        """Just after `write`."""
        return [page.written for page, _ in self._pages.values()]
