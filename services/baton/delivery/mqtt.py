"""One connection to an MQTT 5 broker, under the address rule. No failure's text names the host or a secret.

paho speaks the protocol. asyncio has the socket, so nothing blocks and no thread is needed.
"""

import asyncio
import os
import socket
import ssl
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Final, NamedTuple, cast
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from baton.delivery.egress import Egress, ForbiddenError
from baton.delivery.filling import Filler, UnfitError
from baton.graph.kinds import Settings
from baton.nodes.mqtt import SCHEMES

ANSWER_SECONDS: Final = 10.0
_KEEPALIVE_SECONDS: Final = 20
_TRY_ADDRESS_SECONDS: Final = 3.0  # before the host's next one
_LARGEST_PACKET: Final = 16 * 2**20
_MOST_UNANSWERED: Final = 20
_PUBLISH_OVERHEAD: Final = 16


class MqttError(Exception):
    """The connection could not be made, or has ended."""


class RefusedError(MqttError):
    """The broker will not take this message."""


class Broker(NamedTuple):
    host: str
    port: int
    tls: bool
    ca: str | None
    username: str | None
    password: str | None

    @classmethod
    def named_in(cls, settings: Settings, secrets: Mapping[str, str]) -> "Broker":
        filler = Filler(secrets)
        try:
            url = urlsplit(filler.url(settings["broker"], SCHEMES))
        except UnfitError as error:
            raise MqttError(str(error)) from None

        def filled(key: str, within_url: str | None = None) -> str | None:
            return filler.text(settings[key]) if settings[key] else within_url and unquote(within_url)

        tls, login = (
            url.scheme == "mqtts",
            (filled("username", url.username), filled("password", url.password)),
        )
        return cls(url.hostname or "", url.port or (8883 if tls else 1883), tls, filled("ca"), *login)


class Session(NamedTuple):
    client_id: str = ""  # the broker makes one up
    keep_seconds: int = 0  # once disconnected; with 0, any earlier session of that id is ended too
    in_flight: int = 1


