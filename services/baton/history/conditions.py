"""An expression of the language, asked of a program's table after each cycle.

It is compiled as one more node in a stage of its own, which pulls the ports that it reads. So it is checked
and computed as in the program, and yet cannot change what the program computes.
"""

from dataclasses import replace
from typing import Final

from baton.compiler import Compiled, compile_program
from baton.compiler.stages import StageShape
from baton.graph.faults import ProgramError
from baton.graph.types import BOOL, Value
from baton.runtime.tables import build_table
from baton.runtime.witnessed import Witnessed

_EVERY_NODE: Final = -1  # as the bits of a cycle


class ConditionError(Exception):
    """It does not fit that revision."""


class Condition:
    def __init__(self, expression: str, compiled: Compiled) -> None:
        """Raises ConditionError."""
        program, id = compiled.program, "where"
        while id in program.definition["nodes"] or id in expression:
            id += "x"
        nodes = program.definition["nodes"] | {id: {"type": "expr", "expr": expression}}
        try:  # it may join producers, for which the program then needs a trigger
            whole = compile_program({"trigger": "any"} | program.definition | {"nodes": nodes})
        except ProgramError as error:
            raise ConditionError(error.faults[0].cause) from None
        plan = whole.shape.plan
        if (of := plan.nodes[id].ports["value"]) != BOOL:
            raise ConditionError(f"it must be true or false, as `cpu > 90` is, but it is of the type {of}")
        own = {each: int(each.partition("/")[0] == id) for each in plan.nodes}
        self._shape = shape = StageShape(whole.shape, own, 1, 2)
        self.reads = [(node, port) for node, ports in shape.pulled.items() for port in ports]
        for node, port in self.reads:
            if port not in compiled.shape.layout.ports.get(node, ()):
                raise ConditionError(f"no node reads '{node}.{port}', so the program does not compute it")
        self._from = [compiled.shape.layout.ports[node][port] for node, port in self.reads]
        self._to = [shape.layout.ports[node][port] for node, port in self.reads]
        self._table, self._result = (
            build_table(replace(whole, shape=shape), {}),
            shape.layout.ports[id]["value"],
        )

    def holds(self, instance: Witnessed) -> bool:
        """Not if it is absent, or fails."""
        for attribute, value in zip(self._to, instance.read(self._from), strict=True):
            setattr(self._table, attribute, value)
        self._shape.cycle(self._table, _EVERY_NODE, instance.clock, [0], _UNHEARD)
        return getattr(self._table, self._result) is True


class _Unheard:
    def emit(self, node: str, value: Value) -> None:
        pass

    def miss(self, node: str) -> None:
        pass

    def fail(self, node: str, code: int | str) -> None:
        pass


_UNHEARD: Final = _Unheard()
