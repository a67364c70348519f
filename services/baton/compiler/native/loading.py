"""Puts object code into this process's memory. That takes llvmlite, which is far smaller than numba."""

import ctypes
import itertools
from collections.abc import Callable
from functools import cache
from typing import Any, Final

import llvmlite
import llvmlite.binding as llvm

ENTRY: Final = "baton_run"
# As numba calls a function: with room for its result and for an exception. It gives 0 unless it raised.
_PROTOTYPE: Final = ctypes.PYFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
_numbers: Final = itertools.count()

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()


@cache
def _processor() -> tuple[str, str]:
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def platform() -> str:
    """Object code runs where this is the same."""
    return " ".join([llvmlite.__version__, llvm.get_process_triple(), *_processor()])


def target_machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(*_processor(), opt=2, reloc="pic", codemodel="small")


@cache
def _linker() -> Any:
    return llvm.create_lljit_compiler(suppress_errors=True)


def load(code: bytes) -> Callable[[int, int, int], int]:
    """The code stays in memory for as long as the function does. Raises RuntimeError."""
    library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process().export_symbol(ENTRY)
    linked = library.link(_linker(), f"shape{next(_numbers)}")
    function: Any = _PROTOTYPE(linked[ENTRY])
    function.library = linked
    return function  # type: ignore[no-any-return]
