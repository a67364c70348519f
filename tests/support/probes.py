"""Asks a process's `--http` address."""

from contextlib import closing, suppress
from http.client import HTTPConnection

from tests.support import PATIENCE_SECONDS


def probe(address, path):
    """The status and the text, or None if nothing listens."""
    with suppress(ConnectionError), closing(HTTPConnection(address, timeout=PATIENCE_SECONDS)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
