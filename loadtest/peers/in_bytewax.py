"""One `breakout` program in bytewax, with recovery. It runs in the peers' environment.

It takes a folder with `ticks.json`, says when it has loaded, and starts when standard input ends. For each
tick it appends to `outputs` its number, whether it gave a signal, and the time.
"""

import json
import statistics
import sys
import time
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from pathlib import Path

import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.inputs import FixedPartitionedSource, StatefulSourcePartition
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.testing import run_main

_SNAPSHOTS = timedelta(seconds=1)  # as often as a busy lane's checkpoints


class Ticks(StatefulSourcePartition):
    """A durable feed: each tick is there from its scheduled time on."""

    def __init__(self, times, prices, position):
        self._times, self._prices, self._position = times, prices, position

    def next_batch(self):
        if self._position == len(self._times):
            raise StopIteration
        first, self._position = self._position, bisect_right(self._times, time.time())
        return [("price", (number, self._prices[number])) for number in range(first, self._position)]

    def next_awake(self):
        return datetime.fromtimestamp(self._times[min(self._position, len(self._times) - 1)], UTC)

    def snapshot(self):
        return self._position


class Feed(FixedPartitionedSource):
    def __init__(self, ticks):
        self._ticks = ticks

    def list_parts(self):
        return ["only"]

    def build_part(self, step_id, for_part, resume_state):
        return Ticks(*self._ticks, resume_state or 0)


def breakout(window, tick):
    number, price = tick
    window = [*(window or ())[-49:], price]
    fast = window[-20:]
    mean = statistics.fmean(fast)
    if len(window) < 50 or mean <= statistics.fmean(window):
        return window, (number, False)
    deviation = (sum((each - mean) ** 2 for each in fast) / 19) ** 0.5
    return window, (number, (price - mean) / deviation > 1.0)


def main(folder):
    print("loaded", flush=True)
    sys.stdin.read()
    if not (recovery := folder / "recovery").exists():
        recovery.mkdir()
        init_db_dir(recovery, 1)
    with (folder / "outputs").open("a", buffering=1) as outputs:
        flow = Dataflow("breakout")
        ticks = op.input("ticks", flow, Feed(json.loads((folder / "ticks.json").read_text())))
        signals = op.stateful_map("breakout", ticks, breakout)
        op.inspect("signal", signals, lambda _, output: print(*output[1], time.time(), file=outputs))
        run_main(flow, epoch_interval=_SNAPSHOTS, recovery_config=RecoveryConfig(recovery))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
