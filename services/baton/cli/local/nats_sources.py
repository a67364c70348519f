"""Where nats-server can be had without root. Nothing is unpacked until its signature or hash is checked."""

import hashlib
import http.client
import io
import platform
import shutil
import subprocess
import tarfile
import urllib.request
from collections.abc import Mapping
from pathlib import Path

DEBIAN_SUITE = "forky"  # the first with nats-server 2.15; its build also runs on bookworm and trixie
DEBIAN_SUITES = {"bookworm", "trixie", "forky", "sid", "oldstable", "stable", "testing", "unstable"}
DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
APT_TIMEOUT_SECONDS = 300

RELEASE = "v2.15.1"
RELEASE_URL = f"https://github.com/nats-io/nats-server/releases/download/{RELEASE}"
RELEASE_SHA256 = {
    "darwin-amd64": "3cba5976a4fbd022669d3401cab4147faeb2b4c079712c882edb9ae4e52feb06",
    "darwin-arm64": "ed0fe39222ec2e317c4d0e1a9cdc16c63ec523d94f9355d24a902a4db2655ffd",
    "linux-amd64": "bf5edc7b1ce98e885c368cb43a886eb148dc5d0551d99f3cf6141fb5e1954c70",
    "linux-arm64": "e2fbab4cad7d3c76e3052eb959570393c9d73ba756b70bf8e9eea61e9ae6d49c",
}
MAX_RELEASE_BYTES = 64 * 2**20
SILENCE_TIMEOUT_SECONDS = 30


class Unavailable(Exception):
    """This source cannot supply nats-server, for the reason given."""


def fetch_debian_package(scratch: Path) -> Path:
    """Unpack Debian's signed package from the mirror that apt uses, leaving the system's apt state alone."""
    (scratch / "sources.list").write_text(
        f"deb [signed-by={DEBIAN_KEYRING}] {_debian_mirror(scratch)} {DEBIAN_SUITE} main\n"
    )
    for folder in ("lists/partial", "cache/archives/partial"):
        (scratch / folder).mkdir(parents=True)
    # Read after the system's settings, so its proxies still apply but its hooks do not run.
    (scratch / "apt.conf").write_text(f"""
        Dir::Etc::SourceList "{scratch}/sources.list";
        Dir::Etc::SourceParts "-";
        Dir::State::Lists "{scratch}/lists";
        Dir::Cache "{scratch}/cache";
        Acquire::Languages "none";
        Acquire::AllowInsecureRepositories "false";
        APT::Get::AllowUnauthenticated "false";
        APT::Default-Release "";
        #clear APT::Update;
    """)
    _run(scratch, "apt-get", "-c", "apt.conf", "update", "--error-on=any")
    _run(scratch, "apt-get", "-c", "apt.conf", "download", f"nats-server/{DEBIAN_SUITE}")
    _run(scratch, "dpkg-deb", "--extract", next(scratch.glob("*.deb")), "package")
    return scratch / "package/usr/sbin/nats-server"


def _debian_mirror(scratch: Path) -> str:
    if shutil.which("apt-get") and DEBIAN_KEYRING.exists():
        # Without release info, apt lists its sources even if `apt-get update` has never run.
        fields = "$(RELEASE) $(COMPONENT) $(REPO_URI)"
        targets = _run(scratch, "apt-get", "indextargets", "--no-release-info", "--format", fields)
        # Vendors' repositories borrow Debian's suite names too, but are seldom called debian.
        mirrors = [
            uri
            for suite, component, uri in (line.split(" ", 2) for line in targets.splitlines())
            if suite in DEBIAN_SUITES and component == "main"
        ]
        if mirrors:
            return max(mirrors, key=lambda uri: uri.endswith("/debian/"))
    raise Unavailable("apt has no Debian mirror on this machine")


def _run(folder: Path, *command: str | Path) -> str:
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=APT_TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{command[0]} did not finish in {APT_TIMEOUT_SECONDS} s") from None
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def release_platform() -> str:
    """This machine, as the names of release archives spell it."""
    machine = platform.machine()
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)
    return f"{platform.system()}-{architecture}".lower()


def fetch_release(
    scratch: Path, base_url: str = RELEASE_URL, hashes: Mapping[str, str] = RELEASE_SHA256
) -> Path:
    """Unpack the makers' release, if its hash is the pinned one."""
    here = release_platform()
    if here not in hashes:
        raise Unavailable(f"Baton knows no checksum of a release for {here}")
    name = f"nats-server-{RELEASE}-{here}"
    url = f"{base_url}/{name}.tar.gz"
    try:
        with urllib.request.urlopen(url, timeout=SILENCE_TIMEOUT_SECONDS) as response:
            download = response.read(MAX_RELEASE_BYTES)
    except (OSError, http.client.HTTPException) as error:
        raise Unavailable(f"{url}: {error}") from None
    if hashlib.sha256(download).hexdigest() != hashes[here]:
        raise Unavailable(f"{url} does not have the pinned SHA-256")
    with tarfile.open(fileobj=io.BytesIO(download)) as archive:
        archive.extraction_filter = lambda member, _: member  # the hash vouches for it
        archive.extract(f"{name}/nats-server", scratch)
    return scratch / name / "nats-server"
