"""How a call fails: a status code, and a message that fits in gRPC's trailers."""

import textwrap
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Final, NoReturn

import grpc

from baton.graph.faults import ProgramError, printable
from baton.history.errors import HistoryError, NoSuchCycleError
from baton.protocol.codec import FormatError
from baton.store.errors import StoreError

Context = grpc.aio.ServicerContext[Any, Any]

# Clients take 8 KiB of trailers, and percent-encoding makes three bytes of each that is not plain ASCII.
_MESSAGE_BYTES: Final = 7_000
_LINE_CHARACTERS: Final = 550


class RefusedError(Exception):
    reason = ""  # for the trailer, if the code does not say enough

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class StaleError(RefusedError):
    reason = "STALE"

    def __init__(self, objections: Sequence[str]) -> None:
        super().__init__(grpc.StatusCode.FAILED_PRECONDITION, f"{_fitted(objections)}\nNothing was changed.")


def invalid(message: str) -> RefusedError:
    return RefusedError(grpc.StatusCode.INVALID_ARGUMENT, message)


def not_found(message: str) -> RefusedError:
    return RefusedError(grpc.StatusCode.NOT_FOUND, message)


def not_now(message: str) -> RefusedError:
    return RefusedError(
        grpc.StatusCode.FAILED_PRECONDITION, textwrap.shorten(printable(message), 4 * _LINE_CHARACTERS)
    )


def faulty(faults: Sequence[str]) -> RefusedError:
    return invalid(_fitted(faults, "; `baton check` lists them"))


def _fitted(faults: Sequence[str], advice: str = "") -> str:
    """As many of the faults as fit, and a count of the rest."""
    lines: list[str] = []
    room = _MESSAGE_BYTES
    for fault in faults:
        line = fault if len(fault) <= _LINE_CHARACTERS else f"{fault[:_LINE_CHARACTERS]}..."
        room -= sum(1 if 32 <= byte < 127 and byte != ord("%") else 3 for byte in f"{line}\n".encode())
        if room < 0:
            lines.append(f"and {len(faults) - len(lines):,} more{advice}")
            break
        lines.append(line)
    return "\n".join(lines)


async def refuse(context: Context, code: grpc.StatusCode, message: str, reason: str = "") -> NoReturn:
    await context.abort(code, message, trailing_metadata=(("baton-refusal", reason or code.name),))


@asynccontextmanager
async def as_status(context: Context) -> AsyncIterator[None]:
    try:
        yield
    except RefusedError as error:
        await refuse(context, error.code, str(error), error.reason)
    except HistoryError as error:
        is_absent = isinstance(error, NoSuchCycleError)
        code = grpc.StatusCode.NOT_FOUND if is_absent else grpc.StatusCode.FAILED_PRECONDITION
        await refuse(context, code, f"{error!s:.{4 * _LINE_CHARACTERS}}")
    except StoreError as error:
        await refuse(context, grpc.StatusCode.UNAVAILABLE, str(error))
    except (FormatError, ProgramError) as error:
        message = f"this release cannot read what the catalogue holds: {error!s:.{_LINE_CHARACTERS}}"
        await refuse(context, grpc.StatusCode.FAILED_PRECONDITION, message)
