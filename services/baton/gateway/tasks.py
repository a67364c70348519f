"""Ways of running a call's work: many things at once, or one thing off the event loop."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import Final, TypeVar

from baton.delivery.threads import off_loop

__all__ = ["for_each", "off_loop"]

_A = TypeVar("_A")
_T = TypeVar("_T")
_AT_ONCE: Final = 64


async def for_each(
    items: Iterable[_A], work: Callable[[_A], Awaitable[_T]], at_once: int | None = None
) -> list[_T]:
    """The results in order. The first error stops the rest."""
    queue = enumerate(listed := list(items))
    results: dict[int, _T] = {}

    async def worker() -> None:
        for index, item in queue:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(at_once or _AT_ONCE, len(listed))):
                workers.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [results[index] for index in range(len(results))]
