"""What native code needs to know of the kernels, taken from the functions that this process has loaded."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any, Final

from baton.nodes.kernels import CAUSES, KERNELS

Kernel = Callable[..., Any]

_CONSTANTS: Final = (int, float, str, tuple)


def name_of(kernel: Kernel) -> str:
    return f"{kernel.__module__}.{kernel.__name__}"


def referred(kernel: Kernel) -> dict[str, Any]:
    """The globals that it reads."""
    return {name: kernel.__globals__[name] for name in kernel.__code__.co_names if name in kernel.__globals__}


def is_kernel(thing: object) -> bool:
    return id(thing) in _ids()


@cache
def _ids() -> frozenset[int]:
    return frozenset(map(id, _own()))


@cache
def _own() -> list[Kernel]:
    """The child process loads no packages of custom nodes."""
    return sorted((each for each in KERNELS if each.__module__.startswith("baton.nodes.")), key=name_of)


def by_name() -> dict[str, Kernel]:
    return {name_of(each): each for each in _own()}


def is_texts(constant: object) -> bool:
    return isinstance(constant, tuple) and all(isinstance(each, str) for each in constant)


@cache
def first_texts() -> tuple[str, ...]:
    """Native code holds a text as its number in a list, which starts with these. A fault is its cause."""
    causes = ["", *(CAUSES[code] for code in range(1, len(CAUSES) + 1))]
    given = (text for each in _own() for it in referred(each).values() if is_texts(it) for text in it)
    return tuple(dict.fromkeys([*causes, *given]))


@cache
def digest() -> str:
    """Of the code in memory and not of its files, which an upgrade may replace while a process runs."""
    found = hashlib.sha256(repr(first_texts()).encode())
    for kernel in _own():
        code = kernel.__code__
        values = {
            name: name_of(each) if is_kernel(each) else each if isinstance(each, _CONSTANTS) else None
            for name, each in referred(kernel).items()
        }
        parts = (code.co_code, code.co_consts, code.co_names, code.co_exceptiontable, kernel.__annotations__)
        found.update(repr((name_of(kernel), parts, values)).encode())
    return found.hexdigest()
