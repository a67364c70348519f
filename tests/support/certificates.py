"""Self-signed certificates."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest


class Pair(NamedTuple):
    chain: Path
    key: Path


def certificate(directory, name="IP:127.0.0.1"):
    if not shutil.which("openssl"):
        pytest.skip("openssl makes the certificate")
    directory.mkdir(exist_ok=True)
    pair = Pair(directory / "cert.pem", directory / "key.pem")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    details = ["-addext", f"subjectAltName={name}", "-out", pair.chain, "-keyout", pair.key]
    subprocess.run([*request.split(), *details], check=True, capture_output=True)
    return pair
