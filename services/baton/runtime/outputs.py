"""What a program emits, and the JSON object that users get."""

from typing import Final, NamedTuple

import msgspec

from baton.graph.times import format_time


class Emitted(NamedTuple):
    output: str
    cycle: int
    time: int
    value: bytes  # JSON
    key: str | None = None


class Rendered(msgspec.Struct):
    program: str
    uid: str
    output: str
    seq: int
    cycle: int
    time: str
    value: msgspec.Raw
    key: str | None = None


read_rendered: Final = msgspec.json.Decoder(Rendered).decode
_encode: Final = msgspec.json.Encoder().encode


def render(program: str, uid: str, seq: int, emitted: Emitted) -> bytes:
    # Names, uids and ids hold nothing that JSON would escape.
    output, cycle, time, value, key = emitted
    head = f'{{"program":"{program}","uid":"{uid}","output":"{output}","seq":{seq},"cycle":{cycle},'
    if key is not None:
        head += f'"key":{_encode(key).decode()},'
    return f'{head}"time":"{format_time(time)}","value":'.encode() + value + b"}"
