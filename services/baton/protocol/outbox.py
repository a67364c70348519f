"""A lane's outputs between being emitted and being stored."""

from itertools import islice

from baton.protocol import subjects
from baton.protocol.records import Frontier, Outgoing, Record, Seqs
from baton.runtime.outputs import render


class Outbox:
    """An output leaves only once a journal record covers it, whoever wrote that record.

    So an owner's ack, a commit read back after an error and a shadow following the journal are one case.
    """

    def __init__(self) -> None:
        self.stored = Frontier(0)
        self.seqs: Seqs = {}
        self.waiting: list[Outgoing] = []
        self.load = 0  # of what waits, in small outputs; a large one counts as many
        self.added = 0
        self.loud_cycles = 0

    def add(self, output: Outgoing) -> None:
        if not self.stored.covers(output):
            self.waiting.append(output)
            self.load += _load(output)
            self.added += 1
            self.loud_cycles += output.caused_at is not None

    def observe(self, record: Record) -> None:
        self.stored = record.frontier
        if record.series:
            self.seqs = {}
        _merge(self.seqs, record.seqs)
        self.waiting = [output for output in self.waiting if not self.stored.covers(output)]
        self.load = sum(map(_load, self.waiting))

    def all_seqs(self, uids: set[str], reached: Seqs) -> Seqs:
        """With those `reached`. A removed program's go once its last outputs are stored."""
        uids = uids | {output.uid for output in self.waiting}
        kept = {uid: dict(seqs) for uid, seqs in self.seqs.items() if uid in uids}
        _merge(kept, reached)
        return kept

    def number(self, most: int, most_bytes: int) -> tuple[list[tuple[str, bytes]], Seqs]:
        """The first waiting outputs as messages, and the `seq`s that they would reach."""
        messages: list[tuple[str, bytes]] = []
        reached: Seqs = {}
        for uid, _, team, program, emitted, _, after in islice(self.waiting, most):
            if most_bytes <= 0:
                break
            seqs = reached.setdefault(uid, {})
            last = seqs.get(emitted.output) or self.seqs.get(uid, {}).get(emitted.output, after)
            seqs[emitted.output] = last + 1
            payload = render(program, uid, last + 1, emitted)
            messages.append((subjects.output(team, program, emitted.output), payload))
            most_bytes -= len(payload)
        return messages, reached

    def frontier_after(self, taken: int, progress: Frontier) -> Frontier:
        """What is stored once the first `taken` are, given how far the lane has got."""
        left = {output.uid: output.mark for output in reversed(self.waiting[taken:])}
        return Frontier(progress.position, progress.behind | left).joined(self.stored)


def _merge(seqs: Seqs, reached: Seqs) -> None:
    for uid, of_nodes in reached.items():
        seqs.setdefault(uid, {}).update(of_nodes)


def _load(output: Outgoing) -> int:
    return 1 + len(output.emitted.value) // 4096
