"""Notices the outputs that retention removed before a watch had read them."""

from collections.abc import Callable, Mapping

from baton.sdk.errors import GapError
from baton.v1 import baton_pb2 as pb


class Gaps:
    def __init__(
        self, name: str, after: int | Mapping[str, int] | None, on_gap: Callable[[GapError], object] | None
    ) -> None:
        self._name, self._on_gap = name, on_gap
        self._seen, self._seen_of_any = (dict(after), 0) if isinstance(after, Mapping) else ({}, after)

    def check(self, output: pb.Output) -> pb.Output:
        """A watch that is slow, or cut off, may be overtaken by retention."""
        seen = self._seen.get(output.output, self._seen_of_any)
        if seen is not None and output.seq > seen + 1:
            self.report(pb.Gap(output=output.output, first_seq=seen + 1, last_seq=output.seq - 1))
        self._seen[output.output] = output.seq
        return output

    def report(self, gap: pb.Gap) -> None:
        self._seen[gap.output] = gap.last_seq
        which = f"{gap.output} #{gap.first_seq} to #{gap.last_seq} of '{self._name}'"
        error = GapError(f"the outputs {which} are past the fleet's retention, and have been removed")
        if self._on_gap is None:
            raise error
        self._on_gap(error)
