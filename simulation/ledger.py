"""Follows all that is stored: it checks each journal record as it lands, and writes the transcript."""

from collections import defaultdict
from collections.abc import Callable

from baton.protocol import codec, subjects
from baton.protocol.accord import Accord, Release
from baton.protocol.catalogue import Command
from baton.protocol.records import Halt, Record
from baton.runtime.outputs import Rendered, read_rendered
from simulation.releases import FORMAT
from simulation.scheduler import Scheduler
from simulation.server import Message


class Ledger:
    def __init__(self, scheduler: Scheduler, delicate: Callable[[Record], None]) -> None:
        """`delicate` is told each record that moves a lane, or that names a checkpoint in mid-output."""
        self.last: dict[int, Record] = {}
        self.namings: dict[int, Record] = {}
        self.outputs: dict[str, list[Rendered]] = defaultdict(list)  # by uid
        self.halts: dict[str, dict[tuple[int, int], Halt]] = defaultdict(dict)  # by uid, lane and number
        # Met in a replay, at a place that the stored outputs had passed.
        self.late_halts: dict[str, list[Halt]] = defaultdict(list)
        self.releases: set[Release] = set()  # that have written a record
        self.accepted, self.format = False, FORMAT
        self.refused: set[str] = set()  # executors that rehearsed a difference
        self.set_aside: set[str] = set()  # programs, by name
        self.to_be_halted: set[str] = set()  # likewise; the executor may die before it records the halt
        self._scheduler, self._delicate = scheduler, delicate
        self._seqs: dict[tuple[str, str], int] = defaultdict(int)

    def observe(self, sender: str, stored: list[Message]) -> None:
        for message in stored:
            if message.subject.startswith(subjects.JOURNALS):
                if codec.format_of(message.data) > self.format:
                    self._scheduler.fail(f"format: {sender} writes a later one before the fleet is finalized")
                self._record(int(message.subject.rpartition(".")[2]), codec.decode(message.data, Record))
            elif message.subject.startswith(subjects.OUTPUTS):
                self._output(sender, read_rendered(message.data))
            elif message.subject == subjects.ACCORD:
                self._accord(sender, codec.decode(message.data, Accord))
            elif message.subject.startswith(subjects.PARCELS):
                self._scheduler.note("parcels", f"{sender} stores {message.subject} at {message.seq}")
            elif message.subject.startswith(subjects.COMMANDS) and (
                share := codec.decode(message.data, Command).share
            ):
                total = "warm-ups" if share.count else "warm-ups given up"
                self._scheduler.note(total, f"{sender} stores one of the {total} at {message.seq}")
            elif self._scheduler.transcript is not None:
                self._scheduler.note(
                    None, f"{sender} stores {message.subject} at {message.seq}{_gist(message)}"
                )

    def _accord(self, sender: str, accord: Accord) -> None:
        self._scheduler.note(
            None, f"{sender} stores the accord: format {accord.writes}, {len(accord.accepted)} pairs"
        )
        self._scheduler.totals["acceptances"] += bool(accord.accepted) > self.accepted
        self._scheduler.totals["finalizations"] += accord.writes > self.format
        self.accepted, self.format = bool(accord.accepted), accord.writes

    def _output(self, sender: str, output: Rendered) -> None:
        self.outputs[output.uid].append(output)
        is_traced = self._scheduler.transcript is not None
        self._scheduler.note("outputs", f"{sender} stores {described(output)}" if is_traced else "")
        self._seqs[output.uid, output.output] += 1
        if output.seq != (due := self._seqs[output.uid, output.output]):
            self._scheduler.fail(f"seq: {described(output)} should have seq {due}")

    def _record(self, lane: int, record: Record) -> None:
        scheduler, last = self._scheduler, self.last.get(lane)
        number, epoch, owner = (last.number, last.epoch, last.owner) if last else (0, 0, None)
        total = (
            "commits" if record.owner == owner else "claims" if record.owner == record.writer else "batons"
        )
        scheduler.note(total, "" if scheduler.transcript is None else _told(lane, record))
        if record.number != number + 1:
            scheduler.fail(f"ownership: record {record.number} of lane {lane} follows record {number}")
        if record.epoch != epoch + (record.owner != owner) or record.writer not in (owner, record.owner):
            scheduler.fail(f"ownership: {record.writer} writes in the epoch of {owner}, in lane {lane}")
        if record.writer in self.refused and not self.accepted:
            scheduler.fail(f"rehearsal: {record.writer} computes differently, and owns lane {lane}")
        for halt in record.halts:
            known = self.halts[halt.uid].get((lane, halt.number))
            if known == halt:
                continue
            if known and known.place <= halt.place:  # only one that comes earlier may take its place
                scheduler.fail(f"halts: the journal has two accounts of halt {halt.number} of {halt.uid}")
            is_late = last and last.frontier.next_mark(halt.uid) > (max(halt.position, halt.resumed_at), 0)
            scheduler.totals["late halts" if is_late else "halts"] += 1
            self.late_halts[halt.uid] += [halt] if is_late else []
            self.halts[halt.uid][lane, halt.number] = halt
        if record.series:
            scheduler.totals["checkpoints"] += 1
            self.namings[lane] = record
        self.last[lane] = record
        self.releases.add(record.release)
        if record.owner != owner or (record.series and record.frontier.behind):
            self._delicate(record)


def described(output: Rendered) -> str:
    where = f"{output.program} ({output.uid}) {output.output} seq {output.seq}"
    return f"{where}: cycle {output.cycle} at {output.time[17:-1]} s, {bytes(output.value).decode()}"


def _told(lane: int, record: Record) -> str:
    series = [f"{ref.id or 'opening'}@{ref.position}" for ref in record.series]
    extras = {"behind": record.frontier.behind, "series": series, "halts": record.halts}
    return (
        f"{record.writer} commits record {record.number} of lane {lane}: epoch {record.epoch}, "
        f"owner {record.owner}, feed {record.frontier.position}"
    ) + "".join(f", {name} {value}" for name, value in extras.items() if value)


def _gist(message: Message) -> str:
    if message.subject.startswith(subjects.COMMANDS):
        command = codec.decode(message.data, Command)
        return f": {command.action} {command.name} ({command.uid}), number {command.number}"
    return f": {message.data.decode()}" if message.subject.startswith(subjects.TICKS) else ""
