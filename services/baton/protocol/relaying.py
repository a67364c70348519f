"""Which parcels and receipts the owner of a stage is to send. A new owner begins again from the receipts."""

import zlib
from collections.abc import Iterator
from typing import Final

from baton.protocol import subjects
from baton.protocol.holding import Holding
from baton.protocol.links import NONE, WINDOW, Number, Parcel, Part, Receipt, count_through, load_of
from baton.protocol.passing import Stage

_PART_BYTES: Final = 256 * 1024
_PARCEL_LOAD: Final = 256
_RECEIPT_LOAD: Final = WINDOW // 16


class Parcels:
    """The caller stores them one at a time, so that none comes before an earlier one."""

    def __init__(self, stage: Stage, holding: Holding) -> None:
        self._stage, self._standing, self._link, self._holding = stage, stage.standing, stage.link, holding
        self.subject = subjects.parcels(stage.standing.uid, stage.link.stage + 1)
        self.vouched = 0  # see `unknown_halts`
        self._round = self._this_round
        self._sent, self._has_asked = NONE, False

    @property
    def _halts(self) -> int:
        return max(self._standing.halts, self.vouched)

    @property
    def _this_round(self) -> tuple[int, int]:
        return self._halts, self._link.misses

    @property
    def unknown_halts(self) -> int:
        """A count above its own that the next stage has heard of, or 0.

        This copy may be replaced, or in a replay, or from a backup whose journal is older than its feed. If
        the caller can still commit, it sets `vouched` to that count.
        """
        heard = max(self._link.reached, default=0)
        return heard if heard > self._halts else 0

    def is_due(self) -> bool:
        holding, link = self._holding, self._link
        if self._round != self._this_round:
            self._round = self._this_round
            self._sent, self._has_asked = NONE, False
        if link.made <= max(self._sent, link.confirmed) and (self._has_asked or not self._stage.asks):
            return False
        # Another owner may not meet a halt that is in no record.
        if not holding.owned or holding.spoiled or holding.lane.halts.unrecorded:
            return False
        # If it was the last stage, the next goes on from the `seq`s that its last outputs get.
        return not (
            self._is_at_edit and any(each.uid == self._standing.uid for each in holding.outbox.waiting)
        )

    @property
    def _is_at_edit(self) -> bool:
        """Whether it begins with an edit, as a stage does that has just been cut."""
        return bool(self._link.unconfirmed) and self._link.unconfirmed[0][0][1] == 0 and self._start == 0

    @property
    def _start(self) -> int:
        return count_through(self._link.unconfirmed, self._sent)

    def take(self) -> Iterator[Parcel]:
        """If one `is_due`. A large envelope takes many."""
        waiting, start, halts = self._link.unconfirmed, self._start, self._halts
        if start == len(waiting):
            self._has_asked = True
            yield Parcel([], halts=halts, stored=self._stored())
            return
        after = waiting[start - 1][0] if start else None
        seqs = self._holding.seqs_of(self._standing) if self._is_at_edit else {}
        end, load = start + 1, load_of(waiting[start][1])
        stop = count_through(waiting, (waiting[start][0][0] + 1, -1, 0))  # an edit begins a parcel
        while end < stop and (load := load + load_of(waiting[end][1])) <= _PARCEL_LOAD:
            end += 1
        self._sent, whole = waiting[end - 1]
        if end > start + 1 or len(whole) <= _PART_BYTES:
            yield Parcel(waiting[start:end], after, halts, None, seqs)
            return
        checksum, starts = zlib.crc32(whole), range(0, len(whole), _PART_BYTES)
        for number, at in enumerate(starts):
            part = Part(checksum, number, len(starts) - 1)
            yield Parcel([(self._sent, whole[at : at + _PART_BYTES])], after, halts, part, seqs)

    def _stored(self) -> Number:
        if not self._stage.gives_outputs:
            return NONE
        return 0, *self._holding.outbox.stored.next_mark(self._standing.uid)


class Receipts:
    def __init__(self, stage: Stage) -> None:
        self._standing, self._link = stage.standing, stage.link
        self.subject = subjects.receipts(stage.link.upstream or 0)
        self._told_intake, self._told_halts, self._told_losses = 0, 0, (0, 0)

    @property
    def _losses(self) -> tuple[int, int]:
        """If the last parcels have left the feed, no later one shows a gap."""
        return self._link.gaps, self._standing.lost_messages

    def is_due(self) -> bool:
        return self._link.intake > self._told_intake or self.is_urgent()

    def is_urgent(self) -> bool:
        has_news = (self._link.upstream_halts, self._losses) != (self._told_halts, self._told_losses)
        return has_news or self._link.intake >= self._told_intake + _RECEIPT_LOAD

    def take(self) -> Receipt:
        standing, link, misses = self._standing, self._link, self._losses != self._told_losses
        self._told_intake, self._told_halts = link.intake, link.upstream_halts
        self._told_losses = self._losses
        return Receipt(standing.team, standing.name, standing.uid, link.taken, link.upstream_halts, misses)
