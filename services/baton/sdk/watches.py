"""A program's outputs as they are stored."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, Final, Self

import msgspec

from baton.sdk.gaps import Gaps
from baton.sdk.outputs import Output
from baton.v1 import baton_pb2 as pb

_decode: Final = msgspec.json.Decoder(Output).decode


def decoded(output: pb.Output) -> Output:
    return _decode(output.json)


class Line:
    """The call that a watch is on for now, so that another thread can end it."""

    def __init__(self) -> None:
        self.is_cut = False
        self._call: Any = None

    def carry(self, call: Any) -> None:
        self._call = call
        if self.is_cut:
            call.cancel()

    def cut(self) -> None:
        self.is_cut = True
        if self._call:
            self._call.cancel()


class Watch:
    """An iterator of the API's `Output` messages. `decoded` gives them as Python values instead."""

    def __init__(self, batches: Iterator[Sequence[pb.Output]], line: Line, gaps: Gaps) -> None:
        self._batches, self._line, self._gaps = batches, line, gaps
        self._received: deque[pb.Output] = deque()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pb.Output:
        if self._line.is_cut or not self.wait():
            raise StopIteration
        return self._gaps.check(self._received.popleft())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def decoded(self) -> Iterator[Output]:
        return map(decoded, self)

    def close(self) -> None:
        """End it, from any thread."""
        self._line.cut()

    @property
    def is_ready(self) -> bool:
        """Whether `next` would not wait."""
        return bool(self._received)

    def wait(self) -> bool:
        """Wait for an output, and tell whether one came before the end."""
        while not self._received:
            if (batch := next(self._batches, None)) is None:
                return False
            self._received.extend(batch)
        return True
