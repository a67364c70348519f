"""The gateway's certificate, which may be renewed while it runs."""

import logging
import ssl
from pathlib import Path
from typing import Final, NamedTuple

import grpc

_log: Final = logging.getLogger(__name__)


class _Loaded(NamedTuple):
    pair: tuple[bytes, bytes]
    context: ssl.SSLContext


class Certificate:
    def __init__(self, chain: Path, key: Path) -> None:
        """Raises OSError unless they are a PEM certificate and its unencrypted key."""
        self._chain, self._key = chain, key
        self._seen = self._read()
        self._in_use = self._of_grpc = self._loaded(self._seen)
        first = grpc.ssl_server_certificate_configuration([self._seen])
        self.credentials = grpc.dynamic_ssl_server_credentials(first, self._renewed)  # type: ignore[arg-type]
        self.https = self._in_use.context
        self.https.sni_callback = self._choose_context  # called before each handshake, with a name or without

    def _read(self) -> tuple[bytes, bytes]:
        return self._key.read_bytes(), self._chain.read_bytes()

    def _loaded(self, pair: tuple[bytes, bytes]) -> _Loaded:
        """This checks it for gRPC too, which would give no cause."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._chain, self._key, password="")
        return _Loaded(pair, context)

    def _current(self) -> _Loaded:
        try:
            if (found := self._read()) != self._seen:
                self._seen = found
                self._in_use = self._loaded(found)
                _log.info("the renewed certificate in %s is now in use", self._chain)
        except OSError as error:
            _log.warning(
                "the certificate in use is kept, as %s and its key are unusable: %s", self._chain, error
            )
        return self._in_use

    def _renewed(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks before each handshake. None keeps the certificate that it has."""
        before, self._of_grpc = self._of_grpc, self._current()
        return (
            None
            if self._of_grpc is before
            else grpc.ssl_server_certificate_configuration([self._of_grpc.pair])
        )

    def _choose_context(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        connection.context = self._current().context
