import importlib
import json
import subprocess
import sys

from tests.support import ROOT


def measured(tool, *arguments):
    command = [sys.executable, "-m", f"loadtest.{tool}", "--programs=40", "--feeds=10", "--json", *arguments]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    figures = json.loads(run.stdout)
    assert figures["outputs"]["stored"] == figures["outputs"]["expected"] > 0
    return figures


def test_every_load_test_imports():
    files = [
        each for each in (ROOT / "loadtest").rglob("*.py") if not each.name.startswith("in_")
    ]  # the peers'
    names = [".".join(each.relative_to(ROOT).with_suffix("").parts) for each in files]
    assert [importlib.import_module(name).__name__ for name in names] == names


def test_a_small_release_benchmark_is_exact():
    figures = measured("release", "--releases=1", "--steady=1")
    assert figures["milliseconds"]["pause of a lane"]["count"] > 0


def test_a_small_failover_benchmark_is_exact():
    figures = measured("failover", "--kills=1", "--phase=0")
    assert figures["milliseconds"]["failover"]["count"] == 1


def test_a_small_density_benchmark_is_exact():
    figures = measured("density", "--seconds=1", "--hertz=200")
    assert figures["cycle_microseconds"] > 0


def test_a_small_soak_is_exact_and_too_short_to_judge():
    figures = measured("soak", "--minutes=0.15")
    assert figures["programs_added"] > 0
    assert not figures["growth_judged"]
    assert figures["by_minute"][0]["messages"]["feed"] > 0
