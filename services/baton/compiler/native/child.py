"""The process that compiles. It answers each request with code or a cause, and ends with its parent."""

import os
import signal
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

import msgspec

from baton.compiler.native.workshop import Request, stamp


def _listen(parent: Connection, requests: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError):
        while True:
            requests.put(parent.recv_bytes())
    os._exit(0)


def _answer(request: bytes) -> bytes | str:
    try:
        from baton.compiler.native.building import build  # by now, the end of the parent is heard

        asked = msgspec.msgpack.decode(request, type=Request)
        return build(asked.job) if asked.stamp == stamp() else "another release has been installed"
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(int(sys.argv[1]))
    parent, requests = Connection(0), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(parent, requests), daemon=True).start()
    while True:
        parent.send_bytes(msgspec.msgpack.encode(_answer(requests.get())))


if __name__ == "__main__":
    main()
