"""nats-py's client, mended where it would stop for good or hang."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import nats.errors
from nats.aio.client import Client, Srv
from nats.aio.msg import Msg
from nats.aio.transport import TcpTransport

_T = TypeVar("_T")


class _MendedTransport(TcpTransport):
    def write(self, payload: bytes) -> None:
        self.writelines([payload])

    def writelines(self, payload: list[bytes]) -> None:
        # uvloop raises this once the socket is closed. asyncio lets the next read or drain tell.
        with suppress(RuntimeError):
            super().writelines(payload)  # type: ignore[no-untyped-call]

    async def connect_tls(self, *arguments: Any, **options: Any) -> None:
        await super().connect_tls(*arguments, **options)
        # nats-py does not tell its stream of TLS, which would then log a warning at every hang-up.
        self._io_writer._protocol._over_ssl = True  # type: ignore[union-attr]


class Consumer(Protocol):
    def take(self, subject: str, reply: bytes, data: bytes) -> None:
        """A stored message."""

    async def control(self, reply: str, headers: dict[str, str]) -> None:
        """Any other."""


Hearer = Callable[[bytes, bytes, bytes], None]  # takes a message's subject, headers and data


class MendedClient(Client):
    on_departure: Callable[[], None]  # called when a server is said to have left the cluster
    _gossip: frozenset[str] = frozenset()

    def __init__(self) -> None:
        super().__init__()
        self._consumers: dict[int, Consumer] = {}  # by subscription
        self._hearers: dict[int, Hearer] = {}

    async def consume(self, inbox: str, consumer: Consumer) -> Callable[[], Awaitable[None]]:
        """Call it straight from the socket: nats-py's queue and task would double a message's cost."""
        return await self._divert(inbox, self._consumers, consumer)

    async def hear(self, inbox: str, hearer: Hearer) -> Callable[[], Awaitable[None]]:
        """The same for answers, with their headers as they came."""
        return await self._divert(inbox, self._hearers, hearer)

    async def _divert(self, inbox: str, takers: dict[int, _T], taker: _T) -> Callable[[], Awaitable[None]]:
        subscription = await self.subscribe(inbox)
        takers[subscription._id] = taker

        async def stop() -> None:
            del takers[subscription._id]
            await subscription.unsubscribe()

        return stop

    async def _process_msg(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: bytes) -> None:
        self._pings_outstanding = 0  # the server lives, though its pong may be far back in the queue
        if (consumer := self._consumers.get(sid)) is None:
            if hearer := self._hearers.get(sid):
                hearer(subject, headers or b"", data)
            else:
                await super()._process_msg(sid, subject, reply, data, headers)
        elif reply.startswith(b"$JS.ACK."):  # not by a header, as a publisher may set any
            consumer.take(subject.decode(errors="replace"), reply, data)
        else:
            await consumer.control(reply.decode(errors="replace"), await self._process_headers(headers) or {})

    @property
    def server_info(self) -> dict[str, Any]:
        return self._server_info

    def takes(self, payload: bytes, headers: dict[str, str]) -> bool:
        """Headers count towards the server's limit. nats-py leaves them out, and is then disconnected."""
        lines = sum(len(name) + len(value) + len(": \r\n") for name, value in headers.items())
        return len(payload) + len("NATS/1.0\r\n\r\n") + lines <= self.max_payload

    async def _send_publish(
        self, subject: str, reply: str, payload: bytes, payload_size: int, headers: dict[str, Any] | None
    ) -> None:
        if headers is not None and not self.takes(payload, headers):
            raise nats.errors.MaxPayloadError
        await super()._send_publish(subject, reply, payload, payload_size, headers)

    def _build_message(self, sid: int, subject: bytes, reply: bytes, data: bytes, headers: Any) -> Any:
        # A publisher's subject may be any bytes, and nats-py stops reading for good if they are no UTF-8.
        subject_text, reply_text = subject.decode(errors="replace"), reply.decode(errors="replace")
        return Msg(_client=self, subject=subject_text, reply=reply_text, data=data, headers=headers, _sid=sid)

    async def _process_headers(self, headers: bytes) -> Any:
        # Baton reads only the server's own, which come with a status; a batch leaves some on every output.
        return (
            await super()._process_headers(headers) if headers and headers.startswith(b"NATS/1.0 ") else None
        )

    async def _process_err(self, err_msg: str) -> None:
        # After most errors the server hangs up, and nats-py would not connect again.
        await self._error_cb(nats.errors.Error(err_msg.strip("'")))

    async def _connect_to_server(self, s: Srv) -> None:
        # Or nats-py would complete the last connection's half message with this one's bytes.
        self._ps.reset()
        await super()._connect_to_server(s)
        self._transport.__class__ = _MendedTransport

    async def _process_info(self, info: dict[str, Any], initial_connection: bool = False) -> None:
        before, self._gossip = self._gossip, frozenset(info.get("connect_urls") or self._gossip)
        # nats-py forgets no server, and each try at a former pod's address would take its whole time-out.
        # A server that knows only itself may be cut off, and is not believed.
        if len(self._gossip) > 1:
            self._server_pool[:] = [
                each for each in self._server_pool if not each.discovered or each.uri.netloc in self._gossip
            ]
        await super()._process_info(info, initial_connection)
        if before - self._gossip and not (initial_connection or info.get("ldm")):
            self.on_departure()

    async def _attempt_reconnect(self) -> None:
        # nats-py would wait for a frozen server to take what is unsent, and might then try that one first.
        self._transport._io_writer.transport.abort()  # type: ignore[union-attr]
        self._server_pool.sort(key=lambda server: server is self._current_server)
        self.options["dont_randomize"] = True
        await super()._attempt_reconnect()
