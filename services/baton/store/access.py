"""Where NATS is, and how to be let in."""

import re
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def without_credentials(url: str) -> str:
    """Even of a malformed one, whose password holds a slash, a comma or an at sign."""
    servers = re.split(r",(?=\w+://)", url)
    return ",".join(re.sub(r"(?s)^(\w+://)?.*@", r"\1", server) for server in servers)


@dataclass(frozen=True, repr=False)
class Access:
    url: str  # several have commas between
    user: str | None = None
    password: str | None = None
    ca: Path | None = None  # TLS is then required, and only these authorities are trusted
    creds: Path | None = None  # a user's JWT and seed

    def __repr__(self) -> str:
        return without_credentials(self.url)

    def client_options(self) -> dict[str, Any]:
        return {
            "servers": [each if "://" in each else f"nats://{each}" for each in self.url.split(",")],
            "user": self.user,
            "password": self.password,
            "tls": ssl.create_default_context(cafile=self.ca) if self.ca else None,
            "user_credentials": self.creds,
        }
