"""The benchmark's work in csp, with its native nodes alone. It runs in the peers' environment.

Each job takes a file and the name of one for its outputs, and prints what it measured as JSON.
"""

import json
import re
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import csp
import numpy as np

_START = datetime(1970, 1, 1)
_END = datetime(2200, 1, 1)


def breakout(price, threshold):
    fast, slow = csp.stats.mean(price, 20), csp.stats.mean(price, 50)
    score = (price - fast) / csp.stats.stddev(price, 20)
    return csp.filter(csp.and_(fast > slow, score > threshold), price)


def chain(price, nodes):
    """Its end is given out where it is high."""
    x = price
    for number in range(nodes):
        x = x + 0.25 if number % 2 else x * 0.999
    return csp.filter(x > 200.0, x)


def _curve(times, values):
    return csp.curve(float, (times.astype("datetime64[us]").astype("datetime64[ns]"), values))


def _run(wire, end=_END):
    """Gives the outputs' times, in microseconds, and values."""
    ((times, values),) = csp.run(wire, starttime=_START, endtime=end, output_numpy=True).values()
    return times.astype("datetime64[us]").astype(np.int64), values


def engine(source, result):
    given = np.load(source)
    times, values, nodes = given["times"], given["values"], int(given["chain"])

    def graph():
        price = _curve(times, values)
        return chain(price, nodes) if nodes else breakout(price, 1.0)

    began = time.process_time()
    times, values = _run(graph)
    seconds = time.process_time() - began
    np.savez(result, times=times, values=values)
    return {"seconds": seconds}


def file(source, result):
    """The caller times the whole process."""
    import pyarrow as pa
    from pyarrow import csv

    table = csv.read_csv(source)
    times, values = _run(lambda: breakout(_curve(table["time"].to_numpy(), table["value"].to_numpy()), 1.0))
    csv.write_csv(pa.table({"time": times, "value": values}), result)
    return {}


def many(source, result):
    """Programs on shared feeds, in simulated time. Like Baton's, they share no nodes."""
    given = np.load(source)
    times, values, thresholds = given["times"], given["values"], given["thresholds"]
    marks = []

    @csp.node
    def mark(x: csp.ts[bool]):
        marks.append((time.process_time(), _resident_bytes()))

    def graph():
        feeds = [_curve(*each) for each in zip(times, values, strict=True)]
        for at in (times.min() - 1, times.max() + 1):
            mark(csp.const(True, delay=timedelta(microseconds=int(at))))
        for number, threshold in enumerate(thresholds.tolist()):
            csp.add_graph_output(number, breakout(feeds[number % len(feeds)], threshold))

    began, empty = time.process_time(), _resident_bytes()
    with csp.memoize(False):
        outputs = csp.run(graph, starttime=_START, endtime=_END)
    (started, _), (ended, full) = marks
    np.savez(result, counts=[len(outputs[number]) for number in range(len(thresholds))])
    return {"start_seconds": started - began, "seconds": ended - started, "bytes": full - empty}


def _resident_bytes():
    return int(re.search(r"VmRSS:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


if __name__ == "__main__":
    job, *files = sys.argv[1:]
    print(json.dumps({"engine": engine, "file": file, "many": many}[job](*files)))
