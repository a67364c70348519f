"""Where a process runs: on loopback, or in a network namespace of its own."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from baton.cli.local.ports import HOST, claimable

_CLONE_NEWNET = 0x40000000
_given_ports: set[int] = set()


@dataclass(frozen=True)
class Host:
    name: str
    address: str = HOST
    namespace: Path | None = None

    def port(self, usual: int) -> int:
        """`usual` in a namespace, and on loopback a free one that no other host has been given."""
        if self.namespace:
            return usual
        while (port := claimable(0)) in _given_ports:
            pass
        _given_ports.add(port)
        return port

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and processes that this thread makes meanwhile belong to the host."""
        if self.namespace is None:
            yield
            return
        with open("/proc/thread-self/ns/net") as home, self.namespace.open() as there:
            _join(there.fileno())
            try:
                yield
            finally:
                _join(home.fileno())


def _join(namespace: int) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace, _CLONE_NEWNET):  # `os.setns` needs Python 3.12
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
