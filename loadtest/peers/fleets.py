"""Many programs in one executor, journalled, beside csp with no durability and no I/O."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from baton.compiler import compile_program
from baton.runtime.instance import Instance
from loadtest.peers.rows import Row, require_agreement
from loadtest.peers.running import Setup, load_test
from loadtest.reference import RARE, Load

_BEATS = 300
_NODE_RED_MICROSECONDS = 85  # 4.1.18, measured apart on a like machine


def shared_feeds(setup: Setup) -> Iterator[Row]:
    load = Load(setup.sized(10_000), setup.sized(100), least_threshold=RARE)
    flags = "--programs", load.programs, "--feeds", load.feeds, *_duration(setup)
    ours, shared = load_test("density", *flags), load_test("density", *flags, "--executors", 2)
    theirs, work = _in_csp(setup, load), f"{load.programs:,} programs on {load.feeds} feeds"
    cycle, memory = theirs["seconds"] / _BEATS / load.programs, theirs["bytes"] / load.programs
    yield Row(f"{work}: CPU a cycle", "µs", ours["cycle_microseconds"], "csp", cycle * 1e6)
    yield Row(f"{work}: the same on two executors", "µs", shared["cycle_microseconds"], "csp", cycle * 1e6)
    yield Row(f"{work}: memory a program", "KiB", ours["program_kib"], "csp", memory / 1024)
    yield Row(f"{work}: submit", "s", ours["submit_seconds"], "csp's start", theirs["start_seconds"])
    yield Row(f"{work}: restore", "s", ours["restore_seconds"], "csp's start", theirs["start_seconds"])


def own_feeds(setup: Setup) -> Iterator[Row]:
    programs = setup.sized(10_000)
    ours = load_test("density", "--programs", programs, "--feeds", programs, "--hertz", 1, *_duration(setup))
    work = f"{programs:,} programs, each on its own feed: CPU a tick"
    yield Row(work, "µs", ours["cycle_microseconds"], "Node-RED, not in this run", _NODE_RED_MICROSECONDS)


def _duration(setup: Setup) -> tuple[str, int]:
    return "--seconds", setup.sized(70)


def _in_csp(setup: Setup, load: Load) -> dict[str, float]:
    times, prices = np.zeros((load.feeds, _BEATS), np.int64), np.zeros((load.feeds, _BEATS))
    for number, (seconds, feed, price) in enumerate(islice(load.schedule(), _BEATS * load.feeds)):
        at = feed, number // load.feeds
        times[at], prices[at] = round((1 + seconds) * 1e6), price
    thresholds = [load.threshold(number) for number in range(load.programs)]
    measured, outputs = setup.csp("many", times=times, values=prices, thresholds=thresholds)
    counts = []
    for number, definition in enumerate(load.definitions()):
        instance, feed = Instance(compile_program(definition)), number % load.feeds
        for time, price in zip(times[feed].tolist(), prices[feed].tolist(), strict=True):
            instance.tick(time, [("price", price)])
        counts.append(len(instance.emitted))
    require_agreement("many programs", counts == outputs["counts"].tolist())
    return measured
