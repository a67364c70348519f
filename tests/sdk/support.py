import json
import os
import subprocess
import sys
from pathlib import Path

import msgpack

from baton import Graph
from tests.support import baton_environment

PACKAGE = Path(__file__).with_name("package")


def path_with(*folders):
    return os.pathsep.join(filter(None, [*map(str, folders), os.getenv("PYTHONPATH")]))


def python(*arguments, env=None, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=baton_environment(**env or {}), capture_output=True, text=True, **options
    )


def values_in(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["value"] for line in result.stdout.splitlines()]


def write_series(path, values):
    path.write_text(
        "time,value\n" + "".join(f"{1_700_000_000 + k},{each}\n" for k, each in enumerate(values))
    )
    return path


def graph_of(function, of="number", **settings):
    g = Graph("test")
    g.output(g.node(function, g.feed("x", of=of), id="it", **settings))
    return g


def restored(g, live):
    return g.start(msgpack.unpackb(msgpack.packb(live.save())))
