import functools
import hashlib
import http.server
import shutil
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import platformdirs
import pytest

from baton.cli.errors import Failure
from baton.cli.local import nats_sources
from baton.cli.local.nats_binary import ensure_nats_server
from baton.cli.local.nats_sources import Unavailable, fetch_debian_package, fetch_release

needs_debian = pytest.mark.skipif(
    not (shutil.which("apt-get") and nats_sources.DEBIAN_KEYRING.exists()), reason="needs Debian's apt"
)


def fake_server(folder, version):
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "nats-server"
    program.write_text(f"#!/bin/sh\necho 'nats-server: v{version}'\n")
    program.chmod(0o755)
    return program


def offering(version):
    return functools.partial(fake_server, version=version)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Baton's cache, on a machine with nothing in it and only `tmp_path/bin` on PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture
def site(tmp_path):
    """The address of a web server for `tmp_path`."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def release_hashes(tmp_path):
    """Publishes a release on `site`."""
    here = nats_sources.release_platform()
    name = f"nats-server-{nats_sources.RELEASE}-{here}"
    archive = tmp_path / f"{name}.tar.gz"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(fake_server(tmp_path / "built", "2.15.1"), f"{name}/nats-server")
    return {here: hashlib.sha256(archive.read_bytes()).hexdigest()}


@pytest.fixture
def apt_sources(tmp_path, monkeypatch):
    """The one sources list of an apt that has never been updated."""
    (tmp_path / "etc/apt.conf.d").mkdir(parents=True)
    (tmp_path / "system.conf").write_text(f'Dir::Etc "{tmp_path}/etc"; Dir::State::Lists "{tmp_path}/etc";')
    monkeypatch.setenv("APT_CONFIG", str(tmp_path / "system.conf"))
    return tmp_path / "etc/sources.list"


@pytest.mark.parametrize("version", ["2.15.0", "2.100.1", "3.0.0-beta"])
def test_a_new_enough_server_on_path_comes_first(cache, tmp_path, version):
    fake_server(cache, "2.15.1")
    on_path = fake_server(tmp_path / "bin", version)
    assert ensure_nats_server([]) == on_path


def test_an_old_server_on_path_is_passed_over(cache, tmp_path):
    fake_server(tmp_path / "bin", "2.9.10")
    cached = fake_server(cache, "2.15.1")
    assert ensure_nats_server([]) == cached


def test_a_damaged_cache_is_refilled_by_the_first_source_that_will_do(cache):
    fake_server(cache, "2.15.1").write_bytes(b"\0")
    program = ensure_nats_server([offering("2.10.27"), offering("2.15.7"), offering("2.16.0")])
    assert "v2.15.7" in program.read_text()


def test_concurrent_callers_all_get_a_whole_program(cache):
    callers = 4
    all_written = threading.Barrier(callers, timeout=30)

    def source(scratch):
        program = fake_server(scratch, "2.15.1")
        all_written.wait()
        return program

    with ThreadPoolExecutor(callers) as pool:
        programs = set(pool.map(ensure_nats_server, [[source]] * callers))
    assert programs == set(cache.iterdir()) == {cache / "nats-server"}


def test_a_release_with_the_pinned_hash_is_installed(cache, site, release_hashes):
    program = ensure_nats_server([lambda scratch: fetch_release(scratch, site, release_hashes)])
    assert subprocess.check_output([program]) == b"nats-server: v2.15.1\n"


def test_every_failed_source_is_explained_and_nothing_is_kept(cache, site, release_hashes):
    sources = [
        fetch_debian_package,
        lambda scratch: fetch_release(scratch, site, dict.fromkeys(release_hashes, "0" * 64)),
        lambda scratch: fetch_release(scratch, f"{site}/missing", release_hashes),
        lambda scratch: fetch_release(scratch, site, {}),
    ]
    reasons = r"(?s)2\.15 or newer.*no Debian mirror.*pinned SHA-256.*404.*no checksum.*Put one on PATH"
    with pytest.raises(Failure, match=reasons):
        ensure_nats_server(sources)
    assert list(cache.iterdir()) == []


@needs_debian
def test_apts_own_debian_mirror_is_used_and_must_be_signed(tmp_path, site, apt_sources):
    apt_sources.write_text(f"deb {site}/vendor stable main\ndeb {site}/debian bookworm main\n")
    suite = tmp_path / "debian/dists/forky"
    suite.mkdir(parents=True)
    (suite / "Release").write_text("Codename: forky\nComponents: main\n")
    with pytest.raises(Unavailable, match=f"{site}/debian forky.*not signed"):
        fetch_debian_package(tmp_path)


@needs_debian
def test_another_distributions_mirror_is_not_asked(tmp_path, site, apt_sources):
    apt_sources.write_text(f"deb {site}/ubuntu noble main\n")
    with pytest.raises(Unavailable, match="no Debian mirror"):
        fetch_debian_package(tmp_path)
