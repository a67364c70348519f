"""Runs a program, and keeps each cycle as a moment."""

from typing import NamedTuple

from baton.runtime.errors import PausedError
from baton.runtime.instance import Instance
from baton.runtime.moments import Moment
from tests.language import generator
from tests.language.support import at, compiled


class Lived(NamedTuple):
    moment: Moment
    table: dict
    emitted: list
    errors: list
    saved: dict  # afterwards


class Recording:
    def __init__(self, program, key=None):
        self.instance, self.cycles, self.paused = Instance(program, key=key), [], False
        self.instance.start(generator.START)
        self.instance.advance(generator.START, 1)
        self.instance.emitted.clear()
        self.instance.errors.clear()

    def advance(self, time):
        while not self.paused and self.instance.next_due() < time:
            self._step(None, lambda: self.instance.advance(time, 1))

    def take(self, time, ticks):
        time = max(time, self.instance.clock)
        self.advance(time)
        if not self.paused:
            self._step(ticks, lambda: self.instance.tick(time, ticks), time)

    def tick(self, seconds, **values):
        self.take(at(seconds), list(values.items()))
        return self

    def _step(self, ticks, step, time=None):
        instance = self.instance
        before, time = instance.save(), time or instance.next_due()
        try:
            step()
            table = instance.table()
        except PausedError as paused:
            table, self.paused = paused.table, True
        if self.paused or instance.cycle > before["cycle"]:
            moment = Moment(before["cycle"] + 1, time, instance.key, 1, instance.compiled, before, ticks)
            self.cycles.append(Lived(moment, table, [*instance.emitted], [*instance.errors], instance.save()))
        instance.emitted.clear()
        instance.errors.clear()


def recording(nodes, **keys):
    return Recording(compiled(nodes, **keys))


def played(program, seed, count, key=None):
    """The cycles of a random program, over random messages."""
    definition = program.program.definition
    try:
        run = Recording(program, key)
    except PausedError:
        return []
    for message in generator.messages(definition, seed, count):
        run.take(message.time, generator.ticks(definition, message))
    return run.cycles
