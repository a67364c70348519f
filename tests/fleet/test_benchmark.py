import json
import subprocess
import sys

from tests.support import ROOT


def test_a_small_release_benchmark_is_exact():
    arguments = ["--releases=1", "--programs=40", "--feeds=10", "--steady=1", "--json"]
    run = subprocess.run(
        [sys.executable, "-m", "loadtest.release", *arguments], cwd=ROOT, capture_output=True, check=True
    )
    figures = json.loads(run.stdout)
    assert figures["outputs"]["stored"] == figures["outputs"]["expected"] > 0
    assert figures["milliseconds"]["pause of a lane"]["count"] > 0