class Link(asyncio.Protocol):
    """`hear` is given each message, which the caller acknowledges. `ended` gives the cause of the end."""

    _transport: asyncio.Transport

    def __init__(self, session: Session, hear: Callable[[paho.MQTTMessage], None] = lambda _: None) -> None:
        self.ended: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self.subscribed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.resumed = False  # the broker had the session
        self._session, self._hear = session, hear
        self._unread = bytearray()
        self._since_packet = 0
        self._granted: Properties | None = None
        self._answers: dict[int, asyncio.Future[ReasonCode]] = {}  # by packet id; 0 for the connect
        self._cause = "the broker hung up with no answer; is this the right port, and is it one for TLS?"
        self._client = client = _Client(
            CallbackAPIVersion.VERSION2,
            session.client_id,
            userdata=self,
            protocol=paho.MQTTv5,
            manual_ack=True,
        )
        client.on_connect, client.on_disconnect, client.on_message = self._connected, self._left, self._heard
        client.on_publish = lambda _, __, id, reason, ___: self._answered(id, reason)
        client.on_subscribe = lambda _, __, id, reasons, ___: self._subscribed(reasons[0])

    async def open(self, broker: Broker, egress: Egress) -> None:
        """Raises MqttError. Whatever comes of it, call `close` in the end."""
        try:
            async with asyncio.timeout(ANSWER_SECONDS):
                await self._reach(broker, await egress.resolve(broker.host))
        except (ForbiddenError, OSError, ValueError) as error:
            raise MqttError(_cause_of(error)) from None
        session, asked = self._session, Properties(PacketTypes.CONNECT)
        asked.SessionExpiryInterval, asked.ReceiveMaximum = session.keep_seconds, session.in_flight
        asked.MaximumPacketSize = _LARGEST_PACKET
        self._client.username_pw_set(broker.username, broker.password)
        self._client.connect(
            broker.host,
            broker.port,
            _KEEPALIVE_SECONDS,
            clean_start=not session.keep_seconds,
            properties=asked,
        )
        self._keep_alive()
        if (reason := await self._answer(0, ANSWER_SECONDS)).is_failure:
            advice = "; Baton needs MQTT 5" if reason == "Unsupported protocol version" else ""
            raise MqttError(f"the broker refused the connection: {str(reason).lower()}{advice}")
        self._room = asyncio.Semaphore(min(self._limit("ReceiveMaximum"), _MOST_UNANSWERED))

    async def _reach(self, broker: Broker, addresses: list[str]) -> None:
        tls: dict[str, Any] = (
            {"ssl": _context(broker.ca), "server_hostname": broker.host} if broker.tls else {}
        )
        for address in addresses:
            is_last = address == addresses[-1]
            try:
                async with asyncio.timeout(None if is_last else _TRY_ADDRESS_SECONDS):
                    await asyncio.get_running_loop().create_connection(
                        lambda: self, address, broker.port, **tls
                    )
                return
            except OSError as error:
                if is_last or isinstance(error, ssl.SSLError):
                    raise

    def subscribe(self, topic: str, *, retained: bool) -> None:
        """A refusal ends the link. Retained messages come only if the session lacked this subscription."""
        handling = (
            SubscribeOptions.RETAIN_SEND_IF_NEW_SUB if retained else SubscribeOptions.RETAIN_DO_NOT_SEND
        )
        self._client.subscribe(topic, options=SubscribeOptions(qos=1, retainHandling=handling))

    async def publish(self, topic: str, payload: bytes, key: str, *, retain: bool) -> None:
        """Return once the broker has it. `key` goes with it, by which a subscriber can tell a repeat."""
        properties = Properties(PacketTypes.PUBLISH)
        properties.UserProperty = ("Idempotency-Key", key)
        size = len(payload) + len(topic.encode()) + len(properties.pack()) + _PUBLISH_OVERHEAD
        # For these two a broker would hang up, on every node that shares the connection.
        if size > (most := self._limit("MaximumPacketSize")):
            raise RefusedError(f"the broker takes packets of at most {most:,} bytes")
        if retain and not self._limit("RetainAvailable"):
            raise RefusedError("the broker retains no messages")
        async with self._room:
            reason = await self._answer(self._client.publish(topic, payload, 1, retain, properties).mid)
        if reason.is_failure:
            lasts = reason.getName() in ("Not authorized", "Topic name invalid", "Payload format invalid")
            raise (RefusedError if lasts else MqttError)(f"the broker refused it: {str(reason).lower()}")

    def acknowledge(self, message: paho.MQTTMessage) -> None:
        self._client.ack(message.mid, message.qos)

    def pause(self, paused: bool) -> None:
        """The broker is left to hold what comes meanwhile."""
        if not self._transport.is_closing():
            self._transport.pause_reading() if paused else self._transport.resume_reading()

    def close(self) -> None:
        self._client.disconnect()
        if hasattr(self, "_transport"):
            self._transport.abort() if self._transport.get_write_buffer_size() else self._transport.close()
        self.connection_lost(None)

    def _limit(self, name: str) -> int:
        return int(getattr(self._granted, name, 2**32))

    async def _answer(self, id: int, seconds: float | None = None) -> ReasonCode:
        answer = self._answers[id] = asyncio.Future[ReasonCode]()
        try:
            either: list[asyncio.Future[Any]] = [answer, self.ended]
            await asyncio.wait(either, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._answers.pop(id, None)
        if answer.done():
            return answer.result()
        raise MqttError(self.ended.result() if self.ended.done() else f"no answer within {seconds:g}s")

    def _keep_alive(self) -> None:
        if not self.ended.done():
            self._client.loop_misc()
            asyncio.get_running_loop().call_later(_KEEPALIVE_SECONDS / 8, self._keep_alive)

    # What paho calls.

    def _connected(
        self, _: object, __: object, flags: paho.ConnectFlags, reason: ReasonCode, granted: Properties | None
    ) -> None:
        self.resumed, self._granted = flags.session_present, granted
        self._cause = "the broker closed the connection"
        self._answered(0, reason)

    def _answered(self, id: int, reason: ReasonCode) -> None:
        self._since_packet = 0
        if answer := self._answers.pop(id, None):
            answer.set_result(reason)

    def _subscribed(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._cause = f"the broker refused the subscription: {str(reason).lower()}"
            self.close()
        elif not self.subscribed.done():
            self.subscribed.set_result(None)

    def _heard(self, _: object, __: object, message: paho.MQTTMessage) -> None:
        self._since_packet = 0
        self._hear(message)

    def _left(
        self, _: object, __: object, flags: paho.DisconnectFlags, reason: ReasonCode, *___: object
    ) -> None:
        if flags.is_disconnect_packet_from_server:
            self._cause = f"the broker closed the connection: {str(reason).lower()}"
        elif reason == "Keep alive timeout":
            self._cause = "the broker has stopped answering"
        elif reason.is_failure:
            self._cause = "its answer is not valid MQTT; is this the right port, and is it one for TLS?"
        self.close()

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._unread += data
        self._since_packet += len(data)
        if self._since_packet > 2 * _LARGEST_PACKET:
            self._cause = f"the broker sent a message of over {_LARGEST_PACKET:,} bytes"
            self.close()
        while self._unread and self._client.socket() and not self.ended.done():
            self._client.loop_read()
        if self._client.want_write():
            self._client.loop_write()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(self._cause)


class _Socket:
    """A link's transport, as paho wants it."""

    def __init__(self, link: Link) -> None:
        self._transport, self._unread = link._transport, link._unread

    def recv(self, buffer_size: int) -> bytes:
        if not (data := bytes(self._unread[:buffer_size])):
            raise BlockingIOError
        del self._unread[:buffer_size]
        return data

    def send(self, buffer: bytes | bytearray) -> int:
        if not self._transport.is_closing():
            self._transport.write(bytes(buffer))
        return len(buffer)

    def close(self) -> None:
        pass

    def fileno(self) -> int:
        return -1

    def setblocking(self, flag: bool) -> None:
        pass


class _Client(paho.Client):
    def _create_socket(self) -> _Socket:
        return _Socket(self.user_data_get())


@lru_cache(maxsize=32)
def _context(ca: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=ca)
    except (ssl.SSLError, TypeError, ValueError):
        raise MqttError("'ca' does not hold PEM certificates") from None


def _cause_of(error: Exception) -> str:
    if isinstance(error, ForbiddenError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"no answer within {ANSWER_SECONDS:g}s"
    if isinstance(error, socket.gaierror):
        return "its host name cannot be resolved"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted: {error.verify_message.partition(',')[0]}"
    if (
        isinstance(error, OSError)
        and error.errno
        and not isinstance(error, ssl.SSLError | ConnectionResetError)
    ):
        return os.strerror(error.errno).lower()
    return "the TLS handshake failed; is this a port for TLS?"
