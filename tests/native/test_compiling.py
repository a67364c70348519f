"""How code is made, kept and chosen: the child process, the cache, and the commands."""

import itertools
import re
import signal
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

import baton as sdk
from baton.cli.check import load_programs
from baton.compiler import disk_cache
from baton.compiler.native import kernels, workshop
from baton.compiler.shapes import Shape
from baton.nodes.rolling import window
from baton.runtime import engines
from baton.runtime.native import Member, native_code, orders
from baton.runtime.native.blueprint import Blueprint, placement_of
from baton.runtime.native.describing import described
from baton.sdk import tiers
from tests.language.support import at, compiled
from tests.native.support import backtest_of, outcome
from tests.support import PATIENCE_SECONDS, ROOT, baton, baton_environment, eventually

BREAKOUT = ROOT / "examples" / "breakout.yaml"
PRICES = [100.0 + second % 97 - second % 13 for second in range(3000)]
SOURCES = {("price",): [(at(second), [("price", price)]) for second, price in enumerate(PRICES)]}


def breakout():
    """With a shape of its own, as in a new process."""
    (program,) = load_programs([BREAKOUT])
    return replace(program, shape=Shape(program.shape.plan))


@pytest.fixture
def prices(tmp_path):
    (file := tmp_path / "prices.csv").write_text(
        "\n".join(["time,value", *(f"{1_700_000_000 + at},{price}" for at, price in enumerate(PRICES))])
    )
    return f"price={file}"


def python_run(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=baton_environment(), capture_output=True, text=True, check=True)


def test_a_cold_run_starts_on_python_and_switches_and_the_next_finds_the_code(cache, prices, monkeypatch):
    wanted = outcome(backtest_of(breakout(), SOURCES))
    for name in ("_LOADING", "_COMPILING", "_COMPILING_A_NODE", "_SETTING_UP"):
        monkeypatch.setattr(tiers, name, 0)
    run = backtest_of(program := breakout(), SOURCES, "auto")
    first = b"".join(itertools.islice(text := run.text(), 3))
    assert run.rows_done
    assert not isinstance(run.instance, Member)
    eventually(lambda: native_code(program), timeout=150)
    assert first + b"".join(text) == wanted[0]
    assert isinstance(run.instance, Member)
    orders._shop.child.stop()

    (entry,) = cache.iterdir()
    assert (cache.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)
    assert native_code(breakout(), compile=False, wait=True)
    tells = "import atexit, sys; atexit.register(lambda: print({'numba', 'llvmlite'} & {*sys.modules}))"
    script = f"{tells}; from baton.cli.main import main; main()"
    for options, loaded in (((), "set()"), (("--engine", "native"), "{'llvmlite'}")):
        *lines, last = python_run(script, "run", BREAKOUT, "--input", prices, *options).stdout.splitlines()
        assert (len(lines), last) == (wanted[0].count(b"\n"), loaded)

    entry.chmod(0o666)
    assert not native_code(breakout(), compile=False, wait=True)
    entry.chmod(0o600)
    entry.write_bytes(entry.read_bytes()[:-1])
    assert not native_code(breakout(), compile=False, wait=True)


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BATON_CACHE", str(tmp_path / "file"))
    disk_cache.store("native", b"key", b"code")
    assert disk_cache.load("native", b"key") is None


def test_a_child_gets_no_secrets_and_one_of_another_release_compiles_nothing(cache, monkeypatch):
    orders._shop.child.stop()
    monkeypatch.setenv("BATON_NATS_PASSWORD", "hunter2")
    monkeypatch.setenv("PAGER_KEY", "hunter2")
    monkeypatch.setattr(subprocess, "Popen", started := mock.Mock(wraps=subprocess.Popen))
    monkeypatch.setattr(workshop, "stamp", lambda: "of the release before")
    text, troubles, _ = outcome(backtest_of(breakout(), SOURCES, "native"))
    orders._shop.child.stop()
    assert text == outcome(backtest_of(breakout(), SOURCES))[0]
    assert "another release has been installed" in troubles[0]
    assert "hunter2" not in started.call_args.kwargs["env"].values()
    assert not cache.exists()


