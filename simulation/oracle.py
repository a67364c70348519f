"""What each program should have emitted, worked out from the stored feed with the bare engine.

It shares no code with lanes. Of the journal it takes only the halts, which do not follow from the feed.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from baton.graph.types import Value
from baton.graph.values import UnreadableError
from baton.protocol import codec, subjects
from baton.protocol.catalogue import Command, Share
from baton.protocol.records import Halt
from baton.protocol.warming import Warmed
from baton.runtime import messages, running
from baton.runtime.errors import PausedError
from baton.runtime.instance import UNSTARTED
from baton.runtime.keys import KEY
from baton.runtime.outputs import Emitted
from simulation.scheduler import BrokenPromiseError
from simulation.server import Message
from simulation.substitutes import compiled


class Expected(NamedTuple):
    emitted: Emitted
    cause: int  # a feed position
    silenced: bool


class Life:
    """One uid, from its creation to its removal."""

    def __init__(self, name: str, created_at: int) -> None:
        self.name, self.created_at = name, created_at
        self.removed_at: int | None = None
        self.commands: dict[int, Command] = {}  # by position, without repeats
        self.shares: dict[int, list[Share]] = {}  # by the number of their command, with repeats


def lives(feed: Sequence[Message]) -> dict[str, Life]:
    found: dict[str, Life] = {}
    numbers: dict[str, int] = {}
    for message in feed:
        if message.subject.startswith(subjects.COMMANDS):
            command = codec.decode(message.data, Command)
            if command.share and command.number == numbers[command.name]:
                found[command.uid].shares.setdefault(command.number, []).append(command.share)
            if command.number > numbers.get(command.name, 0) and not command.stage:
                numbers[command.name] = command.number
                life = found.setdefault(command.uid, Life(command.name, message.seq))
                if command.action == "remove":
                    life.removed_at = message.seq
                else:
                    life.commands[message.seq] = command
    return found


class _NeverResumedError(Exception):
    pass


class Oracle:
    """It knows the future, so a program that stops goes straight on to the command that resumes it."""

    def __init__(self, life: Life, feed: Sequence[Message], halts: Sequence[Halt]) -> None:
        self.expected: list[Expected] = []
        self.stood_still, self.ends_halted = any(each.warms for each in life.commands.values()), False
        self._shares = life.shares
        self._feed, self._halts, self._ahead = feed, list(halts), dict(life.commands)
        self._resumed_at = self._silent_through = self._taken = 0
        first = life.commands[life.created_at]
        self._revision = first.revision
        self._instance = running.start(compiled(first.definition), None, self._seeds(first, life.created_at))
        with suppress(_NeverResumedError):
            for message in feed[life.created_at - 1 : life.removed_at and life.removed_at - 1]:
                self._take(message)

    def _take(self, message: Message) -> None:
        while True:
            try:
                for _ in self._steps(message):
                    self._collect(message)
                    if self._is_halted(message):
                        break
                else:
                    break
            except PausedError:
                self._collect(message)
                self._pause(message.seq - 1)
            else:
                self._halt(message.seq - 1)
        self._collect(message)
        if (command := self._ahead.pop(message.seq, None)) and command.action == "pause":
            self._pause(message.seq)

    def _is_halted(self, message: Message) -> bool:
        here = self._resumed_at, message.seq, self._instance.cycle, running.step_of(self._instance)
        return any(here >= halt.place for halt in self._halts[:1])

    def _steps(self, message: Message) -> Iterator[None]:
        """It yields wherever a halt can come."""
        instance, command = self._instance, self._ahead.get(message.seq)
        program = instance.compiled.program
        wall, time, ticks = program.clock == "wall", message.stamp, []
        feeds = [each for each in instance.compiled.feeds if message.subject == _subject(each.subject)]
        if feeds or command or (wall and message.subject == subjects.CLOCK):
            yield
            if instance.clock != UNSTARTED:
                instance.start(instance.clock)
        else:
            return
        if feeds:
            try:
                body = messages.decode(message.data)
            except UnreadableError:
                return
            time = time if wall else max(messages.read_time(body, time), instance.clock)
            ticks = [(KEY, str(body[program.each.field]))] if program.each else []
            ticks += [(each.node, messages.read_field(body, each.field, each.of)) for each in feeds]
        if (wall or feeds) and self._taken != message.seq:
            yield from self._timers(time)
            if feeds or command:
                instance.tick(time, ticks)
                self._taken = message.seq if feeds else 0
        yield from self._timers(instance.clock)  # a shared tick goes to one key at a time
        if command and command.revision > self._revision:
            self._collect(message)
            self._edit(command, message.seq)
            if wall or self._instance.clock != UNSTARTED:
                self._instance.start(time if wall else self._instance.clock)
                yield from self._timers(self._instance.clock)

    def _timers(self, time: int) -> Iterator[None]:
        instance, first = self._instance, running.step_of(self._instance)
        while not instance.advance(time, 1):
            yield
        if instance.compiled.program.each and running.step_of(instance) != first:
            yield

    def _pause(self, position: int) -> None:
        """An edit takes effect where the program paused."""
        self.stood_still = True
        for seq, command in list(self._ahead.items()):
            if _resumes(command) and seq > self._resumed_at:
                self._resumed_at = seq
                self._resume(seq, command)
                return
            self._edit(command, position)
            del self._ahead[seq]
        raise _NeverResumedError

    def _halt(self, position: int) -> None:
        self.stood_still, halt = True, self._halts.pop(0)
        for seq, command in self._ahead.items():
            if _resumes(command) and seq > halt.decided_at:
                self._resume(seq, command)
                return
            self._edit(command, position)
        self.ends_halted = True
        raise _NeverResumedError

    def _resume(self, seq: int, command: Command) -> None:
        if seq >= self._silent_through:
            self._silent_through = seq if command.action == "resume_silently" else 0

    def _edit(self, command: Command, position: int) -> None:
        if command.revision > self._revision:
            self._instance = running.edit(
                self._instance, compiled(command.definition), self._seeds(command, position)
            )
            self._revision = command.revision
            self._warm(command, position)

    def _warm(self, command: Command, position: int) -> None:
        """The feed does not tell how far back the gateway has looked, but what it must have found."""
        in_time = takewhile(lambda each: each.count, self._shares.get(command.number, []))
        shares = list({each.number: each for each in in_time}.values())
        if not shares or len(shares) != shares[0].count:
            return
        warmed = codec.decode(zlib.decompress(b"".join(each.data for each in shares)), Warmed)
        if (warmed.position, warmed.cycle) != (position, self._instance.cycle):
            return
        self._instance = instance = warmed.onto(self._instance)
        subject, ticks = _subject(instance.compiled.program.nodes["x"].settings["subject"]), []
        for message in self._feed[:position]:
            with suppress(UnreadableError):
                ticks += [messages.decode(message.data)] if message.subject == subject else []
        for key, nodes in running.node_states(instance.save(), instance.compiled):
            held = nodes["recent"]["memory"]["values"] if "recent" in nodes else []
            sent = [each["value"] for each in ticks if key in (None, str(each["host"]))]
            if [int(each) for each in held] != sent[len(sent) - len(held) :]:
                raise BrokenPromiseError(
                    f"warm-up: {command.name} holds {held}, which is not the end of {sent}"
                )

    def _seeds(self, command: Command, position: int) -> dict[str, Value]:
        seeds = {}
        for feed in compiled(command.definition).feeds:
            earlier = [each for each in self._feed[:position] if each.subject == _subject(feed.subject)]
            if feed.starts_from_last and earlier:
                with suppress(UnreadableError):
                    seeds[feed.node] = messages.read_field(
                        messages.decode(earlier[-1].data), feed.field, feed.of
                    )
        return seeds

    def _collect(self, message: Message) -> None:
        silenced = message.seq <= self._silent_through
        self.expected += [Expected(each, message.seq, silenced) for each in self._instance.emitted]
        self._instance.emitted.clear()


def _resumes(command: Command) -> bool:
    return command.action.startswith("resume")


def _subject(name: str) -> str:
    return subjects.feed(subjects.DEFAULT_TEAM, name)
