"""Tells apart installations that might compute differently, whatever they are called."""

import hashlib
import platform
from functools import cache
from pathlib import Path

from baton.nodes.custom import packages


@cache
def build_digest() -> str:
    """Call it at the start: the files may be replaced while the process runs."""
    digest = hashlib.sha256(f"{platform.python_version()} {platform.machine()}".encode())
    package = Path(__file__).parents[1]
    for source in sorted([*package.rglob("*.py"), *package.glob("nodes/**/*.yaml")]):
        digest.update(source.read_bytes())
    for content in packages.contents():
        digest.update(content)
    return digest.hexdigest()[:8]
