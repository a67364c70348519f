"""Replays one stretch of a lane's history."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec

from baton.compiler import compile_program
from baton.graph.types import Value
from baton.protocol import codec, sources, subjects
from baton.protocol.checkpoints import Checkpoint, SavedProgram, Standing, opened
from baton.protocol.differences import Difference
from baton.protocol.entries import Entry
from baton.protocol.hosted import Hosted
from baton.protocol.lane import Lane
from baton.protocol.node_states import Stranded
from baton.protocol.records import CheckpointRef, Outgoing
from baton.protocol.rehearsal.archive import Archive, Past
from baton.protocol.rehearsal.contrast import Contrast, contrast, contrast_keys
from baton.protocol.rehearsal.outputs import contrast_outputs
from baton.runtime import running
from baton.runtime.audiences import alerts_in
from baton.runtime.graphs import Graph
from baton.runtime.outputs import read_rendered


class Replay:
    def __init__(
        self, past: Past, start: CheckpointRef, archive: Archive, only: set[str] | None = None
    ) -> None:
        self.differences: list[Difference] = []
        self.landmarks: dict[str, set[int]] = {}  # by uid, from the last checkpoint that it compared
        self._past, self._start, self._archive, self._only = past, start, archive, only
        self._read_after = start.needs  # earlier than its position, if a program was catching up
        self._emitted: dict[str, list[Outgoing]] = defaultdict(list)
        self._first_cycles: dict[str, int] = defaultdict(int)
        self._checked_through: dict[str, int] = {}
        self._lost: dict[str, int] = defaultdict(int)
        self._left_out: set[str] = set()  # what they read is not all at hand
        self._apart_at_start: set[str] = set()
        self._found: list[tuple[Standing, int, Contrast]] = []
        self._differing: set[str] = set()

    def cycles_checked(self) -> dict[str, int]:
        counts = {uid: last + 1 - self._first_cycles[uid] for uid, last in self._checked_through.items()}
        return {uid: count for uid, count in counts.items() if count > 0}

    async def run(self, stops: Sequence[CheckpointRef], through: int) -> bool:
        """Compare state at `stops`, and outputs up to `through`. False if that history is not at hand."""
        if (parts := await self._archive.checkpoint(self._past.lane, self._start)) is None:
            return False
        # All at once, since the owner may replace them meanwhile.
        checkpoints = [
            opened(stop, await self._archive.checkpoint(self._past.lane, stop) or []) for stop in stops
        ]
        lane = await self._restore(parts)
        if (entries := await self._entries(lane, through)) is None and self._read_after < lane.position:
            self._read_after = lane.position
            entries = await self._entries(lane, through)
        if entries is None:
            return False
        await self._catch_up(lane, entries)
        played = _after(entries, lane.position)
        for stop in (*checkpoints, None):
            end = _after(entries, stop[0].position if stop else through)
            for entry in entries[played:end]:
                await self._play(lane, entries, entry)
            played = end
            if stop:
                await self._compare_state(lane, *stop)
        await self._compare_outputs(lane)
        self._note_failures(lane)
        reached = {each.standing.uid: each.instance.cycle for each in lane.programs.values()}
        for standing, cycle, (node, part, stored, computed, key) in self._found:
            team, name, uid = standing.team, standing.name, standing.uid
            cycles = self._first_cycles[uid], max(cycle, reached.get(uid, cycle))
            self.differences.append(Difference(team, name, node, part, cycle, stored, computed, *cycles, key))
        return True

    async def _restore(self, parts: list[bytes]) -> Lane:
        checkpoint, programs = opened(self._start, parts)
        emitted = self._emitted
        lane = Lane(self._past.lane, checkpoint, lambda output: emitted[output.uid].append(output))
        lane.halts.learn(self._past.halts)
        wanted = (part for uid, part in zip(checkpoint.uids, programs, strict=True) if self._wants(uid))
        await self._archive.restore(lane, wanted)
        for hosted in lane.programs.values():
            standing = hosted.standing
            self._first_cycles[standing.uid] = hosted.instance.cycle + 1
            self._lost[standing.uid] = standing.lost_messages
            if standing.position is not None:  # some of its later outputs may have been stored before
                self._apart_at_start.add(standing.uid)
        return lane

    def _wants(self, uid: str) -> bool:
        return uid not in self._left_out and (self._only is None or uid in self._only)

    async def _entries(self, lane: Lane, through: int) -> list[Entry] | None:
        after, commands = self._read_after, subjects.command(lane.id)
        readers = [(each.standing.team, each.standing.uid, each.instance) for each in lane.programs.values()]
        standings = (each.standing for each in lane.programs.values())
        stages = {(each.uid, each.link.stage) for each in standings if each.link}
        for entry in await self._archive.feed(after, through, [commands]) or ():
            if (command := entry.command()) and command.definition and self._wants(command.uid):
                stages.update([(command.uid, command.stage)] if command.stages else [])
                with suppress(Exception):  # playing it tells
                    readers.append(
                        (command.team, command.uid, running.start(compile_program(command.definition)))
                    )
                await self._archive.breathe()
        read = {
            sources.subject_read(team, uid, feed.subject)
            for team, uid, each in readers
            for feed in each.compiled.feeds
        }
        read.update(subjects.parcels(uid, stage) for uid, stage in stages if stage)
        if stages:
            read.add(subjects.receipts(lane.id))
        if any(each.has_timers for *_, each in readers):
            read.add(subjects.CLOCK)
        return await self._archive.feed(after, through, read | {commands})

    async def _play(self, lane: Lane, entries: list[Entry], entry: Entry) -> None:
        if entry.subject == subjects.command(lane.id) and (command := entry.command()):
            if command.last_seen and self._wants(command.uid):
                entry.seeds = await self._archive.seeds(command, entry.seq)
                if any(seen and subject not in entry.seeds for subject, seen in command.last_seen.items()):
                    self._left_out.add(command.uid)
            if not self._wants(command.uid):
                if command.number > lane.passed.get(key := f"{command.team}.{command.name}", 0):
                    lane.remove(key)
                return
        lane.apply(entry)
        await self._catch_up(lane, entries)

    async def _catch_up(self, lane: Lane, entries: list[Entry]) -> None:
        while lane.behind:
            key, hosted = next(iter(lane.behind.items()))
            if (position := hosted.standing.position or 0) < self._read_after:
                self._left_out.add(hosted.standing.uid)
                lane.remove(key)
            elif position >= lane.position or _after(entries, position) == len(entries):
                lane.rejoin(hosted)
            else:
                lane.apply_apart(hosted, entries[_after(entries, position)])
            await self._archive.breathe()
        await self._archive.breathe()

    async def _compare_state(self, lane: Lane, checkpoint: Checkpoint, programs: list[bytes]) -> None:
        replayed = {each.standing.uid: each for each in lane.programs.values()}
        for uid, part in zip(checkpoint.uids, programs, strict=True):
            if self._only is not None and uid not in self._only:
                continue
            stored, hosted = codec.decode(part, SavedProgram), replayed.get(uid)
            if landmarks := stored.standing.landmarks:
                self.landmarks[uid] = landmarks
            if stored.standing.lost_messages != self._lost[uid]:
                self._left_out.add(uid)
            elif uid not in self._differing and (found := await self._contrast(part, stored, hosted)):
                self._found.append((stored.standing, stored.state["cycle"] if stored.state else 0, found))
                self._differing.add(uid)
            await self._archive.breathe()

    async def _contrast(self, part: bytes, stored: SavedProgram, hosted: Hosted | None) -> Contrast | None:
        if hosted is None:
            return Contrast("", "status", "running", "absent") if self._wants(stored.standing.uid) else None
        if not _stand_alike(stored.standing, hosted.standing):
            return None
        self._checked_through[stored.standing.uid] = stored.state["cycle"]
        for found in _contrast_state(part, stored, hosted):
            if found:
                return found
            await self._archive.breathe()
        return None

    async def _compare_outputs(self, lane: Lane) -> None:
        past = self._past
        # A copy that ran on may have stored outputs that an edit or a silent resume at the halt undoes.
        halted = {halt.uid for halt in past.halts if halt.position > self._start.position}
        unsure = self._apart_at_start | self._left_out | halted
        emitting = ({uid for uid, _ in past.emitting} | self._emitted.keys()) - unsure
        programs = {
            each.standing.uid: each for each in lane.programs.values() if each.standing.uid in emitting
        }
        wanted = [subjects.output(each.standing.team, each.standing.name, "*") for each in programs.values()]
        entries = await self._archive.outputs(self._start.journal_position, past.journal_position, wanted)
        if entries is None:
            return
        by_uid = defaultdict(list)
        for entry in entries:
            with suppress(msgspec.DecodeError):  # no executor stored that
                output = read_rendered(entry.data)
                by_uid[output.uid].append((output, entry.data))
        for uid, hosted in programs.items():
            first, last = self._first_cycles[uid], hosted.instance.cycle
            to_present = self._only is None and not hosted.standing.halt
            stored = [
                (each, data)
                for each, data in by_uid[uid]
                if first <= each.cycle
                and (to_present or each.cycle <= last)
                and hosted.has_stored(each.cycle)
            ]
            if stored or self._emitted[uid]:
                self._checked_through[uid] = last
            # An edit's notices have the number of the cycle before it, which may lie at either end.
            emitted = [
                each
                for each in self._emitted[uid]
                if first <= each.emitted.cycle and hosted.has_stored(each.emitted.cycle)
            ]
            open_cycle = _open_cycle(hosted, to_present=to_present)
            if found := await contrast_outputs(stored, emitted, past, self._archive, open_cycle):
                self._found.append((hosted.standing, *found))
            await self._archive.breathe()

    def _note_failures(self, lane: Lane) -> None:
        """Programs that this release cannot load or run, where the owner could."""
        for hosted in lane.halted.values():
            halt = hosted.standing.halt
            assert halt
            is_new = (
                halt in lane.halts.unrecorded
                if hosted.damaged
                else any(halt.uid == each.uid for each in lane.torn)
            )
            if is_new and (hosted.damaged or self._past.frontier.next_mark(halt.uid)[0] > halt.position):
                found = Contrast("", "status", "running", halt.reason)
                self._found.append((hosted.standing, halt.cycle + 1, found))


def _open_cycle(hosted: Hosted, *, to_present: bool) -> int | None:
    """One that may have stored notices which this replay does not reach, or which a new last stage gave."""
    if (link := hosted.standing.link) and not hosted.gives_outputs:
        return link.last_through
    has_alerts = any(alerts_in(Graph.of(hosted.instance.compiled)))
    return hosted.instance.cycle if has_alerts and not to_present else None


def _after(entries: list[Entry], position: int) -> int:
    return bisect_right(entries, position, key=lambda entry: entry.seq)


class _Written(msgspec.Struct):
    """A SavedProgram, left in its format."""

    state: Value


def _contrast_state(part: bytes, stored: SavedProgram, hosted: Hosted) -> Iterator[Contrast | None]:
    """In short steps. The first that it finds counts."""
    for id, node in (*stored.state["nodes"].items(), ("", stored.state.get("keys"))):
        if isinstance(node, Stranded):
            yield Contrast(id, "status", "running", node["because"])
    try:
        yield from hosted.instance.pack()
        # In the stored format, where no way up can hide a fault of the way down.
        computed = codec.decode(codec.encode(hosted.save(), codec.format_of(part)), _Written)
    except Exception as error:
        yield Contrast("", "status", "running", f"it cannot be saved: {error!r}")
        return
    states = codec.decode(part, _Written).state, computed.state
    nodes = hosted.instance.compiled.shape.plan.nodes
    if all("pages" in each.get("keys", ()) for each in states):
        yield from contrast_keys(*states, nodes)
    else:
        yield contrast(*states, nodes)


def _stand_alike(stored: Standing, replayed: Standing) -> bool:
    """Whether both have read all that they were going to. One that was catching up may be anywhere."""
    at_rest = stored.position is None or stored.pause is not None
    at_rest &= not any(each.link and each.link.waits for each in (stored, replayed))
    return at_rest and not (stored.halt or replayed.halt) and stored.halts == replayed.halts
