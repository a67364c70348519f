"""An exported module, run where only what it says that it needs is installed."""

import json
import random
import re
import sysconfig
from importlib.metadata import distribution
from pathlib import Path

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement

import baton
from baton import Graph
from baton.cli.export import export
from baton.cli.run import run
from baton.compiler import compile_program
from baton.compiler.examples import FEEDS, example_programs
from baton.sdk.errors import InvalidInputError
from tests import support
from tests.fleet.user import counting
from tests.sdk.support import PACKAGE, path_with, python, values_in, write_series
from tests.sdk.test_graphs import TEXTS
from tests.sdk.test_packages import PRICING, priced

INSTALLED = Path(sysconfig.get_path("purelib"))


def alone(module, *arguments, leaving_out=(), **options):
    """Runs Python beside the module, with the packages that its head names and no others."""
    folder = module.parent / "-".join(["installed", *leaving_out])
    wanted = json.loads(re.search(r"# dependencies = (.*)", module.read_text())[1])
    folder.mkdir(exist_ok=True)
    for name in (each for each in wanted if each not in leaving_out):
        package = distribution(name)
        wanted += [each.name for each in map(Requirement, package.requires or ()) if not each.marker]
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(package.locate_file(top))
    env = {"PYTHONPATH": str(folder), "PYTHONHASHSEED": "7"}
    return python("-S", *arguments, env=env, cwd=module.parent, **options)


def every_type_in_one_program():
    """Each example is a patch."""
    nodes = {id: {"type": "feed", "subject": id, "of": of} for id, of in FEEDS.items()}
    patches = {}
    for name, example in example_programs().items():
        own = {id: node for id, node in example["nodes"].items() if id not in FEEDS}
        patches |= example.get("patches", {})
        patches[f"with_{name}"] = {"inputs": list(FEEDS), "nodes": own}
        nodes[f"the_{name}"] = {"type": f"with_{name}", **{id: f"${id}" for id in FEEDS}}
    return {"name": "all", "trigger": "any", "patches": patches, "nodes": nodes}


def exported(folder, definition):
    (program := folder / "program.json").write_text(json.dumps(definition))
    result = CliRunner().invoke(export, [str(program), "-o", str(module := folder / "signal_lib.py")])
    assert result.exit_code == 0, result.output
    return program, module


@pytest.mark.parametrize("each", [{}, {"each": "host"}], ids=["plain", "keyed"])
def test_the_command_prints_what_baton_run_prints_for_every_type_of_node(tmp_path, each):
    definition = every_type_in_one_program() | each
    program, module = exported(tmp_path, definition)
    chance, flags = random.Random(3), []
    cells = {"bool": ("true", "false"), "text": ("ash", "elm")}
    for number, feed in enumerate(compile_program(definition).feeds):
        choices = cells.get(feed.of.name, range(1, 10))
        times = chance.sample(range(1_709_280_000, 1_709_281_000), 30)
        rows = [f"{time},{chance.choice('pq')},{chance.choice(choices)}" for time in sorted(times)]
        (file := tmp_path / f"{number}.csv").write_text(
            "\n".join([f"time,host,{feed.field or 'value'}", *rows])
        )
        flags.append(f"--input={feed.node}={file}")
    expected, found = CliRunner().invoke(run, [str(program), *flags]), alone(module, module, *flags)
    assert (found.returncode, found.stdout) == (0, expected.stdout), found.stderr
    script = "from signal_lib import *; start().tick(0, {'x': 1}, PROGRAM.get('each'))\n"
    script += "print(run.__self__.unwritten)"
    assert alone(module, "-c", script).stdout == "{}\n"  # all that runs is the code in the file
    emitting = {json.loads(line)["output"].partition("/")[0] for line in found.stdout.splitlines()}
    assert emitting >= {f"the_{name}" for name in ("map", "loop", "reduce", "lerp", "rolling", "timer")}


