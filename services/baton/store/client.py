"""nats-py's client, mended where it would stop for good or hang."""

from typing import Any

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg


class MendedClient(Client):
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
        self._pings_outstanding = 0  # the server lives, though its pong may be far back in the queue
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

    async def _attempt_reconnect(self) -> None:
        # nats-py would wait for a frozen server to take what is unsent, and might then try that one first.
        self._transport._io_writer.transport.abort()  # type: ignore[union-attr]
        self._server_pool.sort(key=lambda server: server is self._current_server)
        self.options["dont_randomize"] = True
        await super()._attempt_reconnect()
