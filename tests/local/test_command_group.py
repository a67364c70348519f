import importlib.metadata
import os
import signal
import subprocess
import sys

import pytest

from baton.cli.main import COMMANDS
from tests.support import baton

# Runs the real group with one more command, whose body is the first argument.
WITH_PROBE = """
import sys, signal, click
from baton.cli import main
from baton.cli.errors import BadInput, Failure

signal.signal(signal.SIGINT, signal.default_int_handler)
body = sys.argv.pop()
probe = click.Command("probe", callback=lambda: exec(body))
main.COMMANDS["probe"] = main.Entry("__main__", "")
main.main()
"""


def probe(body, stdout=subprocess.PIPE):
    command = [sys.executable, "-E", "-c", WITH_PROBE, "probe", body]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


def imported_by(*args):
    result = baton(*args, env={"PYTHONVERBOSE": "1"})
    assert result.returncode == 0, result.stderr[-1000:]
    return {line.split("'")[1] for line in result.stderr.splitlines() if line.startswith("import '")}


def test_help_lists_every_command():
    listed = {line.split()[0] for line in baton("--help").stdout.splitlines() if line.startswith("  ")}
    assert listed >= COMMANDS.keys()


def test_help_imports_no_command():
    imported = imported_by("--help")
    assert "baton.cli.main" in imported
    assert imported.isdisjoint(entry.module for entry in COMMANDS.values())


def test_the_executor_imports_neither_polars_nor_grpc():
    imported = imported_by("executor", "--help")
    assert "baton.cli.executor" in imported
    assert imported.isdisjoint({"polars", "grpc"})


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(name):
    assert getattr(importlib.import_module(COMMANDS[name].module), name.replace("-", "_")).name == name


def test_version():
    assert baton("--version").stdout == f"baton {importlib.metadata.version('baton-fleet')}\n"


def test_a_mistyped_command_gets_a_suggestion():
    result = baton("sumbit")
    assert result.returncode == 2
    assert "Did you mean 'submit'?" in result.stderr


@pytest.mark.parametrize(("error", "status"), [("BadInput", 2), ("Failure", 1)])
def test_errors_print_their_message_as_it_is(error, status):
    result = probe(f"raise {error}('a.yaml:1:2: [bold]cause')")
    assert (result.returncode, result.stdout, result.stderr) == (status, "", "a.yaml:1:2: [bold]cause\n")


def test_ctrl_c_ends_quietly():
    result = probe("signal.raise_signal(signal.SIGINT)")
    assert (result.returncode, result.stderr) == (128 + signal.SIGINT, "")


@pytest.mark.parametrize("size", [1, 1_000_000])
def test_a_closed_pipe_ends_quietly(size):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed_pipe:
        result = probe(f"print('x' * {size})", stdout=closed_pipe)
    assert (result.returncode, result.stderr) == (1, "")


def test_without_polars_as_in_the_image_the_roles_load_and_a_file_command_says_what_it_lacks(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['polars'] = None")
    without = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    for role in ("executor", "gateway", "controller", "rollout", "submit"):
        assert baton(role, "--help", env=without).returncode == 0
    result = baton("run", "--help", env=without)
    assert (result.returncode, result.stderr) == (
        1,
        "`baton run` needs polars, which is not installed here\n",
    )
