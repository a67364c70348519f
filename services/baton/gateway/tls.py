"""The gateway's certificate, which may be renewed while it runs."""

import logging
import ssl
from pathlib import Path
from typing import Final

import grpc

_log: Final = logging.getLogger(__name__)


class Certificate:
    def __init__(self, chain: Path, key: Path) -> None:
        """Raises OSError unless they are a PEM certificate and its unencrypted key."""
        self._chain, self._key = chain, key
        self._seen = self._read()
        self.credentials = grpc.dynamic_ssl_server_credentials(self._checked(), self._renewed)  # type: ignore[arg-type]

    def _read(self) -> tuple[bytes, bytes]:
        return self._key.read_bytes(), self._chain.read_bytes()

    def _checked(self) -> grpc.ServerCertificateConfiguration:
        # gRPC would give no cause.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self._chain, self._key, password="")
        return grpc.ssl_server_certificate_configuration([self._seen])

    def _renewed(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks before each handshake. None keeps the certificate in use."""
        try:
            if (found := self._read()) == self._seen:
                return None
            self._seen = found
            renewed = self._checked()
        except OSError as error:
            _log.warning(
                "the certificate in use is kept, as %s and its key are unusable: %s", self._chain, error
            )
            return None
        _log.info("the renewed certificate in %s is now in use", self._chain)
        return renewed
