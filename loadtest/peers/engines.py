"""The engines alone: ticks from arrays in memory, and outputs into arrays. Each is timed by its CPU."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from baton.cli.check import load_programs
from baton.compiler import Compiled, compile_program
from baton.compiler.native.adapting import TIME, WHAT
from baton.runtime.instance import Instance
from baton.runtime.native import Cohort, native_code
from baton.runtime.native.driver import MASKS, TIMES, VALUES
from baton.runtime.native.machine import Machine
from baton.sdk.runnable import Runnable
from loadtest.peers.rows import Row, require_agreement
from loadtest.peers.running import Setup, random_walk

_BREAKOUT = Path(__file__).parents[2] / "examples" / "breakout.yaml"
_CHAIN = 100
_BLOCK = 8192
Outputs = tuple[np.ndarray, np.ndarray]  # times and values


def rows(setup: Setup) -> Iterator[Row]:
    times, prices = random_walk(count := setup.sized(1_000_000))
    (breakout,), chain = load_programs([_BREAKOUT]), _chain()

    def beside_csp(work: str, run: Callable[[], Outputs], theirs: Any, units: int) -> Row:
        (seconds, wanted), (ours, got) = theirs, min((_timed(run) for _ in range(setup.repeats)), key=_first)
        agree = np.array_equal(got[0], wanted["times"]) and np.array_equal(got[1], wanted["values"])
        require_agreement(work, agree)
        return Row(work, "ns", 1e9 * ours / units, "csp", 1e9 * seconds / units)

    def in_csp(nodes: int) -> tuple[float, Any]:
        runs = (setup.csp("engine", times=times, values=prices, chain=nodes) for _ in range(setup.repeats))
        return min(((measured["seconds"], outputs) for measured, outputs in runs), key=_first)

    for program in (breakout, chain):
        if not native_code(program, wait=True):
            raise SystemExit(f"{program.program.name} has no native code: {program.shape.native.refusal}")
    theirs = in_csp(0)
    yield beside_csp(
        "breakout, engine only, a tick", lambda: _natively(breakout, times, prices), theirs, count
    )
    for engine in ("native", "python"):
        run = partial(_through_the_sdk, breakout, times, prices, engine)
        yield beside_csp(f"breakout on a frame, engine={engine}, a tick", run, theirs, count)
    work = f"chain of {_CHAIN} nodes, a node"
    yield beside_csp(work, lambda: _natively(chain, times, prices), in_csp(_CHAIN), count * _CHAIN)


def _chain() -> Compiled:
    nodes: dict[str, Any] = {"n0": {"type": "feed", "subject": "prices"}}
    for number in range(_CHAIN):
        kind, b = ("add", 0.25) if number % 2 else ("mul", 0.999)
        nodes[f"n{number + 1}"] = {"type": kind, "a": f"$n{number}", "b": b}
    nodes["high"] = {"type": "expr", "expr": f"n{_CHAIN} > 200.0"}
    nodes["end"] = {"type": "output", "x": f"$n{_CHAIN}", "when": "$high"}
    return compile_program({"name": "chain", "nodes": nodes})


def _first(pair: tuple[float, Any]) -> float:
    return pair[0]


def _timed(run: Callable[[], Outputs]) -> tuple[float, Outputs]:
    began = time.process_time()
    outputs = run()
    return time.process_time() - began, outputs


class _Collecting(Machine):
    """For a program whose one output is a number."""

    outputs: list[Outputs]

    def drain(self) -> None:
        notes = np.frombuffer(self._log.words, np.int64, self._take_log()).reshape(-1, self._width)
        (value,) = (cell for cell in self.blueprint.outputs[0].reads.cells if cell.of == "number")
        assert not notes[:, WHAT].any()
        self.outputs.append((notes[:, TIME].copy(), notes[:, value.at].view(np.float64).copy()))


def _natively(program: Compiled, times: np.ndarray, prices: np.ndarray) -> Outputs:
    code, instance = native_code(program), Instance(program)
    instance.start(int(times[0]))
    machine = _Collecting(code.blueprint, code.entry, _BLOCK)
    machine.outputs = [(times[:0], prices[:0])]
    (cohort := Cohort(code, machine)).adopt(instance)
    block = np.empty((VALUES + 1, _BLOCK), np.int64)
    ((block[MASKS], _, _),) = code.blueprint.driver.feeds.values()
    for start in range(0, len(times), _BLOCK):
        count = len(part := times[start : start + _BLOCK])
        block[TIMES, :count], block[VALUES, :count] = part, prices[start : start + count].view(np.int64)
        machine.read_rows(block.ctypes.data, _BLOCK, count)
        machine.run(cohort, 0, 1, 0, 0)
    found_times, values = map(np.concatenate, zip(*machine.outputs, strict=True))
    return found_times, values


class _Program(Runnable):
    def __init__(self, program: Compiled) -> None:
        self.compiled = lambda: program


def _through_the_sdk(program: Compiled, times: np.ndarray, prices: np.ndarray, engine: str) -> Outputs:
    frame = pl.DataFrame({"time": pl.from_epoch(pl.Series(times), "us"), "value": prices})
    found = _Program(program).run(frame, engine=engine).to_polars()
    return found["time"].to_physical().to_numpy(), found["value"].to_numpy()
