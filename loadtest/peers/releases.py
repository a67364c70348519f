"""Latency, and the latest output during a release, beside the bare writes and bytewax."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from baton.compiler import compile_program
from baton.runtime.instance import Instance
from loadtest.peers.rows import Row, require_agreement
from loadtest.peers.running import Setup, load_test, random_walk
from loadtest.reference import RARE, Load

_HERTZ = 1000  # for bytewax's one program
_BETWEEN_SECONDS = 2.3
_REPLACEMENTS = 5
_STEADY = "tick to output, steady"
_RELEASING = "tick to output, during releases"
_BARE = "bare publish and commit, idle"


def rows(setup: Setup) -> Iterator[Row]:
    latest, doubled = _in_bytewax(setup, standing_by=False)
    least, more = _in_bytewax(setup, standing_by=True)
    bytewax = f"bytewax, one program ({least:.0f} with a process standing by; {doubled + more} doubled)"
    short = "--releases", setup.sized(3), "--steady", setup.sized(15), "--feeds", setup.sized(100)
    for servers, flags in (("one server", ()), ("three, synced", ("--cluster", "--sync-always"))):
        times = load_test("release", *short, "--programs", setup.sized(1000), *flags)["milliseconds"]
        for figure in ("median", "p99"):
            work = f"reference load, {servers}: tick to output, {figure}"
            yield Row(work, "ms", times[_STEADY][figure], "bare writes", times[_BARE][figure])
        work = f"reference load, {servers}: latest output in a release"
        yield Row(work, "ms", times[_RELEASING]["max"], bytewax, latest)
    programs = setup.sized(10_000)
    times = load_test("release", *short, "--programs", programs, "--threshold", RARE)["milliseconds"]
    work = f"{programs:,} programs, one server: latest output in a release"
    yield Row(work, "ms", times[_RELEASING]["max"], bytewax, latest)


def _in_bytewax(setup: Setup, *, standing_by: bool) -> tuple[float, int]:
    """Its latest tick in milliseconds, and how many outputs were doubled, as its process is replaced."""
    replacements, folder = setup.sized(_REPLACEMENTS), Path(tempfile.mkdtemp(dir=setup.folder))
    _, prices = random_walk(round((replacements + 1) * _BETWEEN_SECONDS * _HERTZ))
    with ExitStack() as stack:

        def loaded() -> subprocess.Popen[bytes]:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            process = stack.enter_context(subprocess.Popen(setup.command("bytewax", folder), **pipes))
            stack.callback(process.kill)
            process.stdout.readline()
            return process

        process, began = loaded(), time.time() + 1
        due = [began + number / _HERTZ for number in range(len(prices))]
        (folder / "ticks.json").write_text(json.dumps([due, prices.tolist()]))
        for number in range(1, replacements + 1):
            process.stdin.close()
            heir = loaded() if standing_by else None
            time.sleep(max(0, began + number * _BETWEEN_SECONDS - time.time()))
            process.terminate()
            process.wait()
            process = heir or loaded()
        process.stdin.close()
        process.wait()
    lines = [line.split() for line in (folder / "outputs").read_text().splitlines()]
    first_seen = {int(number): float(at) for number, _, at in reversed(lines)}
    signals = [int(number) for number, signal, _ in lines if signal == "True"]
    instance = Instance(compile_program(Load(1, 1, least_threshold=1.0).breakout(0)))
    for number, price in enumerate(prices.tolist()):
        instance.tick(number, [("price", price)])
    require_agreement("a release", sorted(set(signals)) == [each.time for each in instance.emitted])
    return max(at - due[number] for number, at in first_seen.items()) * 1000, len(signals) - len(set(signals))
