"""Teaches numba a record and a slice. Both are bare pointers, and no index leads out of its buffer."""

import operator
from collections.abc import Callable, Mapping
from typing import Any, Final

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    type_callable,
)

from baton.compiler.native.records import MARGIN, Cell

_WORD: Final = ir.IntType(64)
_WORDS: Final = _WORD.as_pointer()


class Slice(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"slice_of_{item}")


class Record(types.Type):
    def __init__(self, name: str, cells: Mapping[str, Cell], zeros: Mapping[str, int]) -> None:
        self.cells, self.zeros = cells, zeros
        super().__init__(name)


TYPES: Final = {
    "number": types.float64,
    "int": types.int64,
    "text": types.int64,
    "bool": types.boolean,
    "floats": Slice(types.float64),
    "ints": Slice(types.int64),
}


@register_model(Slice)
class _SliceModel(models.StructModel):
    def __init__(self, manager: Any, of: Slice) -> None:
        fields = [("start", types.CPointer(types.int64)), ("length", types.int64), ("zeros", types.int64)]
        super().__init__(manager, of, fields)


@register_model(Record)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, of: Record) -> None:
        super().__init__(manager, of, _WORDS)


def _type_of(cell: Cell) -> Any:
    return types.Optional(TYPES[cell.of]) if cell.optional else TYPES[cell.of]


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return _type_of(record.cells[name])


class _Memory:
    """The words from a pointer on. LLVM is told that those of two types are never the same."""

    def __init__(self, builder: Any, start: Any, of: Any) -> None:
        self._builder, self._start = builder, start
        add, zero = builder.module.add_metadata, _WORD(0)
        kind = add([of.name, add(["baton"]), zero])
        self._tag = add([kind, kind, zero])

    def _pointer(self, at: Any, held: Any) -> Any:
        place = self._builder.gep(self._start, [_WORD(at) if isinstance(at, int) else at], inbounds=True)
        return self._builder.bitcast(place, held.as_pointer())

    def load(self, at: Any, of: Any = types.int64) -> Any:
        word = self._builder.load(self._pointer(at, ir.DoubleType() if of == types.float64 else _WORD))
        word.set_metadata("tbaa", self._tag)
        return self._builder.trunc(word, ir.IntType(1)) if of == types.boolean else word

    def store(self, at: Any, value: Any) -> None:
        if value.type == ir.IntType(1):
            value = self._builder.zext(value, _WORD)
        self._builder.store(value, self._pointer(at, value.type)).set_metadata("tbaa", self._tag)


@lower_getattr_generic(Record)
def _get(context: Any, builder: Any, record: Record, start: Any, name: str) -> Any:
    cell, memory = record.cells[name], _Memory(builder, start, record)
    if isinstance(of := TYPES[cell.of], Slice):
        first, length = builder.inttoptr(memory.load(cell.at), _WORDS), memory.load(cell.at + 1)
        return _slice(context, builder, of, first, length, record.zeros.get(name, 0))
    if not cell.optional:
        return memory.load(cell.at, of)
    maybe = context.make_helper(builder, types.Optional(of))
    maybe.data, maybe.valid = memory.load(cell.at, of), memory.load(cell.at + 1, types.boolean)
    return maybe._getvalue()


@lower_setattr_generic(Record)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    record, given = signature.args
    cell, memory = record.cells[name], _Memory(builder, arguments[0], record)
    value = context.cast(builder, arguments[1], given, _type_of(cell))
    if cell.optional:
        maybe = context.make_helper(builder, _type_of(cell), value)
        memory.store(cell.at + 1, maybe.valid)
        value = maybe.data
    if given != types.none:
        memory.store(cell.at, value)


def _slice(context: Any, builder: Any, of: Slice, start: Any, length: Any, zeros: int = 0) -> Any:
    made = context.make_helper(builder, of)
    made.start, made.length, made.zeros = start, length, _WORD(zeros)
    return made._getvalue()


def _is_in_header(index: Any) -> bool:
    return isinstance(index, ir.Constant) and 0 <= index.constant < MARGIN


def _checked(context: Any, builder: Any, of: Slice, items: Any, index: Any) -> _Memory:
    parts = context.make_helper(builder, of, items)
    if not _is_in_header(index):
        with builder.if_then(builder.icmp_unsigned(">=", index, parts.length), likely=False):
            context.call_conv.return_user_exc(builder, IndexError)
    return _Memory(builder, parts.start, of)


@type_callable(operator.getitem)
def _item_type(_: Any) -> Any:
    return lambda items, index: items.item(items, types.int64) if isinstance(items, Slice) else None


@type_callable(operator.setitem)
def _set_item_type(_: Any) -> Any:
    def typed(items: Any, index: Any, value: Any) -> Any:
        return types.none(items, types.int64, items.item) if isinstance(items, Slice) else None

    return typed


@lower_builtin(operator.getitem, Slice, types.int64)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (of, _), (items, index) = signature.args, arguments
    item = _checked(context, builder, of, items, index).load(index, of.item)
    if of.item != types.int64 or not _is_in_header(index):
        return item
    zeros = context.make_helper(builder, of, items).zeros  # a constant, once the kernel is inlined
    return builder.select(builder.trunc(builder.lshr(zeros, index), ir.IntType(1)), _WORD(0), item)


@lower_builtin(operator.setitem, Slice, types.int64, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    _checked(context, builder, signature.args[0], *arguments[:2]).store(*arguments[1:])
    return context.get_dummy_value()


@intrinsic
def _word(_: Any, record: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _Memory(builder, arguments[0], record).load(arguments[1])

    return types.int64(record, types.int64), lower


@intrinsic
def _as_number(_: Any, word: Any) -> Any:
    return types.float64(types.int64), lambda _, builder, __, words: builder.bitcast(
        words[0], ir.DoubleType()
    )


@intrinsic
def _new_fault(_: Any) -> Any:
    """On the stack, from which LLVM takes it into a register."""

    def lower(context: Any, builder: Any, *_: Any) -> Any:
        return _slice(context, builder, TYPES["ints"], cgutils.alloca_once_value(builder, _WORD(0)), _WORD(1))

    return TYPES["ints"](), lower


@intrinsic
def _python(_: Any, address: Any, number: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], ir.FunctionType(_WORD, [_WORD]).as_pointer())
        return builder.call(function, [arguments[1]])

    return types.int64(types.int64, types.int64), lower


def mark_rare(builder: Any) -> None:
    """Keeps the way here a branch. LLVM would otherwise work out both sides, and make the usual one wait."""
    nothing = ir.FunctionType(ir.VoidType(), [])
    if (rare := cgutils.get_or_insert_function(builder.module, nothing, "rare")).is_declaration:
        rare.linkage = "linkonce_odr"
        for attribute in ("cold", "noinline"):
            rare.attributes.add(attribute)
        inside = ir.IRBuilder(rare.append_basic_block())
        inside.call(builder.module.declare_intrinsic("llvm.sideeffect", fnty=nothing), [])
        inside.ret_void()
    builder.call(rare, [])


def built_ins(table: Record) -> dict[str, Callable[..., Any]]:
    """What generated source may call, beside kernels."""

    @intrinsic
    def table_at(_: Any, address: Any) -> Any:
        return table(types.int64), lambda _, builder, __, words: builder.inttoptr(words[0], _WORDS)

    return {
        "_table_at": table_at,
        "_word": _word,
        "_as_number": _as_number,
        "_new_fault": _new_fault,
        "_python": _python,
    }
