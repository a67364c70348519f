"""An instance that stands in for a record, wherever the Python tier's own code has to look at one."""

from types import SimpleNamespace
from typing import Any

from baton.compiler import Compiled
from baton.compiler.native.placing import SHORT_TEXT
from baton.graph.types import NUMBER
from baton.nodes.schedules import Timer
from baton.runtime import tables
from baton.runtime.instance import UNSTARTED, Instance
from baton.runtime.native.blueprint import Blueprint, Bound
from baton.runtime.native.words import Record, Texts
from baton.runtime.synchroniser import Producer


class Shell(Instance):
    __slots__ = ("_blueprint",)

    def __init__(self, instance: Instance, blueprint: Blueprint) -> None:
        """It shares the instance's table and producers."""
        for name in Instance.__slots__:
            setattr(self, name, getattr(instance, name))
        self._blueprint, self._trail = blueprint, None

    @property
    def has_python_state(self) -> bool:
        return self._blueprint.has_python_state or any(
            each.window is not None for each in self._producers.values()
        )

    def packed(self, texts: Texts) -> Record | None:
        """None if it has a start to come, or a value that native code would not give back as it is."""
        blueprint, driver = self._blueprint, self._blueprint.driver
        if self.clock == UNSTARTED or self._starting is not None or self._has_long_text():
            return None
        try:
            record = Record.with_slices(blueprint.table.words, texts, self._table, blueprint.slices)
            blueprint.own.store(self, record)
            blueprint.values.store(self._table, record)
            for id, producer in self._producers.items():
                driver.producers[id].store(producer, record)
                driver.settings[id].store(_settings_of(producer), record)
            for id, group in driver.groups.items():
                group.store(self._producers[id].group, record)
        except (TypeError, OverflowError):
            return None
        for flag in blueprint.flags:
            record.write(flag, True)
        return record

    def _has_long_text(self) -> bool:
        """One that could make a node fail, which native code has put off as one that cannot."""
        if not self._blueprint.placement.joins_later:
            return False
        held = (cell.attribute for cell in self._blueprint.values.cells if cell.of == "text")
        values = (getattr(self._table, name) for name in (*held, *self._blueprint.put_off_literals))
        return any(isinstance(each, str) and len(each) > SHORT_TEXT for each in values)

    def forget_program(self) -> None:
        """Drop what no record overwrites, so that it can stand in for any program of its shape."""
        self._starting = None
        for producer in self._producers.values():
            producer.window = None

    def become(self, compiled: Compiled) -> None:
        """Of a program's literals, it takes those that are in no record."""
        self.compiled = compiled
        for attribute, (id, index, of) in self._blueprint.put_off_literals.items():
            literal = compiled.program.nodes[id].literals[index]
            setattr(self._table, attribute, float(literal) if of == NUMBER else literal)

    def load_producers(self, record: Record) -> None:
        driver = self._blueprint.driver
        for id, producer in self._producers.items():
            driver.producers[id].load(producer, record)
        for id, group in driver.groups.items():
            group.load(self._producers[id].group, record)

    def load_ports(self, record: Record) -> None:
        self._blueprint.own.load(self, record)
        self._blueprint.values.load(self._table, record)

    def load(self, record: Record) -> None:
        self.load_producers(record)
        self.load_ports(record)
        self._blueprint.reveal(self._table, 0, 0, [0], None)
        record.load_slices(self._table, self._blueprint.slices)

    def run_part(self, part: Bound, record: Record, start: int, ran: int) -> None:
        _, reads, writes, run = part
        reads.load(self._table, record, start)
        run(self._table, ran, self.clock, self._fault, self)
        if writes.cells:
            writes.store(self._table, record)

    def rest_into(self, record: Record) -> None:
        self.compiled.shape.rest(self._table, self._ended, self._fault)
        self._blueprint.ports.store(self._table, record)

    def show(self, id: str) -> None:
        self._producers[id].show(self._table)

    def make_room(self, id: str) -> None:
        """For a node on Python."""
        for each, ints, crowded in self._growing:
            if each == id and crowded(getattr(self._table, ints)):
                tables.make_room(self.compiled, self._table, id)

    def with_more_room(self, record: Record) -> Record:
        blueprint, slices = self._blueprint, self.compiled.shape.layout.slices
        record.load_slices(self._table, blueprint.slices)
        for id, crowded in blueprint.driver.growing.items():
            if crowded(getattr(self._table, slices[id][1])):
                tables.make_room(self.compiled, self._table, id)
        larger = Record.with_slices(blueprint.table.words, record.texts, self._table, blueprint.slices)
        for cell in blueprint.table.values():
            if cell not in blueprint.slices:
                end = cell.at + 1 + cell.optional
                larger.words[cell.at : end] = record.words[cell.at : end]
        return larger


def _settings_of(producer: Producer) -> Any:
    kind, settings = producer.kind, producer.settings
    is_steady = isinstance(kind, Timer) and not (settings["start"] or settings["zone"])
    period = settings["every"] if is_steady else 0  # with 0, native code asks Python for each next tick
    return SimpleNamespace(max_age=producer.max_age or 0, period=period, keeps=producer.window is not None)