def test_pdb_stops_in_the_library_and_reads_a_nodes_value(tmp_path):
    @baton.patch
    def halve(g, value):
        return {"while": value > 1, "value": g.div(value, 2, id="half")}

    g = Graph("debugged")
    fast = g.rolling(g.feed("price"), n=2, id="fast")
    g.output(g.loop(halve, 9, value=fast.mean), when=fast.mean > 0, id="signal")
    (module := tmp_path / "debugged.py").write_text(g.to_module())
    (tmp_path / "use.py").write_text(
        "import debugged\nlive = debugged.start()\n"
        "print([out.value for t, x in enumerate([3, 5]) for out in live.tick(t, {'price': x})])"
    )
    lines = module.read_text().splitlines()

    def after(comment):
        return next(number for number, text in enumerate(lines, 2) if text.strip() == comment)

    commands = [
        *(
            f"tbreak {module}:{after('# half: div')}",
            f"tbreak {module}:{after('# signal: output')}, t.fast_mean",
        ),
        *(
            "continue",
            "p 'inner', t.value",
            "continue",
            "p 'outer', t.fast_mean, t.price",
            "continue",
            "quit",
        ),
    ]
    result = alone(module, "-m", "pdb", "use.py", leaving_out=("polars", "click"), input="\n".join(commands))
    for shown in (
        "('inner', 4.0)",
        "('outer', 4.0, 5.0)",
        f"{module}({after('# signal: output')})cycle()",
        "[1.0]",
    ):
        assert shown in result.stdout, result.stdout + result.stderr


def test_the_code_in_the_file_is_what_runs_also_for_a_patch_in_an_expression(tmp_path):
    def patch(expr):
        return {"inputs": ["a"], "nodes": {"it": {"type": "expr", "expr": expr}}, "outputs": {"value": "$it"}}

    nodes = {
        "x": {"type": "feed", "subject": "x"},
        "all": {"type": "map", "patch": "inner", "a": ["$x"]},
        "found": {"type": "expr", "expr": "[x < 5, called(x), all[0]]"},
        "out": {"type": "output", "x": "$found"},
    }
    patches = {"inner": patch("a < 6"), "called": patch("a < 7")}
    _, module = exported(tmp_path, {"name": "changed", "patches": patches, "nodes": nodes})
    definition, code, rest = re.split(r"(?=def program|# The rest of this)", module.read_text(), maxsplit=2)
    assert re.findall(r"^def (\w+)", code, re.MULTILINE) == ["program", "patch", "inside_all"]
    module.write_text(definition + code.replace(" < ", " > ") + rest)
    result = alone(module, "-c", "import signal_lib as m; print(m.start().tick(0, {'x': 9})[0].value)")
    assert result.stdout == "[True, True, True]\n", result.stderr


def test_texts_stay_texts_and_two_exports_live_side_by_side(tmp_path):
    texts = [*TEXTS, "'''); raise SystemExit(9) #", '"""\nraise SystemExit(9)\n"""', "{name}", "word " * 60]
    g = Graph("texts")
    x = g.feed("x", of="text", field=texts[-3])
    g.output({text: [text, x + text, f"{text}{x}"] for text in texts})
    for name in ("one", "other"):
        (module := tmp_path / f"{name}.py").write_text(g.to_module())
    script = (
        "import importlib.util, json, one, other; assert not importlib.util.find_spec('baton');"
        "print(json.dumps([each.run(['!']).values() for each in (one, other)]))"
    )
    result = alone(module, "-c", script)
    expected = [{text: [text, f"!{text}", f"{text}!"] for text in texts}]
    assert (result.stderr, json.loads(result.stdout)) == ("", [expected, expected])


def test_custom_nodes_are_copied_in(tmp_path):
    (program := tmp_path / "pricing.json").write_text(json.dumps(PRICING))
    printed = support.baton("export", program, env={"PYTHONPATH": path_with(PACKAGE)})
    (module := tmp_path / "pricing.py").write_text(printed.stdout)
    result = alone(module, module, f"--input=x={write_series(tmp_path / 'x.csv', [4, -1])}")
    assert values_in(result) == priced((8, 0, 0.25), (None, 5, None))
    assert "ValueError: a spot of -1.0 has no value" in result.stderr


def test_what_cannot_be_exported_is_refused(tmp_path, scratch_library):
    @baton.node
    def hidden(x: float) -> float:
        return x

    hidden.node_kind.__module__ = "__main__"
    g = Graph("local")
    g.output(g.hidden(1))
    with pytest.raises(InvalidInputError, match="move it to a module"):
        g.to_module()

    (program := tmp_path / "two.yaml").write_text(
        "\n---\n".join(json.dumps(counting(name, "x")) for name in "ab")
    )
    for flags, cause in [
        ([], "choose one with --program"),
        (["--program=c"], "there is no program 'c'"),
        (["--program=a", f"-o{program}"], "the program's own file"),
        (["--program=a", "--set=n=1"], "no program has the parameter 'n'"),
    ]:
        result = CliRunner().invoke(export, [str(program), *flags])
        assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr
