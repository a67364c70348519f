"""What a fleet needs of programs with patches."""

import json

import pytest
from msgspec.structs import replace

from baton.controller import sources
from baton.graph.kinds import Migration
from baton.nodes.ema import Ema
from baton.protocol import formats
from baton.protocol.node_states import convert_nodes
from tests.cli.conftest import access, cli, client, executor, fleet, gateway, no_local_fleet
from tests.controller.resources import resource
from tests.formats.test_vocabulary import without
from tests.gateway.fleet import numbers
from tests.language.support import tick
from tests.patches.support import program, report, started
from tests.support import eventually

__all__ = ["access", "cli", "client", "executor", "fleet", "gateway", "no_local_fleet"]


@pytest.fixture
def cache():
    """The usual one, which may hold the NATS server."""


LIBRARY = """
patches:
  total:
    inputs: [x, n]
    nodes:
      w: {type: rolling, x: $x, n: $n, partial: true}
      scaled: {type: mul, a: $w.sum, b: FACTOR}
      said: {type: output, x: $scaled}
"""
TEMPLATE = """
name: sum-${site}
import: [lib.yaml]
params: {site: text, n: {type: int, default: 1}}
instances: [{site: a}, {site: b}]
nodes:
  x: {type: feed, subject: "${site}.x"}
  t: {type: total, x: $x, n: $n}
  spare: {type: hold, x: $x}
"""


def test_a_template_with_a_library_is_submitted_and_edited(executor, cli, client, tmp_path, monkeypatch):
    monkeypatch.setenv("BATON_CACHE", str(tmp_path))

    def submit(factor):
        (tmp_path / "lib.yaml").write_text(LIBRARY.replace("FACTOR", factor))
        return cli("submit", "p.yaml", "--set", "n=3")

    (tmp_path / "p.yaml").write_text(TEMPLATE)
    first = submit("1")
    assert first.stdout == "sum-a: created, revision 1\nsum-b: created, revision 1\n"
    assert [line.split(": ")[0] for line in first.stderr.splitlines()] == ["p.yaml:9:3"]
    client.push("a.x", numbers([1, 2]))
    assert submit("10").stdout.startswith("sum-a: edited")
    client.push("a.x", numbers([3]))
    eventually(lambda: client.get("sum-a").details.seqs.get("t/said") == 3)
    lines = map(json.loads, cli("watch", "sum-a", "--no-follow").stdout.splitlines())
    assert [(line["output"], line["value"]) for line in lines] == [("t/said", value) for value in (1, 3, 60)]
    with pytest.raises(Exception, match=r"p.yaml:3:10: no file can be imported here"):
        client.submit([(str(tmp_path / "p.yaml"), TEMPLATE.encode())])


INNER = """
patches:
  smooth: {inputs: [x], nodes: {e: {type: ema, x: $x, n: 3}}, outputs: {value: $e}}
  root: {inputs: [x], nodes: {e: {type: expr, expr: "sqrt(x)"}}, outputs: {value: $e}}
  held:
    inputs: [x]
    nodes: {e: {type: expr, expr: "exp(x)"}, s: {type: smooth, x: $e}}
    outputs: {value: $s}
nodes:
  x: {type: feed, subject: x}
  a: {type: smooth, x: $x}
  sliced: {type: smooth, x: [$x, 1]}
  each: {type: map, patch: held, x: [$x]}
  l: {type: lerp, a: $a, b: 1, t: 0}
  e: {type: expr, expr: "clamp(root(l))"}
  o: {type: output, x: {e: $e, sliced: $sliced, each: $each}}
"""


@pytest.mark.parametrize(
    "word",
    [
        "the program key 'patches'",
        "the node type 'ema'",
        "the key 'n' of ema",
        "'sqrt()' with 1 argument(s)",
        "'exp()' with 1 argument(s)",
        "the node type 'lerp'",
        "the port 'value' of lerp",
        "the node type 'clamp'",
    ],
)
def test_the_vocabulary_sees_inside_patches(word):
    assert [
        fault.cause.startswith(word) for fault in formats.unknown_words(program(INNER), without(word))
    ] == [True]


def test_a_patch_of_ones_own_is_no_word_of_the_language():
    own = program("patches: {ema: {outputs: {value: 1}}}\nnodes: {e: {type: ema}, o: {type: output, x: $e}}")
    assert formats.unknown_words(own, without("the node type 'ema'")) == []


def test_migrations_reach_the_nodes_inside_patches_bodies_and_slices(monkeypatch):
    compiled = program(INNER)
    instance = started(compiled)
    tick(instance, 1, x=1.0)
    marking = Migration(lambda node: node | {"migrated": True}, lambda node: node)
    monkeypatch.setattr(Ema, "migrations", {99: marking})
    nodes = convert_nodes({"definition": compiled.program.definition, "state": instance.save()}, 98, 99, 99)[
        "state"
    ]["nodes"]
    assert [id for id, node in nodes.items() if "migrated" in node] == ["a/e"]
    for id, inner, count in [("sliced/e", "sliced/e", 2), ("each", "s/e", 1)]:
        assert [each["nodes"][inner]["migrated"] for each in nodes[id]["memory"]["instances"]] == [
            True
        ] * count


def test_a_resource_is_one_program_with_the_patches_that_it_uses():
    def with_source(source):
        plain = resource()
        return replace(plain, spec=replace(plain.spec, source=f"name: {plain.metadata.name}\n{source}"))

    spare = with_source("patches: {spare: {outputs: {value: 1}}}\nnodes: {o: {type: output, x: 1}}")
    assert sources.defines(spare, json.dumps(report(spare.spec.source).programs[0].program.definition))
    assert "each instance needs a resource of its own" in sources.fault(with_source("instances: [{}]"))
