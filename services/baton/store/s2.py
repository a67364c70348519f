"""Cuts a snapshot, which is an S2 stream, into smaller blocks.

A server that syncs every message takes too long over a whole block, and gives the restore up.
Snappy's libraries cannot do this: they know neither S2's large blocks nor its repeated copies.
"""

from collections.abc import Iterator
from functools import reduce
from typing import Final

from baton.store.errors import DamagedError

_COMPRESSED, _PLAIN = 0, 1
_BLOCK_BYTES: Final = 8 * 2**10
_CASTAGNOLI: Final = [
    reduce(lambda crc, _: crc >> 1 ^ 0x82F63B78 * (crc & 1), range(8), byte) for byte in range(256)
]
_LONG_REPEATS: Final = {5: (1, 8), 6: (2, 260), 7: (3, 65_540)}  # bytes of the length, and what is added


class SmallBlocks:
    def __init__(self) -> None:
        self._rest = b""

    def of(self, chunk: bytes) -> Iterator[bytes]:
        """The frames for all that the stream's next chunk completes."""
        self._rest += chunk
        while len(self._rest) >= (end := 4 + _number(self._rest[1:4])):
            frame, self._rest = self._rest[:end], self._rest[end:]
            if frame[0] not in (_COMPRESSED, _PLAIN):
                yield frame
                continue
            data = frame[8:] if frame[0] == _PLAIN else _decompressed(frame[8:])
            if _checksum(data) != frame[4:8]:
                raise DamagedError("a block of the snapshot does not match its checksum")
            for start in range(0, len(data), _BLOCK_BYTES):
                block = data[start : start + _BLOCK_BYTES]
                yield bytes([_PLAIN]) + (4 + len(block)).to_bytes(3, "little") + _checksum(block) + block


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CASTAGNOLI[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")


def _decompressed(block: bytes) -> bytes:
    data, back = bytearray(), 1
    at = 1 + next(index for index, byte in enumerate(block) if byte < 0x80)  # past the stated length

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        return block[at - size : at]

    while at < len(block):
        field, kind = divmod(take(1)[0], 4)
        if kind == 0:
            data += take(1 + (field if field < 60 else _number(take(field - 59))))
            continue
        if kind > 1:
            length, back = field + 1, _number(take(2 if kind == 2 else 4))
        elif offset := field >> 3 << 8 | take(1)[0]:
            length, back = (field & 7) + 4, offset
        else:  # from as far back as the copy before
            size, least = _LONG_REPEATS.get(field, (0, field + 4))
            length = least + _number(take(size))
        source = data[len(data) - back : len(data) - back + length]
        data += (source * (length // back + 1))[:length]
    return bytes(data)
