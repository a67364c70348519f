"""The kind of node that calls a plain function, with or without state."""

import hashlib
import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, Final, NamedTuple

import msgspec

from baton.graph.kinds import Input, Kind, MemoryKind, Rule, Settings, Use
from baton.graph.terms import Now, Own, step
from baton.graph.types import INT, TIME, Struct, Type, Value
from baton.nodes.custom.declared import Declared, key_of
from baton.nodes.custom.guards import FAILURES, WrongResultError, cause_of, checked, hint_for
from baton.nodes.custom.hints import argument_maker, fields_of, made, read_hint, type_of
from baton.nodes.custom.states import States

STATE: Final = "state"
NOW: Final = "now"
_LONGEST_KEY: Final = 64  # of inputs that are remembered as they are, and not by a digest
_pack: Final = msgspec.msgpack.Encoder().encode


class Outcome(NamedTuple):
    inputs: bytes = b""
    result: Value = None
    error: str | None = None


_NONE: Final = Outcome()


@dataclass(slots=True)
class Memory:
    call: Callable[..., Any]  # with the settings and the state
    state: Any = None
    last: Outcome = _NONE  # in a cycle
    # Between cycles. Not saved, as a restored program rests at other times than one that ran on.
    resting: Outcome = _NONE


class _Function(MemoryKind):
    declared: ClassVar[Declared]
    result: ClassVar[Type]

    def rules(self, use: Use) -> Iterator[Rule]:
        names = tuple(name for name in self.declared.leading if key_of(name) in use.inputs or name == NOW)
        items = [Now() if name == NOW else use.inputs[key_of(name)] for name in names]
        fields = dict(self.result.fields) if isinstance(self.result, Struct) else {}
        whole = "_result" if "value" in fields else "value"
        resting = None if self.stateful else step(_caller(self, names, resting=True), *items)
        yield Rule(whole, step(_caller(self, names, resting=False), *items), resting)
        for name in fields:
            if name in self.outputs:
                read = step(_field_reader(self.result, name), Own(whole))
                yield Rule(name, read, resting and read)


class _Pure(_Function):
    stateful = False

    def allocate(self, settings: Settings, wired: Collection[str], saved: Value) -> Memory:
        last = Outcome(bytes.fromhex(saved["inputs"]), saved["result"], saved["error"]) if saved else _NONE
        return Memory(partial(self.declared.function, **self.declared.arguments(settings)), last=last)

    def save(self, memory: Memory) -> Value:
        return memory.last._asdict() | {"inputs": memory.last.inputs.hex()}


class _Stateful(_Function):
    states: ClassVar[States]

    def allocate(self, settings: Settings, wired: Collection[str], saved: Value) -> Memory:
        state = self.states.load(saved and saved[STATE])
        return Memory(
            partial(self.declared.function, state=state, **self.declared.arguments(settings)), state
        )

    def save(self, memory: Memory) -> Value:
        return {STATE: self.states.save(memory.state)}


@cache
def _caller(kind: _Function, names: tuple[str, ...], *, resting: bool) -> Callable[..., Value]:
    """The step that calls the function with these inputs."""
    hints, of = kind.declared.hints, kind.result
    makers = {name: make for name in names if (make := argument_maker(hints[name]))}
    may_be_absent = read_hint(hints["return"]).optional

    def outcome(memory: Memory, arguments: tuple[Value, ...]) -> tuple[Value, str | None]:
        try:
            named = dict(zip(names, arguments, strict=False))
            for name, make in makers.items():
                named[name] = made(make, named[name])
            if (result := memory.call(**named)) is not None:
                return checked(result, of), None
            if not may_be_absent:
                raise WrongResultError("it gave None, and its return type has no '| None'")
        except FAILURES as error:
            return None, cause_of(error)
        return None, None

    def with_state(fault: list[Any], memory: Memory, *arguments: Value) -> Value:
        if fault[0]:
            return None
        result, error = outcome(memory, arguments)
        fault[0] = error or 0
        return result

    def remembering(fault: list[Any], memory: Memory, *arguments: Value) -> Value:
        if fault[0]:
            return None
        inputs = _pack(arguments)  # to `==`, 1 is true and 0.0 is -0.0
        if len(inputs) > _LONGEST_KEY:
            inputs = hashlib.sha256(inputs).digest()
        if inputs == memory.last.inputs:
            found = memory.last
        elif inputs == memory.resting.inputs:
            found = memory.resting
        else:
            found = Outcome(inputs, *outcome(memory, arguments))
        if resting:
            memory.resting = found
        else:
            memory.last = found
        fault[0] = found.error or 0
        return found.result

    call = with_state if kind.stateful else remembering
    call.__name__ = f"{kind.name}_at_rest" if resting else kind.name
    call.__annotations__ = {"fault": list[int], "memory": Memory, "return": hint_for(of, optional=True)}
    for number, name in enumerate(names):
        wanted = INT if name == NOW else type_of(hints[name])
        call.__annotations__[f"input{number}"] = hint_for(wanted, optional=read_hint(hints[name]).optional)
    return call


@cache
def _field_reader(of: Struct, name: str) -> Callable[[Value], Value]:
    def field(struct: Value) -> Value:
        return struct[name]

    field.__name__ = f"field_{name}"
    field.__annotations__ = {"struct": hint_for(of), "return": hint_for(dict(of.fields)[name], optional=True)}
    return field


def function_kind(function: Callable[..., Any], name: str, example: str) -> type[Kind]:
    """Raises TypeError for a function that cannot be a node."""
    if inspect.iscoroutinefunction(function):
        raise TypeError("a node cannot wait; what does I/O is declared with `producer`")
    declared = Declared(function)
    hints, leading = declared.hints, declared.leading
    if NOW in leading and (STATE not in leading or type_of(hints[NOW]) != TIME):
        raise TypeError("'now' is a datetime, for a function that also has 'state'")
    inputs = tuple(
        Input(key_of(key), read_hint(hints[key]).doc, type_of(hints[key]), each.default is each.empty)
        for key, each in leading.items()
        if key not in (STATE, NOW)
    )
    result = read_hint(hints["return"])
    outputs = {"value": result.doc or "The result."}
    fields = (fields_of(result.bare) or {}).items()
    outputs |= {port: read_hint(hint).doc for port, hint in fields if port.isascii() and port.isidentifier()}
    parts: dict[str, Any] = {
        "inputs": inputs,
        "settings": declared.settings,
        "outputs": outputs,
        "result": type_of(result.bare),
    }
    if STATE not in leading:
        return declared.kind(_Pure, name, example, **parts)
    parts |= {"states": States(name, hints[STATE]), "reads_clock": NOW in leading}
    return declared.kind(_Stateful, name, example, **parts)
