"""Compiles a job with numba, into object code that needs neither numba nor Python to run."""

import dis
import itertools
from collections.abc import Iterator
from functools import cache
from types import FunctionType, NoneType
from typing import Any, Final, get_args

import llvmlite.binding as llvm
from numba import types
from numba.core import codegen, compiler, config, registry
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AbstractTemplate
from numba.extending import lower_builtin

from baton.compiler.native import kernels
from baton.compiler.native.loading import ENTRY, target_machine
from baton.compiler.native.lowering import TYPES, Record, built_ins, mark_rare
from baton.compiler.native.records import Job
from baton.nodes.kernels import fail

config.OPT = config._OptLevel(0)  # the whole is optimised once, at the end

_HINTS: Final = {
    float: TYPES["number"],
    int: TYPES["int"],
    bool: TYPES["bool"],
    str: TYPES["text"],
    list[float]: TYPES["floats"],
    list[int]: TYPES["ints"],
    None: types.none,
}
_LONGEST_WHOLE: Final = 60_000  # characters; LLVM's time grows faster than a function does
_CODEGEN: Final = codegen.AOTCPUCodegen("baton")
_numbers: Final = itertools.count()


class _Unit:
    """A function that numba compiles to a module of its own, which only declares what it calls.

    With `njit`, each level of calls would copy, optimise and assemble all the levels below it.
    """

    def __init__(self, function: FunctionType, signature: Any = None, *, inline: bool = True) -> None:
        self._function, self._signature, self._inline = function, signature, inline
        self._compiled: Any = None
        self.assembly = ""
        typing = {"key": self, "generic": lambda _, given, __: self.typed(given)}
        self._numba_type_ = types.Function(type(function.__name__, (AbstractTemplate,), typing))
        lower_builtin(self, types.VarArg(types.Any))(lambda *call: self._call(*call))

    def typed(self, given: tuple[Any, ...]) -> Any:
        """Unless it is declared, it takes what it is first given."""
        if self._compiled is None:
            declared, flags, target = self._signature, compiler.Flags(), registry.cpu_target
            flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.nrt = True
            flags.forceinline = self._inline
            library = _CODEGEN.create_library(self._function.__name__)
            self._compiled = compiler.compile_extra(
                *(target.typing_context, target.target_context, self._function),
                declared.args if declared else tuple(map(types.unliteral, given)),
                declared.return_type if declared else None,
                *(flags, {}, library),
            )
            library.finalize()
            self.assembly = library.get_llvm_str()
        return self._compiled.signature

    @property
    def symbol(self) -> str:
        return str(self._compiled.fndesc.mangled_name)

    def _call(self, context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if self._function.__code__ is fail.__code__:
            mark_rare(builder)
        return context.call_internal(builder, self._compiled.fndesc, signature, arguments)

    def with_callees(self) -> Iterator["_Unit"]:
        left, seen = [self], {self}
        while left:
            yield (unit := left.pop())
            callees = kernels.referred(unit._function).values()
            left += (fresh := dict.fromkeys(it for it in callees if isinstance(it, _Unit) and it not in seen))
            seen.update(fresh)


@global_compiler_lock
def build(job: Job) -> bytes:
    number = next(_numbers)  # numba tells types apart by name
    table, frame = Record(f"table{number}", job.table, job.zeros), Record(f"frame{number}", job.frame, {})
    known = kernels.by_name()
    scope: dict[str, Any] = {"__name__": f"shape{number}"}
    exec(job.source, scope)
    apart = ("_run", "cycle_part", "rest_part") if len(job.source) > _LONGEST_WHOLE else ("_run",)
    scope |= {
        name: _Unit(it, inline=not name.startswith(apart)) for name, it in scope.items() if callable(it)
    }
    scope |= built_ins(table) | {name: _kernel(known[kernel]) for name, kernel in job.kernels.items()}
    scope["_run"].typed((frame,))
    return _object_code(scope["_run"])


@cache
def _kernel(kernel: kernels.Kernel) -> _Unit:
    """For the types that it is declared with. One with a loop is not copied into each caller."""
    scope = {name: _adapted(each) for name, each in kernels.referred(kernel).items()}
    *parameters, result = map(_type, kernel.__annotations__.values())
    loops = any("JUMP_BACKWARD" in each.opname for each in dis.get_instructions(kernel))
    function = FunctionType(kernel.__code__, scope | {"__name__": kernel.__module__})
    return _Unit(function, result(*parameters), inline="fault" in kernel.__annotations__ or not loops)


def _adapted(referred: Any) -> Any:
    if kernels.is_texts(referred):
        return tuple(map(kernels.first_texts().index, referred))
    return _kernel(referred) if kernels.is_kernel(referred) else referred


def _type(hint: Any) -> Any:
    if hint in _HINTS:
        return _HINTS[hint]
    inner, *others = get_args(hint)  # of `X | None`, or of `Annotated[X, ...]`
    return types.Optional(_type(inner)) if NoneType in others else _type(inner)


def _object_code(entry: _Unit) -> bytes:
    module, *others = (llvm.parse_assembly(unit.assembly) for unit in entry.with_callees() if unit.assembly)
    for other in others:
        module.link_in(other)
    machine = target_machine()
    for each in (*module.functions, *module.global_variables):
        if each.name == entry.symbol:
            each.name, each.linkage = ENTRY, llvm.Linkage.external
        elif not each.is_declaration:
            each.linkage = llvm.Linkage.internal
    passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    return code