def test_the_kernels_in_memory_are_part_of_the_key(monkeypatch):
    before = kernels.digest()
    assert kernels.digest.__wrapped__() == before
    monkeypatch.setattr(window, "RING", 9)
    assert kernels.digest.__wrapped__() != before


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"])
def test_the_child_ends_with_its_parent(ending):
    script = f"""if True:
        import os, sys, time
        from baton.cli.check import load_programs
        from baton.runtime.native import native_code, orders
        assert native_code(load_programs(sys.argv[1:])[0]) is None
        while not orders._shop.child._process:
            time.sleep(0.01)
        print(orders._shop.child._process.pid, flush=True)
        {ending}
    """
    parent = subprocess.run(
        [sys.executable, "-c", script, BREAKOUT], env=baton_environment(), capture_output=True
    )

    def has_ended():
        try:
            return "\nState:\tZ" in Path(f"/proc/{int(parent.stdout)}/status").read_text()
        except OSError:
            return True

    eventually(has_ended)


def test_a_signal_ends_the_wait_for_the_compiler():
    order, main = orders.Order(), threading.get_ident()
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    signal.siginterrupt(signal.SIGUSR1, False)  # as polars leaves Ctrl-C
    (giving_up := threading.Timer(PATIENCE_SECONDS, order.settled.set)).start()

    def wait():
        threading.Timer(0.02, signal.pthread_kill, (main, signal.SIGUSR1)).start()
        order.wait()

    with pytest.raises(KeyboardInterrupt):
        wait()
    giving_up.cancel()
    signal.signal(signal.SIGUSR1, before)
    assert not order.settled.is_set()


def test_switching_it_off(monkeypatch, prices):
    monkeypatch.setenv(engines.VARIABLE, "python")
    assert native_code(program := breakout(), wait=True) is None
    assert program.shape.native is None
    refused = baton("run", BREAKOUT, "--input", prices, env={engines.VARIABLE: "fast"})
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "BATON_ENGINE is 'fast'; it must be auto, python or native" in refused.stderr
    graph = sdk.Graph("same")
    graph.output(graph.feed("x"))
    assert graph.run([1.0], engine="python").values() == [1.0]
    with pytest.raises(ValueError, match="engine is 'numba'"):
        graph.run([1.0], engine="numba")


def test_the_examples_without_keys_are_native():
    programs = load_programs(sorted((ROOT / "examples").glob("*.yaml")))
    on_python = {each.program.name for each in programs if "tier: native" not in described(each)}
    assert {each.program.name for each in programs if each.program.each} | {"slow-host"} == on_python
    for program in (each for each in programs if each.program.name not in on_python):
        compile(Blueprint(program.shape, placement_of(program)).job.source, "native", "exec")


X = "x: {type: feed, subject: x}\n"
CHAIN = "\n".join(f"n{at + 1}: {{type: add, a: $n{at}, b: 1}}" for at in range(2000)).replace("$n0,", "$x,")


@pytest.mark.parametrize(
    ("nodes", "said"),
    [
        (
            X + "a: {type: text, text: '{x}'}\nb: {type: output, x: $a}",
            "only for outputs that are emitted: a",
        ),
        (
            X + "a: {type: lag, x: $x}\nb: {type: output, x: $a}",
            "a runs on Python, as it keeps values of any",
        ),
        ("x: {type: feed, subject: x, of: json}\nb: {type: output, x: $x}", "as the producer 'x' gives json"),
        (X + CHAIN + "\nb: {type: output, x: $n2000}", "tier: python, as it is too large"),
        ("\n".join(f"x{at}: {{type: timer, every: 1s}}" for at in range(62)), "more than 61 producers"),
    ],
    ids=["text", "lag", "json", "long", "wide"],
)
def test_compile_tells_the_tier_and_why(nodes, said):
    assert said in described(compiled(nodes))


def test_the_page_shows_what_compile_says(tmp_path):
    program, said = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs" / "engine.md").read_text(), re.DOTALL)
    (file := tmp_path / "heat.yaml").write_text(program)
    assert baton("compile", file).stdout.startswith(f"# heat\n\n{said}\n")
