"""The log of a process that serves, on standard error: lines of text, or one JSON object a line."""

import logging
import os
import sys
import threading
from collections.abc import Mapping
from typing import Final

from pythonjsonlogger.json import JsonFormatter

FORMATS: Final = ("text", "json")

_log: Final = logging.getLogger(__name__)


def start_log(format: str, fields: Mapping[str, str]) -> None:
    """Each JSON line has `fields`, and whatever its caller gives as `extra`."""
    handler = logging.StreamHandler()
    if format == "json":
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # its C core writes text straight to standard error
        names = {"levelname": "level", "exc_info": "exception"}
        handler.formatter = JsonFormatter(
            ["levelname", "message"], rename_fields=names, static_fields=dict(fields), timestamp="time"
        )
    logging.basicConfig(
        level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s", handlers=[handler]
    )
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: _log.critical("an unexpected error ends the process", exc_info=error)
    threading.excepthook = lambda of: _log.error("an unexpected error ends a thread", exc_info=of.exc_value)
    sys.unraisablehook = lambda of: _log.error("an unexpected error is ignored", exc_info=of.exc_value)
