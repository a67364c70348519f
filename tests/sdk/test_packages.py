"""Nodes from a package that is found by its entry point, in `baton run` and in a fleet."""

import importlib
import json

import pytest

from baton.cli.local.fleet import LocalFleet
from baton.nodes.custom import packages
from baton.sdk.client import Client
from baton.sdk.errors import InvalidInputError
from tests.fleet.user import User, counted, counting
from tests.sdk.support import PACKAGE, graph_of, path_with, python, values_in, write_series
from tests.support import baton, eventually

PRICING = {
    "name": "pricing",
    "nodes": {
        "x": {"type": "feed", "subject": "spot"},
        "fair": {"type": "fair", "spot": "$x", "rate": 1},
        "fall": {"type": "drawdown", "x": "$x"},
        "inverse": {"type": "inverse", "x": "$x"},
        "depth": {"type": "clamp", "x": "$fall.depth", "high": 100},
        "out": {"type": "output", "x": {"fair": "$fair", "fall": "$depth", "inverse": "$inverse"}},
    },
}


def priced(*rows):
    return [dict(zip(("fair", "fall", "inverse"), row, strict=True)) for row in rows]


def install(folder, name, source, entry_points=None):
    (metadata := folder / f"{name}-2.0.dist-info").mkdir()
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 2.0\n")
    (metadata / "entry_points.txt").write_text(entry_points or f"[baton.nodes]\nnodes = {name}\n")
    (folder / f"{name}.py").write_text(f"import baton\n{source}")


def declaring(name):
    return f"@baton.node\ndef {name}(x: float) -> float: ...\n"


def test_run_finds_the_package_and_reports_the_broken_ones(tmp_path):
    install(tmp_path, "broken", declaring("half") + "import no_such_module")
    install(tmp_path, "leaving", "raise SystemExit(1)")
    install(tmp_path, "garbled", "", "[baton.nodes]\nno equals sign\n")
    install(tmp_path, "one", declaring("twin") + declaring("rolling"))
    install(tmp_path, "other", declaring("twin"))
    env = {"PYTHONPATH": path_with(PACKAGE, tmp_path)}
    (program := tmp_path / "pricing.json").write_text(json.dumps(PRICING))
    result = baton("run", program, f"--input=x={write_series(tmp_path / 'x.csv', [4, 0, -1])}", env=env)
    assert values_in(result) == priced((8, 0, 0.25), (0, 4, None), (None, 5, None))
    for line in (
        "the nodes of the package broken 2.0 are left out, as broken cannot be imported: "
        f"ModuleNotFoundError: No module named 'no_such_module' ({tmp_path}/broken.py:4)",
        "the nodes of the package leaving 2.0 are left out",
        "the entry points of the package garbled cannot be read",
        "one.rolling is left out, as Baton has a node type named 'rolling'",
        "the node type 'twin' is left out, as one.twin and other.twin each declare it",
        "ValueError: a spot of -1.0 has no value",
        "ZeroDivisionError: float division by zero",
        "it gave 'none', which is not a number",
    ):
        assert line in result.stderr
    assert "Traceback" not in result.stderr

    # A definition names a type, and never a module.
    types = ("half", "twin", "os.system", "acme_nodes:fair")
    nodes = {f"n{k}": {"type": type, "x": 1} for k, type in enumerate(types)}
    program.write_text(json.dumps({"name": "absent", "nodes": nodes}))
    assert baton("check", program, env=env).stderr.count("there is no node type") == len(types)


def test_importing_the_package_first_declares_its_nodes_once_and_others_never_load_it():
    script = """
import sys, baton
assert not [name for name in sys.modules if name.startswith("baton.")]
g = baton.Graph("plain")
g.output(g.clamp(g.ema(g.feed("x"), 3)))
g.check()
assert not {"acme_nodes", "polars", "grpc", "pandas"} & sys.modules.keys()
import acme_nodes
g.output(g.node(acme_nodes.fair, 2), id="fair")
print(g.start().advance(0)[0].value, "fair" in dir(g))
"""
    result = python("-c", script, env={"PYTHONPATH": path_with(PACKAGE)})
    assert (result.stdout, result.stderr) == ("3.0 True\n", "")


def test_custom_nodes_go_through_a_release(tmp_path, monkeypatch):
    calls, watched = tmp_path / "calls", tmp_path / "watched"
    watched.write_text("abc")
    install(tmp_path, "broken", "1 / 0")
    monkeypatch.setenv("PYTHONPATH", path_with(PACKAGE, tmp_path))
    monkeypatch.setenv("ACME_CALLS", str(calls))
    sizes = {
        "size": {"type": "file_size", "path": str(watched), "every": "100ms"},
        "new": {"type": "changed", "x": "$size"},
        "out": {"type": "output", "x": "$size", "when": "$new"},
    }
    with (
        LocalFleet(tmp_path / "fleet", executors=1, sync_always=False, release="old") as fleet,
        Client(fleet.gateway, fleet.token) as client,
    ):
        user = User(client)
        with pytest.raises(InvalidInputError, match="there is no node type 'broken'"):
            user.submit({"name": "bad", "nodes": {"x": {"type": "broken"}}})
        user.submit(PRICING, counting("neighbour", "spot"), {"name": "sizes", "nodes": sizes})
        user.send("spot", 1, 2, 2)
        assert user.values("pricing", 3) == priced((2, 0, 1), (4, 0, 0.5), (4, 0, 0.5))
        assert (user.values("sizes", 1), calls.read_text().split()) == ([3], ["1.0", "2.0"])

        fleet.rollout("new")
        eventually(lambda: user.lanes_by_release().keys() == {"new"})
        calls.write_text("")  # the rehearsal has computed the past again
        watched.write_text("abcde")
        user.send("spot", 2, -4, 1)
        assert user.values("pricing", 6)[3:] == priced((4, 0, 0.5), (None, 6, None), (2, 1, 1))
        assert calls.read_text().split() == ["-4.0", "1.0"]
        assert dict(client.get("pricing").details.errors_by_node) == {"fair": 1, "inverse": 1}
        assert "which is not a number" in client.get("pricing").details.last_error
        assert user.values("neighbour", 6)[:2] == counted(2)
        assert repr(user.values("sizes", 2)[-1]) == "5"
    for log in fleet.logs.glob("[eg]*.log"):
        assert "Traceback" not in log.read_text()
        assert "the package broken 2.0 are left out" in log.read_text()


def test_a_data_file_is_part_of_the_build_and_keeps_a_package_from_an_export(
    tmp_path, monkeypatch, scratch_library
):
    install(tmp_path, "tariffs", "HERE = __file__\n" + declaring("tariff"))
    (folder := tmp_path / "tariffs").mkdir()
    (tmp_path / "tariffs.py").rename(folder / "__init__.py")
    (folder / "rates.json").write_text("{}")
    monkeypatch.syspath_prepend(tmp_path)

    def build(digest):
        (tmp_path / "tariffs-2.0.dist-info/RECORD").write_text(f"tariffs/rates.json,sha256={digest},2\n")
        return list(packages.contents())

    assert build("one") == build("one") != build("other")
    with pytest.raises(InvalidInputError, match=r"may read the file tariffs/rates\.json"):
        graph_of(importlib.import_module("tariffs").tariff).to_module()
