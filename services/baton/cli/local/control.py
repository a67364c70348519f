"""How `baton rollout` talks to `baton up`: JSON lines over a Unix socket in the fleet's directory."""

import logging
import select
import socket
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Final

import msgspec

from baton.cli.errors import Failure
from baton.cli.local.fleet import LocalFleet
from baton.cli.local.rollout import Progress

# Always used from within its directory, as a socket's path may have only about 100 bytes.
_SOCKET: Final = Path("up.sock")
_REQUEST_BYTES: Final = 4096
_REQUEST_SECONDS: Final = 2

_log: Final = logging.getLogger(__name__)


class _Rollout(msgspec.Struct, tag="rollout"):
    release: str


class _CurrentGateway(msgspec.Struct, tag="current-gateway"):
    pass


class _Reply(msgspec.Struct):
    """One without `progress` is the last."""

    progress: Progress | None = None
    error: str | None = None


@contextmanager
def listening(directory: Path) -> Iterator[socket.socket]:
    """The caller must occupy the directory."""
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(directory):
            _SOCKET.unlink(missing_ok=True)
            listener.bind(str(_SOCKET))
            _SOCKET.chmod(0o600)
        listener.listen()
        try:
            yield listener
        finally:
            (directory / _SOCKET).unlink(missing_ok=True)


def serve_next(listener: socket.socket, fleet: LocalFleet, timeout: float) -> None:
    """Carry out one request, if one comes in time. Others wait their turn."""
    if not select.select([listener], [], [], timeout)[0]:
        return
    with listener.accept()[0] as connection:
        connection.settimeout(_REQUEST_SECONDS)
        try:
            with connection.makefile("rb") as lines:
                request = msgspec.json.decode(lines.readline(_REQUEST_BYTES), type=_Rollout | _CurrentGateway)
        except (OSError, ValueError):
            return

        def tell(reply: _Reply) -> None:
            if news := reply.progress or reply.error:
                _log.info("%s", news)
            with suppress(OSError):  # the rollout goes on if whoever asked for it has left
                connection.sendall(msgspec.json.encode(reply) + b"\n")

        try:
            # Where every executor is held back, a gateway of the same code may refuse every call.
            if isinstance(request, _CurrentGateway) or fleet.is_held_back:
                _update_gateway(fleet)
            if isinstance(request, _Rollout):
                fleet.rollout(request.release, lambda progress: tell(_Reply(progress)))
                _log.info("the fleet runs %s", request.release)
        except Failure as failure:
            tell(_Reply(error=failure.message))
        else:
            tell(_Reply())


def _update_gateway(fleet: LocalFleet) -> None:
    if not fleet.gateway_child.runs_installed_code():
        fleet.restart_gateway()
        _log.info("the gateway runs the code now installed")


def request_rollout(directory: Path, release: str) -> Iterator[Progress]:
    """Raises `Failure` unless every executor is replaced."""
    return _ask(directory, _Rollout(release))


def request_current_gateway(directory: Path) -> None:
    """Have the gateway restarted, on the same port, if it runs other code than is now installed."""
    list(_ask(directory, _CurrentGateway()))


def _ask(directory: Path, request: _Rollout | _CurrentGateway) -> Iterator[Progress]:
    """With no time-out: it may wait behind a long rehearsal, and `baton up` bounds each step itself."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with chdir(directory):
                connection.connect(str(_SOCKET))
        except OSError as error:
            raise Failure(
                f"Cannot reach a fleet in {directory} ({error.strerror}). Is `baton up` running there?"
            ) from None
        with suppress(OSError), connection.makefile("rb") as lines:
            connection.sendall(msgspec.json.encode(request) + b"\n")
            for line in lines:
                reply = msgspec.json.decode(line, type=_Reply)
                if reply.error:
                    raise Failure(reply.error)
                if reply.progress is None:
                    return
                yield reply.progress
    raise Failure("`baton up` stopped answering before it was done.")
